"""Prompt a language model for an order, and parse its answer. The paper prints no prompt."""

import re
from collections.abc import Callable, Sequence

from thenwhat.models.inputs import ContextOrderer
from thenwhat.protocols import Ranking
from thenwhat.text import clean
from thenwhat.types import OrderingInput

_INSTRUCTIONS = """\
1. Work out which event must happen first.
2. Work out which happens next, until none is left.
3. End with a line that begins "Order:" and lists all {count} numbers, the earliest first."""
_LABEL = re.compile(r"\border[*_\s]*:[*_\s]*", re.IGNORECASE)
_NUMBERS = re.compile(r"[\[(]?\s*\d{1,9}(?:(?:[ ,;>→-]|and|then)+\d{1,9})*\s*[\])]?")


class Prompted(ContextOrderer):
    def __init__(self, complete: Callable[[str, int], str]) -> None:
        """`complete` takes a prompt, and the number of events in it."""
        self._complete = complete

    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        return [self._ranking(item) for item in inputs]

    def _ranking(self, item: OrderingInput) -> Ranking:
        if (count := len(item.events)) < 2:
            return Ranking.of(list(range(count)))
        order = order_in(self._complete(prompt_for(item), count), count)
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
    order = [int(number) - 1 for number in re.findall(r"\d+", match[0] if match else "")]
    return order if sorted(order) == list(range(count)) else None
