"""A blind, shuffled sheet of infilled events for people to rate (TemporalBART, Figure 8)."""

import csv
import io
import random
import re
from collections import defaultdict
from typing import NamedTuple

from storage.identity import digest_of
from storage.names import Version
from storage.ratings import Sheet
from storage.store import Store
from tasks import scoring
from thenwhat.errors import InputError
from thenwhat.text import clean

ITEM, EVENTS = "item", "events"
QUESTIONS = {
    "grammatical": "Is the new event grammatical? Answer yes or no.",
    "coherence": "Grammar aside, could the new event happen in this situation? "
    "Answer 0 (no), 1 (perhaps) or 2 (it fits fully).",
    "temporality": "Grammar aside, would the new event happen just where it stands in the order? "
    "Answer 0 (no, or it does not fit the situation at all), 1 (perhaps) or 2 (very likely).",
}
_EVENTS_HEADING = (
    f"{EVENTS}: Earliest first. The new event is in [[double brackets]]. "
    "Where it is (nothing), answer no, 0 and 0."
)
_BENCHMARK = "infilling"
# A spreadsheet that splits at another delimiter would begin a cell here, perhaps with a formula.
_DELIMITER_BEFORE_A_SIGN = re.compile(r"([,;|])(?=[^\w\s])")


class Infilled(NamedTuple):
    doc_id: str
    text: str  # the event in its context, as a rater sees it


def infilled_in(store: Store, version: Version) -> dict[str, dict[str, Infilled]]:
    """By system, and then by example."""
    rows = [row for row in scoring.predictions_of(store, version) if row["benchmark"] == _BENCHMARK]
    examples = scoring.examples_in(store, version, _BENCHMARK) if rows else {}
    infilled: dict[str, dict[str, Infilled]] = defaultdict(dict)
    for row in rows:
        example = examples[row["example_id"]]
        events = [_sentence(example["events"][at]["text"]) for at in example["shown"]]
        events.insert(row["gold"][0], f"[[{_sentence(row['text'] or '')}]]")
        # With a number first, no cell begins with a corpus's or a model's text.
        text = " ".join(f"({number}) {event}" for number, event in enumerate(events, start=1))
        infilled[row["system"]][row["example_id"]] = Infilled(row["doc_id"], text)
    return dict(infilled)


def _sentence(event: str) -> str:
    """One style for all, since a capital, a full stop or a curly quote gives a system away."""
    printable = "".join(letter if letter.isprintable() else " " for letter in clean(event))
    text = " ".join(_DELIMITER_BEFORE_A_SIGN.sub(r"\1 ", printable).split()).rstrip(". ")
    text = re.sub(r"([\[\]])(?=\1)", r"\1 ", text)  # only the new event has double brackets
    return f"{text[0].upper()}{text[1:]}." if text else "(nothing)"


def draw_sheet(store: Store, version: Version, examples: int, seed: int) -> Sheet:
    """Of at most that many examples. What several systems wrote alike is one item."""
    infilled = infilled_in(store, version)
    shared = sorted(set.intersection(*map(set, infilled.values()))) if infilled else []
    if not shared:
        raise InputError(
            f"Version {version.name} has no infilled events: "
            "evaluate a model that infills, with caters in --data."
        )
    chance = random.Random(seed)
    drawn = sorted(chance.sample(shared, min(examples, len(shared))))
    texts = {system: {one: own[one].text for one in drawn} for system, own in infilled.items()}
    name = digest_of([texts, seed])[:12]
    distinct = sorted({text for own in texts.values() for text in own.values()})
    chance.shuffle(distinct)
    # Bare hexadecimal may look like a number, which a spreadsheet would round.
    item_of = {text: f"{ITEM}-{digest_of([name, text])[:12]}" for text in distinct}
    return Sheet(
        name=name,
        version=version.name,
        seed=seed,
        items={item: text for text, item in item_of.items()},
        written={system: {one: item_of[own[one]] for one in own} for system, own in texts.items()},
    )


def as_csv(sheet: Sheet) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark."""
    table = io.StringIO()
    questions = (f"{metric}: {question}" for metric, question in QUESTIONS.items())
    rows = ([item, text, *[""] * len(QUESTIONS)] for item, text in sheet.items.items())
    csv.writer(table).writerows([[ITEM, _EVENTS_HEADING, *questions], *rows])
    return table.getvalue().encode("utf-8-sig")
