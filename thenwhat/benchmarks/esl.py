"""Event StoryLine 1.0 (Caselli and Vossen, 2017): news with plot links between trigger words."""

from collections import Counter
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from thenwhat.benchmarks.base import BenchmarkSpec, Dataset, PublishedScores, TableLayout
from thenwhat.benchmarks.files import read_xml
from thenwhat.benchmarks.papers import METR
from thenwhat.benchmarks.relation_graph import Links, has_cycle, paths_of
from thenwhat.benchmarks.tasks import RANKING
from thenwhat.corpus.ready_chains import plain_text
from thenwhat.errors import InputError
from thenwhat.examples import Story
from thenwhat.protocols import Capability
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event, OrderingInput

# The corpus's development topics. Articles of one topic tell the same story.
_TEST_TOPICS = ("5", "7", "8", "32", "33", "35")
_SOURCE_IS_EARLIER = {"PRECONDITION": True, "FALLING_ACTION": False}
_WINDOW_WORDS = 4  # in an event's text, for a model that reads no context
_NO_SPACE_BEFORE = ("'s", "n't", *".,;:!?%)")


class _Token(NamedTuple):
    id: str
    sentence: str
    word: str


def _files(folder: Path, is_test: bool) -> list[Path]:
    """The publisher's folders `dev` and `test` repeat the files of the topics."""
    paths = sorted(folder.rglob("v1.0/*/[!.]*.xml"))
    in_topics = (path for path in paths if path.parent.name.isdecimal())
    return [path for path in in_topics if (path.parent.name in _TEST_TOPICS) == is_test]


def _read(
    folder: Path, _: Labeller, drops: Counter[str], is_test: bool, sizes: tuple[int, ...]
) -> list[Story]:
    stories = []
    for path in _files(folder, is_test):
        text, events, links = _read_article(path, drops)
        if has_cycle(links):
            drops["story with a cycle"] += 1
            links = set()
        chains = (
            [events[i] for i in indices] for size in sizes for indices in paths_of(size, links)
        )
        inputs = [OrderingInput(chain, text, [(e.start, e.end) for e in chain]) for chain in chains]
        stories.append(Story(path.name.partition(".")[0], text, [], context_chains=inputs))
    return stories


def _read_article(path: Path, drops: Counter[str]) -> tuple[str, list[Event], Links]:
    root = read_xml(path)
    if not (tokens := _tokens(root)):
        raise InputError(f"{path} is not an article of Event StoryLine: it has no tokens.")
    text, offsets = "", []
    for token in tokens:
        if text and token.word not in _NO_SPACE_BEFORE:
            text += " "
        text += token.word
        offsets.append((len(text) - len(token.word), len(text)))

    index_of = {token.id: i for i, token in enumerate(tokens)}
    events: list[Event] = []
    event_of = {}
    for markable in root.iterfind("Markables/*"):
        anchors = (anchor.get("t_id") for anchor in markable.iter("token_anchor"))
        indices = [index_of[anchor] for anchor in anchors if anchor in index_of]
        if "ACTION" in markable.tag and indices:
            first, last = min(indices), max(indices)
            window = range(
                max(0, first - _WINDOW_WORDS), min(len(tokens), last + _WINDOW_WORDS + 1)
            )
            near = [offsets[i] for i in window if tokens[i].sentence == tokens[first].sentence]
            start, end = offsets[first][0], offsets[last][1]
            event_of[markable.get("m_id")] = len(events)
            events.append(Event(text[start:end], text[near[0][0] : near[-1][1]], (), 0, start, end))
    return text, events, _links(root, event_of, drops)


def _tokens(root: ElementTree.Element) -> list[_Token]:
    """The article's tokens, without the URL that it may begin with."""
    tokens = (
        _Token(node.get("t_id", ""), node.get("sentence", ""), plain_text(node.text or ""))
        for node in root.iter("token")
    )
    by_sentence = groupby((token for token in tokens if token.word), attrgetter("sentence"))
    sentences = (list(sentence) for _, sentence in by_sentence)
    prose = (sentence for sentence in sentences if sentence[0].word not in ("http", "https"))
    return [token for sentence in prose for token in sentence]


def _links(
    root: ElementTree.Element, event_of: dict[str | None, int], drops: Counter[str]
) -> Links:
    links = set()
    for link in root.iter("PLOT_LINK"):
        ends = [end.get("m_id") for side in ("source", "target") for end in link.iterfind(side)]
        if (kind := link.get("relType", "")) not in _SOURCE_IS_EARLIER:
            drops["link with no direction"] += 1
        elif len(set(ends)) != 2 or not set(ends) <= event_of.keys():
            drops["link that does not join two events of the text"] += 1
        else:
            source, target = event_of[ends[0]], event_of[ends[-1]]
            links.add((source, target) if _SOURCE_IS_EARLIER[kind] else (target, source))
    return links


def _dataset(name: str, is_test: bool, sizes: tuple[int, ...]) -> Dataset:
    files, read = partial(_files, is_test=is_test), partial(_read, is_test=is_test, sizes=sizes)
    return Dataset(name, "esl", "esl", files, read, has_gold_events=True)


TEST = _dataset("eorank/esl", is_test=True, sizes=(3,))
# Most links are on no path of three, and there is little else to learn from.
TRAIN = _dataset("esl", is_test=False, sizes=(2, 3))
_PUBLISHED = PublishedScores(
    paper=METR,
    note="It trains on 1,450 examples and tests on 294, and does not say how it made or split "
    "them.",
    columns=[("3_events", "accuracy"), ("3_events", "macro_f1")],
    by_system={
        "metr-sol-oce": [84.36, 47.8],
        "metr-sol": [85.16, 47.9],
        "metr-oce": [77.51, 46.6],
        "bere": [62.55],
    },
)
_TABLE = TableLayout(
    "EORank on Event StoryLine",
    "esl",
    subsets=("3_events",),
    metrics=tuple(RANKING.metrics),
    caption="Three trigger words are marked in a news article. The markers show their order "
    "in the text, and what that gives away is the score of text-order.",
    published=_PUBLISHED,
)
SPECS = (
    BenchmarkSpec(
        "esl/3_events",
        TEST,
        RANKING,
        needs=Capability.ORDER_TRIGGERS,
        tables=(_TABLE,),
        training_sets=(TRAIN,),
        group="esl",
        takes_story_limit=True,
    ),
)
