"""The two kinds of noise that a chain is rebuilt from: shuffling and deletion."""

import math
import random


def corruptions(length: int, seed: str, count: int = 2, deletion: float = 0.0) -> list[list[int]]:
    """Inputs for a chain of `length` events, each a list of positions in the true order.

    The shuffles are uniform and distinct, so a short chain may have fewer than `count`.
    Deletion never removes every event.
    """
    chance = random.Random(seed)
    shuffles: list[list[int]] = []
    while len(shuffles) < min(count, math.factorial(length)):
        shuffle = chance.sample(range(length), length)
        if shuffle not in shuffles:
            shuffles.append(shuffle)
    return [
        [position for position in shuffle if chance.random() >= deletion] or shuffle[:1]
        for shuffle in shuffles
    ]
