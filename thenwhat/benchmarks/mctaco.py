"""MC-TACO (Zhou et al., 2019) as before/after questions, by TemporalBART's appendix D.2."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks.benchmark import BeforeOrAfter, Story
from thenwhat.benchmarks.matching import best_match
from thenwhat.benchmarks.question_templates import parse_question
from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.srl.extraction import extract_events, main_event
from thenwhat.srl.frames import Labeller
from thenwhat.text import clean, split_sentences

_CATEGORY = "event ordering"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class _Row(NamedTuple):
    sentence: str
    question: str
    answer: str
    label: str
    category: str


def files(folder: Path) -> list[Path]:
    """No model here is tuned on the development file, so it is for testing too."""
    return [path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() == ".tsv"]


def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    rows_of: dict[str, list[_Row]] = defaultdict(list)
    for path in files(folder):
        for row in _rows(path):
            if row.category.lower() == _CATEGORY:
                rows_of[row.sentence].append(row)
            else:
                drops["row that is not about event ordering"] += 1
    answers = {row.answer for rows in rows_of.values() for row in rows if _is_likely(row)}
    texts = [*rows_of, *sorted(answers)]
    extracted = extract_events(labeller, [(text, split_sentences(text)) for text in texts])
    events_of = dict(zip(texts, extracted, strict=True))
    stories = []
    for number, (sentence, rows) in enumerate(rows_of.items()):
        outcomes = [_question(row, events_of) for row in rows]
        drops.update(one for one in outcomes if isinstance(one, str))
        questions = [one for one in outcomes if isinstance(one, BeforeOrAfter)]
        stories.append(Story(f"sentence-{number}", sentence, [], questions))
    return stories


def _is_likely(row: _Row) -> bool:
    return row.label.lower() == "yes"


def _question(row: _Row, events_of: dict[str, list[Event]]) -> BeforeOrAfter | str:
    """The row's question, or why it has none."""
    if not _is_likely(row):
        return "answer marked unlikely"
    if (asked := parse_question(row.question)) is None:
        return "question that fits no template"
    if not (context := events_of[row.sentence]):
        return "sentence in which no verb is found"
    if (position := best_match(asked.event, context)) is None:
        return "question about no event of its sentence"
    if not events_of[row.answer]:
        return "answer in which no verb is found"
    answer = main_event(events_of[row.answer])
    return BeforeOrAfter(context, position, answer, asked.is_after)


def _rows(path: Path) -> Iterator[_Row]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        cells = [clean(cell) for cell in _cells(line)]
        if not any(cells) or tuple(map(str.lower, cells)) == _Row._fields:
            continue
        if len(cells) != len(_Row._fields) or cells[3].lower() not in ("yes", "no"):
            raise InputError(
                f"Line {number} of {path} is not a sentence, a question, an answer, "
                "yes or no, and a category, with tabs between them."
            )
        yield _Row(*cells)


def _cells(line: str) -> list[str]:
    """The release quotes nothing, but a spreadsheet that saves it again does."""
    if "\t" not in line:
        splits = (next(csv.reader([line], delimiter=delimiter)) for delimiter in ";,")
        return next((cells for cells in splits if len(cells) == len(_Row._fields)), [line])
    cells = line.rstrip().split("\t")
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
