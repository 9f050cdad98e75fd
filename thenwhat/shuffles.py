"""The orders in which a benchmark shows a chain."""

import math
import random


def distinct_shuffles(length: int, seed: str, count: int = 2) -> list[list[int]]:
    """Uniform shuffles of a chain's positions. A short chain may have fewer than `count`."""
    chance = random.Random(seed)
    shuffles: list[list[int]] = []
    while len(shuffles) < min(count, math.factorial(length)):
        shuffle = chance.sample(range(length), length)
        if shuffle not in shuffles:
            shuffles.append(shuffle)
    return shuffles
