"""MATRES (Ning et al., 2018): chains to train on, built as those of CaTeRS are, and timelines."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from thenwhat.benchmarks import pinned
from thenwhat.benchmarks.base import Dataset
from thenwhat.benchmarks.files import read_xml
from thenwhat.benchmarks.relation_graph import (
    source_to_sink_paths,
    transitive_reduction,
    verb_links,
)
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError
from thenwhat.examples import AnnotatedText, Story
from thenwhat.sentences.pinned import split_pinned_sentences
from thenwhat.srl.frames import Labeller
from thenwhat.text import Offsets, clean
from thenwhat.types import Event

_LABEL_FILES = ("aquaint.txt", "platinum.txt", "timebank.txt")
_SPLITS = {"dev": ("aquaint.txt", "timebank.txt"), "test": ("platinum.txt",)}
_ROW = re.compile(r"(\S+)\t[^\t]+\t[^\t]+\t(\d+)\t(\d+)\t(BEFORE|AFTER|EQUAL|VAGUE)")
_TYPEWRITER_QUOTES = re.compile("``|''")


class Article(NamedTuple):
    text: str
    instances: dict[str, Offsets]  # the word of each event instance, by its `eiid`


class _Pair(NamedTuple):
    first: str
    second: str
    relation: str  # of the first to the second


def files(folder: Path) -> list[Path]:
    """The labels and then the articles, or nothing unless there are both."""
    labels = [path for path in sorted(folder.rglob("*.txt")) if path.name in _LABEL_FILES]
    articles = sorted(folder.rglob("[!.]*.tml"))
    return [*labels, *articles] if labels and articles else []


def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    stories = []
    for name, article, pairs in _labelled_articles(folder, _LABEL_FILES):
        [events] = pinned.events(labeller, [(article.text, split_pinned_sentences(article.text))])
        stories.append(Story(name, clean(article.text), _chains(article, pairs, events, drops)))
    return stories


def read_timelines(folder: Path, split: str) -> list[AnnotatedText]:
    """A split's articles, without their titles or dates, and their pairs that are ordered."""
    return [
        AnnotatedText.of(name, article.text, article.instances, _before(article, pairs, Counter()))
        for name, article, pairs in _labelled_articles(folder, _SPLITS[split])
    ]


def _labelled_articles(
    folder: Path, label_names: Collection[str]
) -> Iterator[tuple[str, Article, list[_Pair]]]:
    all_files = files(folder)
    paths = {path.stem: path for path in all_files if path.suffix == ".tml"}
    for name, pairs in _pairs([path for path in all_files if path.name in label_names]).items():
        if name not in paths:
            raise InputError(f"{folder} has labels for {name}, but no {name}.tml.")
        yield name, read_timeml(paths[name]), pairs


def _pairs(label_files: list[Path]) -> dict[str, list[_Pair]]:
    pairs = defaultdict(list)
    for path in label_files:
        for number, line in enumerate(read_text(path).split("\n"), start=1):
            if row := _ROW.fullmatch(line.strip()):
                pairs[row[1]].append(_Pair(f"ei{row[2]}", f"ei{row[3]}", row[4]))
            elif line.strip():
                raise InputError(
                    f"Line {number} of {path} is not a document, two verbs, their two numbers "
                    "and a relation, with tabs between them."
                )
    return pairs


def _before(article: Article, pairs: list[_Pair], drops: Counter[str]) -> set[tuple[str, str]]:
    before = set()
    for first, second, relation in pairs:
        if not (first in article.instances and second in article.instances):
            drops["pair with an event that is not in its article"] += 1
        elif relation in ("BEFORE", "AFTER"):
            before.add((first, second) if relation == "BEFORE" else (second, first))
        else:
            drops["pair that is equal or vague"] += 1
    return before


def _chains(
    article: Article, pairs: list[_Pair], events: list[Event], drops: Counter[str]
) -> list[list[Event]]:
    before = _before(article, pairs, drops)
    marked = {name: [article.instances[name]] for pair in before for name in pair}
    # All pairs of nearby verbs are labelled, so most paths would only skip events of a longer one.
    links = transitive_reduction(verb_links(marked, before, events, drops))
    return [[events[i] for i in path] for path in source_to_sink_paths(links)]


def read_timeml(path: Path) -> Article:
    root = read_xml(path)
    if (body := root.find("TEXT")) is None:
        raise InputError(f"{path} is not TimeML: it has no TEXT.")
    text, words = "", {}
    for run, event in _text_runs(body):
        start, text = len(text), text + _TYPEWRITER_QUOTES.sub('"', run)
        if event:
            words[event] = (start, len(text))
    instances = ((node.get("eiid", ""), node.get("eventID")) for node in root.iter("MAKEINSTANCE"))
    return Article(text, {name: words[event] for name, event in instances if event in words})


def _text_runs(element: ElementTree.Element) -> Iterator[tuple[str, str | None]]:
    """Each run of text, with its `eid` if it is an event."""
    if element.tag == "EVENT":
        yield "".join(element.itertext()), element.get("eid")
        return
    yield element.text or "", None
    for child in element:
        yield from _text_runs(child)
        yield child.tail or "", None


DATASET = Dataset("matres", "matres", "matres", files, read)
