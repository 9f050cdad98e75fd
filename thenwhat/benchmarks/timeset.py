"""TimeSET (Hasegawa et al., 2024): the order of the main events of whole Wikinews articles."""

from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks.files import read_brat
from thenwhat.benchmarks.relation_graph import has_cycle, transitive_closure
from thenwhat.errors import InputError
from thenwhat.examples import AnnotatedText
from thenwhat.text import Offsets


class Article(NamedTuple):
    name: str
    text: str
    events: dict[str, list[Offsets]]  # by id; a discontinuous trigger has several parts
    before: set[tuple[str, str]]  # the transitive closure of its AFTER links


def files(folder: Path, split: str) -> list[Path]:
    """Each `.ann` file of a split, and its `.txt`."""
    annotations = sorted(folder.rglob(f"{split}/[!.]*.ann"))
    return [path for file in annotations for path in (file, file.with_suffix(".txt"))]


def read_timelines(folder: Path, split: str) -> list[AnnotatedText]:
    """A split's articles, each with its ordered events."""
    return [
        AnnotatedText.of(name, text, {event: parts[0] for event, parts in events.items()}, before)
        for name, text, events, before in read_articles(folder, split)
    ]


def read_articles(folder: Path, split: str) -> list[Article]:
    return [_read_article(path) for path in files(folder, split)[::2]]


def _read_article(path: Path) -> Article:
    text, spans, triggers, relations = read_brat(path)
    # "AFTER a b" says that b comes after a.
    before = {(first, second) for kind, first, second in relations if kind == "AFTER"}
    events = {event: spans[span] for event, span in triggers.items() if span in spans}
    if unknown := sorted({event for pair in before for event in pair} - events.keys()):
        raise InputError(f"{path} has a link to {unknown[0]}, which is none of its events.")
    if has_cycle(before):
        raise InputError(f"The AFTER links of {path} have a cycle.")
    return Article(path.stem, text, events, transitive_closure(before))
