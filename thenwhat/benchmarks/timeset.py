"""TimeSET (Hasegawa et al., 2024): the order of the main events of whole Wikinews articles."""

from pathlib import Path

from thenwhat.benchmarks.files import read_brat
from thenwhat.benchmarks.relation_graph import has_cycle, transitive_closure
from thenwhat.errors import InputError
from thenwhat.examples import AnnotatedText


def files(folder: Path, split: str) -> list[Path]:
    """Each `.ann` file of a split, and its `.txt`."""
    annotations = sorted(folder.rglob(f"{split}/[!.]*.ann"))
    return [path for file in annotations for path in (file, file.with_suffix(".txt"))]


def read_timelines(folder: Path, split: str) -> list[AnnotatedText]:
    """A split's articles, each with the transitive closure of its AFTER links."""
    return [_read_article(path) for path in files(folder, split)[::2]]


def _read_article(path: Path) -> AnnotatedText:
    text, spans, triggers, relations = read_brat(path)
    # "AFTER a b" says that b comes after a.
    before = {(first, second) for kind, first, second in relations if kind == "AFTER"}
    events = {event: spans[span][0] for event, span in triggers.items() if span in spans}
    if unknown := sorted({event for pair in before for event in pair} - events.keys()):
        raise InputError(f"{path} has a link to {unknown[0]}, which is none of its events.")
    if has_cycle(before):
        raise InputError(f"The AFTER links of {path} have a cycle.")
    return AnnotatedText.of(path.stem, text, events, transitive_closure(before))
