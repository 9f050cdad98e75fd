"""Benchmarks by name. A new one needs a line in `BENCHMARKS`, and in `SOURCES` if it has files."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from thenwhat.benchmarks import caters, esl, examples, five_sentences, mctaco, timex
from thenwhat.benchmarks.before_after import BEFORE_OR_AFTER
from thenwhat.benchmarks.benchmark import Source
from thenwhat.benchmarks.eorank import ENDING, RANKING
from thenwhat.benchmarks.examples import Example
from thenwhat.benchmarks.ordering import EXACT_ORDERING, ORDERING
from thenwhat.benchmarks.task import Row, Task
from thenwhat.benchmarks.unseen_event import INFILLING, INSERTION
from thenwhat.models.protocols import Can

# Chains of the user's own corpus that training never saw.
HELD_OUT = "held-out"
# Each name ends in its folder under `--data`. No user's file can be named like one with a slash.
SOURCES = {
    "caters": Source(caters.files, caters.read),
    "mctaco": Source(mctaco.files, mctaco.read),
    "eorank/storycloze": five_sentences.STORY_CLOZE.test,
    "endings/storycloze": five_sentences.ENDINGS.test,
    "eorank/storycommonsense": five_sentences.STORY_COMMONSENSE.test,
    "eorank/esl": esl.BY_TOPIC.test,
}
GENERATED = {"timex": timex.stories}
_FROM_ROCSTORIES = ("caters", "storycloze", "storycloze-endings", "storycommonsense")


def _by_length(row: Row) -> list[str]:
    return ["all", "3_or_more"] if (row.get("length") or len(row["gold"])) >= 3 else ["all"]


def _whole(_: Row) -> list[str]:
    return ["all"]


def _by_kind_of_time(row: Row) -> list[str]:
    return [row["doc_id"].rpartition("-")[0]]


class Benchmark(NamedTuple):
    source: str
    task: Task = ORDERING
    needs: Can = Can.ORDER
    subsets: Callable[[Row], list[str]] = _by_length  # in which a prediction is scored
    examples: Callable[[Iterable[Example]], Iterator[Example]] = examples.as_they_are
    ranks_orders: bool = False  # the paper does here, where it otherwise generates

    def decoding(self, configured: str) -> str | None:
        if self.needs in Can.INSERT | Can.INFILL:
            return None
        if Can.SCORE_TAGS in self.needs:
            return "tags"
        return "exact" if self.ranks_orders and configured == "generate" else configured


_MCTACO = Benchmark("mctaco", BEFORE_OR_AFTER, Can.JUDGE_A_PAIR, _whole, ranks_orders=True)
# A name with a slash is run apart, and is scored as that subset of its benchmark.
OF_TEMPORALBART = {
    "caters": Benchmark("caters"),
    "caters/authors_protocol": Benchmark("caters", examples=examples.half_unshuffled),
    "mctaco": _MCTACO,
    "mctaco/tags_only": _MCTACO._replace(needs=Can.SCORE_TAGS),
    "mctaco/authors_protocol": _MCTACO._replace(examples=examples.unshuffled),
    "insertion": Benchmark("caters", INSERTION, Can.INSERT, examples=examples.less_one_event),
    "infilling": Benchmark("caters", INFILLING, Can.INFILL, _whole, examples.one_gap_a_story),
    "timex": Benchmark(
        "timex", EXACT_ORDERING, Can.ORDER_A_FEW, _by_kind_of_time, examples.one_shuffle, True
    ),
}
OF_METR = {
    **{
        f"{name}/{size}_events": Benchmark(
            f"eorank/{name}", RANKING, examples=partial(examples.of_size, size)
        )
        for name in ("storycloze", "storycommonsense")
        for size in five_sentences.SIZES
    },
    "storycloze/ending": Benchmark("endings/storycloze", ENDING, Can.CHOOSE_AN_ENDING),
    "esl/3_events": Benchmark("eorank/esl", RANKING, Can.ORDER_TRIGGERS),
}
BENCHMARKS = OF_TEMPORALBART | OF_METR


def folder_of(source: str) -> str:
    return source.rpartition("/")[2]


def origin_of(source: str) -> str:
    """A model that learnt from one set is in-domain on all that have its origin."""
    return "rocstories" if folder_of(source) in _FROM_ROCSTORIES else folder_of(source)


def meant_by(name: str) -> list[str]:
    """A set's own name stands for its EORank tasks."""
    return [one for one in OF_METR if OF_METR[one].source == f"eorank/{name}"] or [name]


def benchmark_named(name: str, task: str | None = None) -> Benchmark:
    """Any other name is the held-out chains or a user's file, which may ask as MCTaco does."""
    if name in BENCHMARKS:
        return BENCHMARKS[name]
    if task == BEFORE_OR_AFTER.name:
        return _MCTACO._replace(source=name, needs=Can.ORDER)
    return Benchmark(name)
