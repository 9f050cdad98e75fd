"""Write a blind sheet of infilled events for people to rate, and read their filled copies.

The questions follow Lin et al., Figure 8. A copy may have been saved by any spreadsheet.
"""

import csv
import io
import random
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from storage.identity import digest_of
from storage.names import Version
from storage.ratings import Answers, Filled, Sheet
from storage.store import Store
from tasks.report import scores
from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.readers.delimited import best_header
from thenwhat.errors import InputError
from thenwhat.spreadsheet import escape_formulas, safe_csv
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

_REQUIRED_COLUMNS = (ITEM, *QUESTIONS)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_MAX_ROWS_ABOVE_HEADER = 50
_YES_OR_NO = {"yes": 1, "y": 1, "true": 1, "1": 1, "no": 0, "n": 0, "false": 0, "0": 0}
_SCALE = {"0": 0, "1": 1, "2": 2}
_Row = tuple[int, dict[str, str]]  # numbered as a spreadsheet shows it


class Infilled(NamedTuple):
    doc_id: str
    text: str  # the event in its context, as a rater sees it


def infilled_in(store: Store, version: Version) -> dict[str, dict[str, Infilled]]:
    """The events that each system generated, by system and then by example."""
    rows = [row for row in scores.predictions_of(store, version) if row["benchmark"] == _BENCHMARK]
    examples = scores.examples_in(store, version, _BENCHMARK) if rows else {}
    infilled: dict[str, dict[str, Infilled]] = defaultdict(dict)
    for row in rows:
        example = examples[row["example_id"]]
        events = [_sentence(example["events"][i]["text"]) for i in example["shown"]]
        events.insert(row["gold"][0], f"[[{_sentence(row['text'] or '')}]]")
        text = " ".join(f"({number}) {event}" for number, event in enumerate(events, start=1))
        infilled[row["system"]][row["example_id"]] = Infilled(row["doc_id"], text)
    return dict(infilled)


def _sentence(event: str) -> str:
    """One style for all, since a capital, a full stop or a curly quote gives a system away."""
    printable = "".join(letter if letter.isprintable() else " " for letter in clean(event))
    text = " ".join(printable.split()).rstrip(". ")
    text = re.sub(r"([\[\]])(?=\1)", r"\1 ", text)  # only the new event has double brackets
    return f"{text[0].upper()}{text[1:]}." if text else "(nothing)"


def draw_sheet(store: Store, version: Version, examples: int, seed: int) -> Sheet:
    """Sample up to `examples` examples. Identical outputs of several systems are one item."""
    infilled = infilled_in(store, version)
    shared = sorted(set.intersection(*map(set, infilled.values()))) if infilled else []
    if not shared:
        raise InputError(
            f"Version {version.name} has no infilled events: "
            "evaluate a model that infills, with caters in --data."
        )
    rng = random.Random(seed)
    sampled = sorted(rng.sample(shared, min(examples, len(shared))))
    texts = {
        system: {example_id: outputs[example_id].text for example_id in sampled}
        for system, outputs in infilled.items()
    }
    name = digest_of([texts, seed])[:12]
    distinct = sorted({text for outputs in texts.values() for text in outputs.values()})
    rng.shuffle(distinct)
    # Bare hexadecimal may look like a number, which a spreadsheet would round.
    item_of = {text: f"{ITEM}-{digest_of([name, text])[:12]}" for text in distinct}
    return Sheet(
        name=name,
        version=version.name,
        seed=seed,
        items={item: text for text, item in item_of.items()},
        written={
            system: {example_id: item_of[outputs[example_id]] for example_id in outputs}
            for system, outputs in texts.items()
        },
    )


def as_csv(sheet: Sheet) -> bytes:
    questions = (f"{metric}: {question}" for metric, question in QUESTIONS.items())
    rows = ([item, text] + [""] * len(QUESTIONS) for item, text in sheet.items.items())
    return safe_csv([[ITEM, _EVENTS_HEADING, *questions], *rows])


def read_filled(path: Path, sheets: Sequence[Sheet]) -> Filled:
    """Validate and read one rater's answers. The file's name identifies the rater."""
    sheet_of = {item: sheet for sheet in sheets for item in sheet.items}
    texts_on = {sheet.name: set(map(escape_formulas, sheet.items.values())) for sheet in sheets}
    sheet: Sheet | None = None
    row_of: dict[str, int] = {}
    answers: Answers = {}
    for number, cells in _rows(path):
        where, item = f"Row {number} of {path}", cells[ITEM].lower()
        if item not in sheet_of:
            raise InputError(f'{where} has the item "{item[:40]}", on no sheet of this store.')
        sheet = sheet or sheet_of[item]
        if item not in sheet.items:
            raise InputError(f"{where} is from another sheet: import each as a file of its own.")
        if row_of.setdefault(item, number) != number:
            raise InputError(f"{where} repeats {item}, of row {row_of[item]}.")
        # A text that is merely changed may have been through a narrower encoding.
        text = escape_formulas(cells.get(EVENTS, ""))  # which changes no escaped text
        if text != escape_formulas(sheet.items[item]) and text in texts_on[sheet.name]:
            raise InputError(f"{where} has another item's events: was one column sorted alone?")
        if ratings := {key: _rating(key, cells[key], where) for key in QUESTIONS if cells[key]}:
            answers[item] = ratings
    if not (sheet and answers):
        raise InputError(f"{path} has no ratings in it.")
    return Filled(sheet=sheet.name, rater=_rater(path), imported=time.time(), answers=answers)


def _rater(path: Path) -> str:
    stem = unicodedata.normalize("NFC", path.stem).casefold()
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in stem)
    if not (name := "-".join("".join(letters).split())):
        raise InputError(f"{path} has no letter or digit in its name: name it after its rater.")
    return name


def _rating(metric: str, cell: str, where: str) -> int:
    scale, allowed = (_YES_OR_NO, "yes, no") if metric == "grammatical" else (_SCALE, "0, 1, 2")
    value = re.sub(r"[.,]0{1,2}$", "", unicodedata.normalize("NFKC", cell).lstrip("'").lower())
    if value not in scale:
        raise InputError(f'{where} has "{cell[:40]}" for {metric}: write {allowed} or nothing.')
    return scale[value]


def _rows(path: Path) -> Iterator[_Row]:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path} is a workbook: save it as CSV.")
    text = read_text(path)
    delimiter, above, names = _header(text, path)
    if duplicate := next((name for name in _REQUIRED_COLUMNS if names.count(name) > 1), None):
        raise InputError(
            f"{path} has two columns for {duplicate}: each rater needs their own file."
        )
    number = above + 1
    try:
        for number, cells in enumerate(islice(_split(text, delimiter), above + 1, None), above + 2):
            if any(cells[len(names) :]):
                raise InputError(f"Row {number} of {path} has more cells than the header.")
            row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            if any(row[name] for name in _REQUIRED_COLUMNS) and _names(cells) != names:
                yield number, row
    except csv.Error:
        raise InputError(f"Row {number + 1} of {path} has a stray quotation mark.") from None


def _header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the number of rows above the header, and the columns' names."""
    # The header is found again by rows, as a spreadsheet may wrap a heading over several lines.
    delimiter = best_header(text, _REQUIRED_COLUMNS, _name).delimiter
    with suppress(csv.Error):
        for above, cells in enumerate(islice(_split(text, delimiter), _MAX_ROWS_ABOVE_HEADER)):
            if set(names := _names(cells)) >= set(_REQUIRED_COLUMNS):
                return delimiter, above, names
    raise InputError(f"{path} has no header with the columns {', '.join(_REQUIRED_COLUMNS)}.")


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    return ([cell.strip() for cell in cells] for cells in rows)


def _names(cells: list[str]) -> list[str]:
    return [_name(cell) for cell in cells]


def _name(heading: str) -> str:
    """A heading is a name, and after a colon its question."""
    return heading.partition(":")[0].strip().lower()
