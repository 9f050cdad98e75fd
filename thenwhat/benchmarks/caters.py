"""CaTeRS (Mostafazadeh et al., 2016) as an ordering task, following TemporalBART's appendix D."""

import re
from collections import Counter
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks import matres, pinned
from thenwhat.benchmarks.base import BY_LENGTH, BenchmarkSpec, Dataset, PublishedScores, TableLayout
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.relation_graph import source_to_sink_paths, verb_links
from thenwhat.benchmarks.tasks import ORDERING
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError
from thenwhat.examples import Story, half_unshuffled
from thenwhat.srl.frames import Labeller
from thenwhat.text import Offsets, clean
from thenwhat.types import Event

# The paper reads every other relation as "before". TEMP is ours: nearly all point backwards.
_NOT_BEFORE = ("IDENTITY", "DURING", "CAUSE_TO_END", "TEMP")
_SPAN = re.compile(r"(T\d+)\s+\S+ (\d+ \d+(?:;\d+ \d+)*)\s+(.*)")
_RELATION = re.compile(r"R\d+\s+(\S+) Arg1:(\S+) Arg2:(\S+)")


class Relation(NamedTuple):
    kind: str
    first: str
    second: str


class Annotated(NamedTuple):
    text: str
    spans: dict[str, list[Offsets]]  # a discontinuous span has several parts
    relations: list[Relation]


def files(folder: Path) -> list[Path]:
    """Each `.ann` file and its `.txt`. One without a text is a second annotator's."""
    pairs = ((path, path.with_suffix(".txt")) for path in sorted(folder.rglob("[!.]*.ann")))
    return [path for pair in pairs if pair[1].exists() for path in pair]


def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    stories = []
    for path in files(folder)[::2]:
        annotated = read_brat(path)
        story_offsets = _split_stories(annotated.text)
        extracted = pinned.events(
            labeller, [(annotated.text, offsets) for offsets in story_offsets]
        )
        for number, (offsets, events) in enumerate(zip(story_offsets, extracted, strict=True)):
            start, end = offsets[0][0], offsets[-1][1]
            chains = _chains(annotated, range(start, end), events, drops)
            stories.append(Story(f"{path.stem}-{number}", clean(annotated.text[start:end]), chains))
    return stories


def _split_stories(text: str) -> list[list[Offsets]]:
    """The sentence offsets of each story. A sentence is a line, and `***` ends a story."""
    lines = groupby(re.finditer(r"\S[^\r\n]*", text), key=lambda line: line[0].strip() == "***")
    return [[line.span() for line in group] for is_separator, group in lines if not is_separator]


def _chains(
    annotated: Annotated, story: range, events: list[Event], drops: Counter[str]
) -> list[list[Event]]:
    marked = {name: parts for name, parts in annotated.spans.items() if parts[0][0] in story}
    before = {
        (first, second)
        for kind, first, second in annotated.relations
        if not kind.startswith(_NOT_BEFORE) and first in marked and second in marked
    }
    links = verb_links(marked, before, events, drops)
    return [[events[i] for i in path] for path in source_to_sink_paths(links)]


def read_brat(annotations: Path) -> Annotated:
    """Read a `.ann` file and the `.txt` beside it."""
    text = read_text(annotations.with_suffix(".txt"))
    spans, quoted, relations = {}, {}, []
    for number, line in enumerate(read_text(annotations).split("\n"), start=1):
        if span := _SPAN.match(line):
            edges = [int(edge) for edge in re.findall(r"\d+", span[2])]
            spans[span[1]] = list(zip(edges[::2], edges[1::2], strict=True))
            quoted[span[1]] = sorted(span[3].split())
        elif relation := _RELATION.match(line):
            relations.append(Relation(*relation.groups()))
        elif line.startswith(("T", "R")):
            raise InputError(f"Line {number} of {annotations} is not a brat span or relation.")
    # Offsets count the line ends that the text had when it was annotated, not those it has now.
    for candidate in (text, text.replace("\n", "\r\n")):
        if all(_words(candidate, parts) == quoted[name] for name, parts in spans.items()):
            return Annotated(candidate, spans, relations)
    raise InputError(f"The offsets in {annotations} do not match the text beside it.")


def _words(text: str, parts: list[Offsets]) -> list[str]:
    return sorted(word for start, end in parts for word in text[start:end].split())


DATASET = Dataset("caters", "caters", "rocstories", files, read)
_PUBLISHED = PublishedScores(
    paper=TEMPORALBART,
    note="The paper has 1,684 examples from 842 chains of 320 stories, decoded by free "
    "generation. By the authors' script, half of its inputs were probably in the true "
    "order.",
    columns=list(product(BY_LENGTH, ["pairwise_accuracy"])),
    by_system={
        "random": [50.4, 50.2],
        "pairwise-ssvm": [65.7, 62.3],
        "pointer": [54.1, 52.3],
        "temporalbart": [77.1, 74.7],
        "temporalbart-indexed": [79.7, 78.0],
    },
)
_TABLE = TableLayout(
    "Ordering on CaTeRS",
    "caters",
    subsets=BY_LENGTH,
    metrics=("pairwise_accuracy",),
    caption="Pairwise accuracy: the share of a chain's pairs of events that are put in the "
    "true order. Inputs are shuffled uniformly, so unchanged-input must sit at "
    "chance.",
    number="Table 1",
    published=_PUBLISHED,
)
_AUTHORS_TABLE = TableLayout(
    "CaTeRS, by the authors' protocol",
    "caters",
    subsets=("authors_protocol",),
    metrics=("pairwise_accuracy",),
    caption="Half of the inputs are already in the true order. What that gives away is the "
    "score of unchanged-input.",
    published=_PUBLISHED.as_subset("authors_protocol"),
    is_secondary=True,
)
SPECS = (
    BenchmarkSpec(
        "caters",
        DATASET,
        ORDERING,
        tables=(_TABLE,),
        training_sets=(DATASET, matres.DATASET),
        runs_by_default=True,
    ),
    BenchmarkSpec(
        "caters/authors_protocol",
        DATASET,
        ORDERING,
        examples=half_unshuffled,
        tables=(_AUTHORS_TABLE,),
        runs_by_default=True,
        is_variant=True,
    ),
)
