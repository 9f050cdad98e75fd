"""Prompt a language model for an order, and parse its answer. The paper prints no prompt."""

import re
from collections.abc import Callable, Sequence

from thenwhat.models.inputs import ContextOrderer
from thenwhat.protocols import Ranking
from thenwhat.text import clean
from thenwhat.types import OrderingInput

# Prose, since small models copy a numbered list of steps, or renumber the events to fit it.
_INSTRUCTIONS = (
    "Work out which event must happen first, then which happens next, until none is left. "
    'Do not repeat the events. End with "Order:" and their {count} numbers, the earliest first, '
    "separated by commas."
)
_LABEL = re.compile(r"\border[*_\s]*:[*_\s]*", re.IGNORECASE)
_NUMBERS = re.compile(r"[\[(]?\s*\d{1,9}(?:(?:[ ,;>→-]|and|then)+\d{1,9})*\s*[\])]?")
_BRACKETED_NUMBER = re.compile(r"\[(\d{1,9})\]")


class Prompted(ContextOrderer):
    def __init__(self, complete: Callable[[str], str]) -> None:
        self._complete = complete

    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        return [self._ranking(item) for item in inputs]

    def _ranking(self, item: OrderingInput) -> Ranking:
        if (count := len(item.events)) < 2:
            return Ranking.of(list(range(count)))
        order = order_in(self._complete(prompt_for(item)), count)
        return Ranking.of(order) if order else Ranking.of(list(range(count)), omitted=count)


def prompt_for(item: OrderingInput) -> str:
    text = item.context
    by_position = sorted(enumerate(item.trigger_spans, 1), key=lambda pair: pair[1])
    for number, (start, _) in reversed(by_position):
        text = f"{text[:start]}[{number}] {text[start:]}"
    events = (event.predicate if item.trigger_spans else event.text for event in item.events)
    parts = [
        "Put these events in the order in which they happen.",
        text and f"{'Text' if item.trigger_spans else 'Background'}: {clean(text)}",
        "\n".join(f"[{number}] {event}" for number, event in enumerate(events, 1)),
        _INSTRUCTIONS.format(count=len(item.events)),
    ]
    return "\n\n".join(filter(None, parts))


def order_in(answer: str, count: int) -> list[int] | None:
    """Parse the numbers after the last "Order:", or an answer of numbers alone, as an order."""
    *before, last = _LABEL.split(answer)
    plain = re.sub(r"[\[\]*`]", " ", last).strip()
    match = _NUMBERS.match(plain) if before else _NUMBERS.fullmatch(plain.rstrip("."))
    readings = [re.findall(r"\d+", match[0] if match else "")]
    if before:  # the events may be quoted, as in "Order: [2] She baked, [1] She ate"
        readings.append(_BRACKETED_NUMBER.findall(last.partition("\n\n")[0]))
    orders = ([int(number) - 1 for number in numbers] for numbers in readings)
    return next((order for order in orders if sorted(order) == list(range(count))), None)
