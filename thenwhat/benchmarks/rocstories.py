"""Story Cloze and StoryCommonsense, whose stories are five sentences in time order."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks import pinned
from thenwhat.benchmarks.base import BenchmarkSpec, Dataset, PublishedScores, TableLayout, title_of
from thenwhat.benchmarks.files import read_columns
from thenwhat.benchmarks.papers import METR
from thenwhat.benchmarks.tasks import ENDING, RANKING
from thenwhat.corpus.ready_chains import plain_text
from thenwhat.errors import InputError
from thenwhat.examples import Story, of_size
from thenwhat.protocols import Capability
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event, OrderingInput

SIZES = (2, 3, 4, 5)
_SUBSETS = tuple(f"{size}_events" for size in SIZES)
_BEGINNING = [f"InputSentence{number}" for number in range(1, 5)]
_ENDINGS = ["RandomFifthSentenceQuiz1", "RandomFifthSentenceQuiz2"]
_SENTENCES = [f"sentence{number}" for number in range(1, 6)]


class _RawStory(NamedTuple):
    sentences: list[str]
    wrong_ending: str = ""

    @property
    def id(self) -> str:
        """A digest of the text, since some files give no id."""
        return sha256(" ".join(self.sentences).encode()).hexdigest()[:16]


_Reader = Callable[[Path], Iterator[_RawStory]]
_Selection = tuple[list[str], list[str]]  # the sentences to order, and the background
_Selector = Callable[[_RawStory], list[_Selection]]


def _story_cloze(file: Path) -> Iterator[_RawStory]:
    for line, (*texts, right) in read_columns(file, [*_BEGINNING, *_ENDINGS, "AnswerRightEnding"]):
        if (right := right.strip().removesuffix(".0")) not in ("1", "2"):
            raise InputError(f"Line {line} of {file} does not say which ending is right.")
        *beginning, first, second = _sentences(texts, line, file)
        ending, wrong = (first, second) if right == "1" else (second, first)
        yield _RawStory([*beginning, ending], wrong)


def _story_commonsense(file: Path, split: str) -> Iterator[_RawStory]:
    for line, (partition, *texts) in read_columns(file, ["partition", *_SENTENCES]):
        if (partition := partition.strip().lower()) not in ("train", "dev", "test"):
            raise InputError(f"Line {line} of {file} has no partition of train, dev or test.")
        if partition == split:
            yield _RawStory(_sentences(texts, line, file))


def _sentences(texts: list[str], line: int, file: Path) -> list[str]:
    sentences = [plain_text(text) for text in texts]
    if not all(map(_event_text, sentences)):
        raise InputError(f"Line {line} of {file} lacks a sentence.")
    return sentences


def _event_text(sentence: str) -> str:
    return sentence.rstrip(". ")


def _each_size(story: _RawStory) -> list[_Selection]:
    selections = []
    for size in SIZES:
        chosen = random.Random(f"{story.id}/{size}").sample(range(len(story.sentences)), size)
        rest = [sentence for i, sentence in enumerate(story.sentences) if i not in chosen]
        selections.append(([story.sentences[i] for i in sorted(chosen)], rest))
    return selections


def _both_endings(story: _RawStory) -> list[_Selection]:
    return [([story.sentences[-1], story.wrong_ending], story.sentences[:-1])]


def _dataset(
    name: str, folder_name: str, pattern: str, reader: _Reader, select: _Selector
) -> Dataset:
    def files(folder: Path) -> list[Path]:
        return sorted(path for path in folder.rglob(pattern) if not path.name.startswith("."))

    def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
        rows = [story for file in files(folder) for story in reader(file)]
        stories = {story.id: story for story in rows}
        if duplicates := len(rows) - len(stories):
            drops["story that repeats another"] += duplicates
        selections = {story_id: select(story) for story_id, story in stories.items()}
        all_selections = chain.from_iterable(selections.values())
        sentences = sorted({sentence for chosen, _ in all_selections for sentence in chosen})
        texts = [_event_text(sentence) for sentence in sentences]
        verbs = pinned.main_verbs(labeller, texts)
        events = dict(zip(sentences, map(Event, verbs, texts), strict=True))
        return [
            Story(
                story_id,
                " ".join(story.sentences),
                chains=[],
                context_chains=[
                    OrderingInput([events[sentence] for sentence in chosen], " ".join(rest))
                    for chosen, rest in selections[story_id]
                ],
            )
            for story_id, story in stories.items()
        ]

    return Dataset(name, folder_name, "rocstories", files, read, has_gold_events=True)


def _cloze(name: str, part: str, select: _Selector) -> Dataset:
    """As in the MEtR paper, the "test" file is trained on, and the "val" file is the test set."""
    return _dataset(name, "storycloze", f"*test_{part}*.csv", _story_cloze, select)


def _commonsense(name: str, split: str) -> Dataset:
    reader = partial(_story_commonsense, split=split)
    return _dataset(name, "storycommonsense", "stories.csv", reader, _each_size)


_COLUMNS = list(product(_SUBSETS, ["accuracy", "macro_f1"]))
_CLOZE_PUBLISHED = PublishedScores(
    paper=METR,
    note="It tests on the same 1,871 stories, with its own draws of events.",
    columns=_COLUMNS,
    by_system={
        "metr-sol-oce": [51.61, 50.8, 32.6, 33.0, 61.85, 35.6, 59.9, 30.0],
        "metr-sol": [50.7, 50.3, 34.36, 33.8, 75.03, 37.5, 52.38, 28.9],
        "metr-oce": [52.91, 51.4, 35.34, 34.3, 24.3, 24.7, 42.36, 27.3],
    },
)
_COMMONSENSE_PUBLISHED = PublishedScores(
    paper=METR,
    note="It trains on 9,885 stories. Over all sizes, its MCM repeats a place in 19.98% of "
    "answers, and its BERE has a cycle in 0.43%.",
    columns=_COLUMNS,
    by_system={
        "metr-sol-oce": [92.13, 64.8, 32.91, 33.1, 75.94, 37.6, 60.23, 30.0],
        "metr-sol": [51.85, 50.9, 33.3, 33.0, 83.88, 38.5, 80.15, 32.0],
        "metr-oce": [51.77, 50.8, 80.95, 47.2, 26.88, 25.9, 44.05, 27.5],
    },
)
_CAPTIONS = {
    "accuracy": "Some sentences of a story are shuffled, and the rest are background. Accuracy is "
    "the share of them that get their true position.",
    "macro_f1": "The mean F1 over positions. It is the accuracy if every answer is an order.",
    "exact_match": "How often every event gets its true position.",
    "pairwise_accuracy": "The share of pairs in the true order. A tie is wrong.",
    "kendalls_tau": "Pairs in order minus pairs out of order, from -100 to 100.",
    "invalid": "How often the model's raw answer is not an order: a repeated position for mcm, a "
    "cycle for bere, or text that does not parse for prompted.",
}


def _eorank(
    test: Dataset, train: Dataset, title: str, published: PublishedScores
) -> Iterator[BenchmarkSpec]:
    """A spec for each number of events. They share their tables."""
    name = test.folder
    tables = tuple(
        TableLayout(
            f"EORank on {title}: {title_of(metric)}",
            name,
            _SUBSETS,
            (metric,),
            caption,
            published=published,
            is_secondary=metric != "accuracy",
        )
        for metric, caption in _CAPTIONS.items()
    )
    for size, subset in zip(SIZES, _SUBSETS, strict=True):
        yield BenchmarkSpec(
            f"{name}/{subset}",
            test,
            RANKING,
            examples=partial(of_size, size),
            tables=tables,
            training_sets=(train,),
            group=name,
            takes_story_limit=True,
        )


_ENDING_TABLE = TableLayout(
    "Choosing a Story Cloze ending",
    "storycloze",
    subsets=("ending",),
    metrics=("accuracy",),
    caption="Which of two sentences ends the story?",
    published=replace(
        _CLOZE_PUBLISHED, columns=[("ending", "accuracy")], by_system={"mcm": [97.93]}
    ),
)
SPECS = (
    *_eorank(
        _cloze("eorank/storycloze", "val", _each_size),
        _cloze("storycloze", "test", _each_size),
        "Story Cloze",
        _CLOZE_PUBLISHED,
    ),
    *_eorank(
        _commonsense("eorank/storycommonsense", "test"),
        _commonsense("storycommonsense", "train"),
        "StoryCommonsense",
        _COMMONSENSE_PUBLISHED,
    ),
    BenchmarkSpec(
        "storycloze/ending",
        _cloze("endings/storycloze", "val", _both_endings),
        ENDING,
        needs=Capability.CHOOSE_AN_ENDING,
        tables=(_ENDING_TABLE,),
        training_sets=(_cloze("storycloze-endings", "test", _both_endings),),
        takes_story_limit=True,
    ),
)
