"""CaTeRS (Mostafazadeh et al., 2016) as an ordering task, by TemporalBART's appendix D."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from thenwhat.benchmarks.benchmark import Story
from thenwhat.benchmarks.brat import Annotated, read_brat
from thenwhat.event import Event
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.text import Offsets, clean

# The paper reads every other relation as "before". TEMP is ours: nearly all point backwards.
_NOT_BEFORE = ("IDENTITY", "DURING", "CAUSE_TO_END", "TEMP")
_Node = TypeVar("_Node")


def files(folder: Path) -> list[Path]:
    """Each `.ann` that has its text, and that text. The others are second opinions."""
    pairs = ((path, path.with_suffix(".txt")) for path in sorted(folder.rglob("[!.]*.ann")))
    return [path for pair in pairs if pair[1].exists() for path in pair]


def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    stories = []
    for path in files(folder)[::2]:
        annotated = read_brat(path)
        sentences = _stories(annotated.text)
        extracted = extract_events(labeller, [(annotated.text, one) for one in sentences])
        for number, (offsets, events) in enumerate(zip(sentences, extracted, strict=True)):
            start, end = offsets[0][0], offsets[-1][1]
            chains = _chains(annotated, range(start, end), events, drops)
            stories.append(Story(f"{path.stem}-{number}", clean(annotated.text[start:end]), chains))
    return stories


def _stories(text: str) -> list[list[Offsets]]:
    """One sentence a line, and `***` after each story."""
    lines = groupby(re.finditer(r"\S[^\r\n]*", text), key=lambda line: line[0].strip() == "***")
    return [[line.span() for line in group] for is_rule, group in lines if not is_rule]


def _chains(
    annotated: Annotated, story: range, events: list[Event], drops: Counter[str]
) -> list[list[Event]]:
    marked = {name: parts for name, parts in annotated.spans.items() if parts[0][0] in story}
    before = {
        (first, second)
        for kind, first, second in annotated.relations
        if not kind.startswith(_NOT_BEFORE) and first in marked and second in marked
    }
    verb_of = {}
    for name, parts in marked.items():
        verbs = (
            at
            for at, event in enumerate(events)
            if any(start < event.end and event.start < end for start, end in parts)
        )
        if (verb := next(verbs, None)) is None:
            drops["marked event that is not a verb"] += 1
        else:
            verb_of[name] = verb
    links = {(verb_of[a], verb_of[b]) for a, b in before if a in verb_of and b in verb_of}
    links = {(a, b) for a, b in links if a != b}
    if _has_cycle(before) or _has_cycle(links):
        drops["story with a cycle"] += 1
        return []
    return [[events[at] for at in path] for path in source_to_sink_paths(links)]


def _has_cycle(links: Iterable[tuple[_Node, _Node]]) -> bool:
    graph: TopologicalSorter[_Node] = TopologicalSorter()
    for earlier, later in links:
        graph.add(later, earlier)
    try:
        graph.prepare()
    except CycleError:
        return True
    return False


def source_to_sink_paths(links: set[tuple[int, int]]) -> Iterator[list[int]]:
    following = defaultdict(list)
    for earlier, later in sorted(links):
        following[earlier].append(later)

    def onward(path: list[int]) -> Iterator[list[int]]:
        if not following[path[-1]]:
            yield path
        for later in following[path[-1]]:
            yield from onward([*path, later])

    for source in sorted({earlier for earlier, _ in links} - {later for _, later in links}):
        yield from onward([source])
