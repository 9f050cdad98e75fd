"""CaTeRS (Mostafazadeh et al., 2016) as an ordering task, by TemporalBART's appendix D."""

import re
from collections import Counter
from itertools import groupby
from pathlib import Path

from thenwhat.benchmarks.benchmark import Story
from thenwhat.benchmarks.brat import Annotated, read_brat
from thenwhat.benchmarks.paths import source_to_sink_paths, verb_links
from thenwhat.event import Event
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.text import Offsets, clean

# The paper reads every other relation as "before". TEMP is ours: nearly all point backwards.
_NOT_BEFORE = ("IDENTITY", "DURING", "CAUSE_TO_END", "TEMP")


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
    links = verb_links(marked, before, events, drops)
    return [[events[at] for at in path] for path in source_to_sink_paths(links)]
