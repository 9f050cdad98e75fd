"""Inputs for the models that train on the same examples, but with no event deleted."""

import random
from collections.abc import Mapping
from typing import Any


def undeleted(example: Mapping[str, Any]) -> list[int]:
    """The example's `shown`, with each deleted event back at a uniformly random place."""
    shown: list[int] = [*example["shown"]]
    chance = random.Random(repr((shown, [event["text"] for event in example["events"]])))
    for position in range(len(example["events"])):
        if position not in shown:
            shown.insert(chance.randint(0, len(shown)), position)
    return shown
