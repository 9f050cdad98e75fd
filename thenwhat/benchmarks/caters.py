"""CaTeRS (Mostafazadeh et al., 2016) as an ordering task, following TemporalBART's appendix D."""

import re
from collections import Counter
from itertools import groupby, product
from pathlib import Path

from thenwhat.benchmarks import matres, pinned
from thenwhat.benchmarks.base import BY_LENGTH, BenchmarkSpec, Dataset, PublishedScores, TableLayout
from thenwhat.benchmarks.files import Annotated, read_brat
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.relation_graph import (
    has_cycle,
    source_to_sink_paths,
    transitive_closure,
    verb_links,
)
from thenwhat.benchmarks.tasks import ORDERING
from thenwhat.examples import AnnotatedText, Story, half_unshuffled
from thenwhat.srl.frames import Labeller
from thenwhat.text import Offsets, clean
from thenwhat.types import Event

# The paper reads every other relation as "before". TEMP is ours: nearly all point backwards.
_NOT_BEFORE = ("IDENTITY", "DURING", "CAUSE_TO_END", "TEMP")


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
    marked, before = _before_links(annotated, story)
    links = verb_links(marked, before, events, drops)
    return [[events[i] for i in path] for path in source_to_sink_paths(links)]


def _before_links(
    annotated: Annotated, story: range
) -> tuple[dict[str, list[Offsets]], set[tuple[str, str]]]:
    """A story's marked events, and the links between them that mean "before"."""
    marked = {name: parts for name, parts in annotated.spans.items() if parts[0][0] in story}
    before = {
        (first, second)
        for kind, first, second in annotated.relations
        if not kind.startswith(_NOT_BEFORE) and first in marked and second in marked
    }
    return marked, before


def read_timelines(folder: Path) -> list[AnnotatedText]:
    """Each story as one paragraph, with every pair that its links order. A cycle orders none."""
    texts = []
    for path in files(folder)[::2]:
        annotated = read_brat(path)
        for number, offsets in enumerate(_split_stories(annotated.text)):
            start, end = offsets[0][0], offsets[-1][1]
            marked, before = _before_links(annotated, range(start, end))
            triggers = {name: (a - start, b - start) for name, [(a, b), *_] in marked.items()}
            text = re.sub(r"[\r\n]", " ", annotated.text[start:end])
            pairs = set() if has_cycle(before) else transitive_closure(before)
            texts.append(AnnotatedText.of(f"{path.stem}-{number}", text, triggers, pairs))
    return texts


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
