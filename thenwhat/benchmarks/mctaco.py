"""MC-TACO (Zhou et al., 2019) as before/after questions, following TemporalBART's appendix D.2."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks import pinned
from thenwhat.benchmarks.base import BenchmarkSpec, Dataset, PublishedScores, TableLayout, unsplit
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.tasks import BEFORE_OR_AFTER
from thenwhat.corpus.config import DELIMITERS
from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.readers.delimited import find_delimiter
from thenwhat.errors import InputError
from thenwhat.examples import BeforeOrAfter, Story, unshuffled
from thenwhat.metrics import rouge_l
from thenwhat.protocols import Capability
from thenwhat.sentences.pinned import split_pinned_sentences
from thenwhat.srl.extraction import main_event
from thenwhat.srl.frames import Labeller
from thenwhat.text import clean
from thenwhat.types import Event

_CATEGORY = "event ordering"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_FUNCTION_WORDS = """a an the this that these those i you he she it we they me him her us them my
your his its our their s t d of in on at to for from by with as into about up out off and or but
not be have do will would"""
# The paper's figure 7 reads "What would they do if X?" as "after X", so conditions count too.
_AFTER = r"after|once|when|if|now that|as a result of"
_BEFORE = r"before|prior to"
_LINK = rf"(?:(?P<after>{_AFTER})|{_BEFORE})"
_ASKS = r"(?:what|where)\b"
_WHICH = r"(?:what|which)(?: \w+)?"

# Each with whether it is inverted: "After what did X happen?" asks for something before X.
_TEMPLATES = [
    (re.compile(template, re.IGNORECASE), is_inverted)
    for template, is_inverted in [
        (rf"{_LINK} {_WHICH} (?:did|does|do|will|would) (?P<event>.+)", True),
        (rf"(?P<event>.+) {_LINK} {_WHICH}", True),
        (rf"{_LINK} (?P<event>.+), {_ASKS}.*", False),
        (rf"{_ASKS}.*? {_LINK} (?P<event>.+)", False),
    ]
]
_BOTH_WAYS = re.compile(rf"(?=.*\bafter\b)(?=.*\b(?:{_BEFORE})\b)", re.IGNORECASE)


class Asked(NamedTuple):
    event: str  # in the question's words
    is_after: bool  # whether the answer happens after it


class _Row(NamedTuple):
    sentence: str
    question: str
    answer: str
    label: str
    category: str


def files(folder: Path) -> list[Path]:
    """Both splits are test data, since no model here is tuned on the development file."""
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
    extracted = pinned.events(labeller, [(text, split_pinned_sentences(text)) for text in texts])
    events_of = dict(zip(texts, extracted, strict=True))
    stories = []
    for number, (sentence, rows) in enumerate(rows_of.items()):
        outcomes = [_question(row, events_of) for row in rows]
        drops.update(outcome for outcome in outcomes if isinstance(outcome, str))
        questions = [outcome for outcome in outcomes if isinstance(outcome, BeforeOrAfter)]
        stories.append(Story(f"sentence-{number}", sentence, [], questions))
    return stories


def _is_likely(row: _Row) -> bool:
    return row.label.lower() == "yes"


def _question(row: _Row, events_of: dict[str, list[Event]]) -> BeforeOrAfter | str:
    """The row's question, or the reason that it is dropped."""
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
    """Split a line. The published files quote nothing, but a spreadsheet may have saved them."""
    if (delimiter := find_delimiter(line, _is_row) or "\t") != "\t":
        return next(csv.reader([line], delimiter=delimiter))
    cells = line.rstrip().split("\t")
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def _is_row(cells: list[str]) -> bool:
    """Split at a sentence's own punctuation, the last cell would still hold the true delimiter."""
    return len(cells) == len(_Row._fields) and set(cells[-1]).isdisjoint(DELIMITERS.values())


def best_match(phrase: str, events: Sequence[Event]) -> int | None:
    """The position of the closest event by ROUGE-L, if any shares more than "the" or "he".

    A sentence's events share their arguments, so those whose verb is in the phrase go first.
    """
    words = _lemmas(phrase)
    content = set(words) - set(_FUNCTION_WORDS.split())
    scores = {
        i: (not content.isdisjoint(_lemmas(event.predicate)), rouge_l(words, other))
        for i, event in enumerate(events)
        if not content.isdisjoint(other := _lemmas(event.text))
    }
    return max(scores, key=scores.__getitem__, default=None)


def _lemmas(text: str) -> list[str]:
    """Lemmatize, since a question says "after leaving" where its sentence has "left"."""
    from lemminflect import getAllLemmas  # lazily: it imports spaCy if that is installed

    lemmas = []
    for word in re.findall(r"\w+", text.lower()):
        known = getAllLemmas(word)
        lemmas.append(min(known.get("VERB") or known.get("NOUN") or [word]))
    return lemmas


def parse_question(question: str) -> Asked | None:
    """Returns None for a yes/no question, "What happened next?", or one that points both ways."""
    question = " ".join(question.split()).rstrip("?. ")
    if _BOTH_WAYS.match(question):
        return None
    for template, is_inverted in _TEMPLATES:
        if match := template.fullmatch(question):
            return Asked(match["event"], bool(match["after"]) != is_inverted)
    return None


DATASET = Dataset("mctaco", "mctaco", "mctaco", files, read)
_METRICS = ("accuracy", "macro_f1")
_PUBLISHED = PublishedScores(
    paper=TEMPORALBART,
    note='The paper has 585 questions, 90.6% of them answered "after". Its script leaves each '
    "input in text order, with the answer last.",
    columns=list(product(["all", "tags_only"], _METRICS)),
    by_system={
        "majority": [90.6, 47.5],
        "pairwise-ssvm": [67.2, 47.0],
        "pointer": [54.7, 42.7],
        "temporalbart": [63.9, 50.1],
        "temporalbart-indexed": [74.9, 55.1, 76.6, 56.4],
    },
)
_TABLE = TableLayout(
    "Before or after, on MCTaco",
    "mctaco",
    subsets=("all",),
    metrics=_METRICS,
    caption="Whether an answer happens before or after the event that is asked about. Inputs "
    "are shuffled. Most answers are after, so go by macro-F1.",
    number="Table 2",
    published=_PUBLISHED,
    chart_metric="macro_f1",
)
_TAGS_TABLE = TableLayout(
    "MCTaco, scoring only the tags",
    "mctaco",
    subsets=("all", "tags_only"),
    metrics=_METRICS,
    caption="An indexed model may rank whole orders by their event tags alone. Beside that "
    "the paper scores all tokens, and we use the run's evaluate.decoding, where pairs "
    "reads tags too.",
    number="Table 5",
    published=_PUBLISHED,
    headings={"all": "As in Table 2"},
    only_systems_in="tags_only",
    controls=("unchanged-input",),
)
_AUTHORS_TABLE = TableLayout(
    "MCTaco, by the authors' protocol",
    "mctaco",
    subsets=("authors_protocol",),
    metrics=_METRICS,
    caption="Inputs are in text order, with the answer last. What that gives away is the "
    "score of unchanged-input.",
    published=_PUBLISHED.as_subset("authors_protocol"),
    is_secondary=True,
)
_SPEC = BenchmarkSpec(
    "mctaco",
    DATASET,
    BEFORE_OR_AFTER,
    needs=Capability.JUDGE_A_PAIR,
    subsets=unsplit,
    tables=(_TABLE,),
    runs_by_default=True,
    ranks_orders=True,
)
SPECS = (
    _SPEC,
    replace(
        _SPEC,
        name="mctaco/tags_only",
        needs=Capability.SCORE_TAGS,
        tables=(_TAGS_TABLE,),
        is_variant=True,
    ),
    replace(
        _SPEC,
        name="mctaco/authors_protocol",
        examples=unshuffled,
        tables=(_AUTHORS_TABLE,),
        is_variant=True,
    ),
)
