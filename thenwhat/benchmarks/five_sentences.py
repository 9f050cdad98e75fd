"""Story Cloze and StoryCommonsense, whose stories are five sentences in time order."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks.benchmark import Source, Splits, Story
from thenwhat.benchmarks.named_columns import records
from thenwhat.corpus.ready_chains import plain_text
from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.scene import Scene
from thenwhat.srl.extraction import main_verbs
from thenwhat.srl.frames import Labeller

SIZES = (2, 3, 4, 5)
_BEGINNING = [f"InputSentence{number}" for number in range(1, 5)]
_ENDINGS = ["RandomFifthSentenceQuiz1", "RandomFifthSentenceQuiz2"]
_SENTENCES = [f"sentence{number}" for number in range(1, 6)]


class _Told(NamedTuple):
    sentences: list[str]
    wrong_ending: str = ""

    @property
    def id(self) -> str:
        """Some stories come with none."""
        return sha256(" ".join(self.sentences).encode()).hexdigest()[:16]


_Reader = Callable[[Path], Iterator[_Told]]
_Asking = Callable[[_Told], list[tuple[list[str], list[str]]]]  # events, and their background


def _story_cloze(file: Path) -> Iterator[_Told]:
    for line, (*texts, right) in records(file, [*_BEGINNING, *_ENDINGS, "AnswerRightEnding"]):
        if (right := right.strip().removesuffix(".0")) not in ("1", "2"):
            raise InputError(f"Line {line} of {file} does not say which ending is right.")
        *beginning, first, second = _sentences(texts, line, file)
        ending, wrong = (first, second) if right == "1" else (second, first)
        yield _Told([*beginning, ending], wrong)


def _story_commonsense(file: Path, split: str) -> Iterator[_Told]:
    for line, (partition, *texts) in records(file, ["partition", *_SENTENCES]):
        if (partition := partition.strip().lower()) not in ("train", "dev", "test"):
            raise InputError(f"Line {line} of {file} has no partition of train, dev or test.")
        if partition == split:
            yield _Told(_sentences(texts, line, file))


def _sentences(texts: list[str], line: int, file: Path) -> list[str]:
    sentences = [*map(plain_text, texts)]
    if not all(map(_as_event, sentences)):
        raise InputError(f"Line {line} of {file} lacks a sentence.")
    return sentences


def _as_event(sentence: str) -> str:
    return sentence.rstrip(". ")


def _each_size(story: _Told) -> list[tuple[list[str], list[str]]]:
    asked = []
    for size in SIZES:
        chosen = random.Random(f"{story.id}/{size}").sample(range(len(story.sentences)), size)
        rest = [one for at, one in enumerate(story.sentences) if at not in chosen]
        asked.append(([story.sentences[at] for at in sorted(chosen)], rest))
    return asked


def _both_endings(story: _Told) -> list[tuple[list[str], list[str]]]:
    return [([story.sentences[-1], story.wrong_ending], story.sentences[:-1])]


def _source(pattern: str, reader: _Reader, asking: _Asking) -> Source:
    def files(folder: Path) -> list[Path]:
        return sorted(path for path in folder.rglob(pattern) if not path.name.startswith("."))

    def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
        every = [story for file in files(folder) for story in reader(file)]
        told = {story.id: story for story in every}
        if repeats := len(every) - len(told):
            drops["story that repeats another"] += repeats
        asked = {name: asking(story) for name, story in told.items()}
        sentences = sorted({s for own in asked.values() for events, _ in own for s in events})
        texts = [*map(_as_event, sentences)]
        events = dict(zip(sentences, map(Event, main_verbs(labeller, texts), texts), strict=True))
        return [
            Story(
                name,
                " ".join(told[name].sentences),
                [],
                scenes=[Scene([events[s] for s in chosen], " ".join(rest)) for chosen, rest in own],
            )
            for name, own in asked.items()
        ]

    return Source(files, read)


def _cloze(asking: _Asking) -> Splits:
    """As in the MEtR paper: the test file is trained on, and the validation file is the test."""
    return Splits(
        *(_source(f"*test_{part}*.csv", _story_cloze, asking) for part in ("test", "val"))
    )


STORY_CLOZE, ENDINGS = _cloze(_each_size), _cloze(_both_endings)
STORY_COMMONSENSE = Splits(
    train=_source("stories.csv", partial(_story_commonsense, split="train"), _each_size),
    test=_source("stories.csv", partial(_story_commonsense, split="test"), _each_size),
)
