"""The MEtR paper's prompted language model. The paper prints no prompt, so this is ours."""

import re
from collections.abc import Callable, Sequence

from thenwhat.models.inputs import SceneOrderer
from thenwhat.protocols import Ranking
from thenwhat.text import clean
from thenwhat.types import OrderingInput

_INSTRUCTIONS = """\
1. Work out which event must happen first.
2. Work out which happens next, until none is left.
3. End with a line that begins "Order:" and lists all {count} numbers, the earliest first."""
_LABEL = re.compile(r"\border[*_\s]*:[*_\s]*", re.IGNORECASE)
_NUMBERS = re.compile(r"[\[(]?\s*\d{1,9}(?:(?:[ ,;>→-]|and|then)+\d{1,9})*\s*[\])]?")


class Prompted(SceneOrderer):
    def __init__(self, complete: Callable[[str, int], str]) -> None:
        """`complete` takes a prompt, and the number of events in it."""
        self._complete = complete

    def rank_in_context(self, scenes: Sequence[OrderingInput]) -> list[Ranking]:
        return [self._ranking(scene) for scene in scenes]

    def _ranking(self, scene: OrderingInput) -> Ranking:
        if (count := len(scene.events)) < 2:
            return Ranking.of([*range(count)])
        order = order_in(self._complete(prompt_for(scene), count), count)
        return Ranking.of(order) if order else Ranking.of([*range(count)], omitted=count)


def prompt_for(scene: OrderingInput) -> str:
    text = scene.context
    for number, (start, _) in sorted(enumerate(scene.trigger_spans, 1), key=lambda one: one[1])[
        ::-1
    ]:
        text = f"{text[:start]}[{number}] {text[start:]}"
    events = (event.predicate if scene.trigger_spans else event.text for event in scene.events)
    parts = [
        "Put these events in the order in which they happen.",
        text and f"{'Text' if scene.trigger_spans else 'Background'}: {clean(text)}",
        "\n".join(f"[{number}] {event}" for number, event in enumerate(events, 1)),
        _INSTRUCTIONS.format(count=len(scene.events)),
    ]
    return "\n\n".join(filter(None, parts))


def order_in(answer: str, count: int) -> list[int] | None:
    """The numbers after the last "Order:", or an answer of numbers alone, if they are an order."""
    *before, last = _LABEL.split(answer)
    plain = re.sub(r"[\[\]*`]", " ", last).strip()
    found = _NUMBERS.match(plain) if before else _NUMBERS.fullmatch(plain.rstrip("."))
    order = [int(number) - 1 for number in re.findall(r"\d+", found[0] if found else "")]
    return order if sorted(order) == [*range(count)] else None
