"""Benchmarks by name. A new one needs a line in `BENCHMARKS`, and in `SOURCES` if it has files."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from thenwhat.benchmarks import caters, examples, mctaco, timex
from thenwhat.benchmarks.before_after import BEFORE_OR_AFTER
from thenwhat.benchmarks.benchmark import Source
from thenwhat.benchmarks.examples import Example
from thenwhat.benchmarks.ordering import EXACT_ORDERING, ORDERING
from thenwhat.benchmarks.task import Row, Task
from thenwhat.benchmarks.unseen_event import INFILLING, INSERTION
from thenwhat.models.protocols import Can

# Chains of the user's own corpus that training never saw.
HELD_OUT = "held-out"
# By their folders under `--data`.
SOURCES = {"caters": Source(caters.files, caters.read), "mctaco": Source(mctaco.files, mctaco.read)}
GENERATED = {"timex": timex.stories}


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
BENCHMARKS = {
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


def benchmark_named(name: str, task: str | None = None) -> Benchmark:
    """Any other name is the held-out chains or a user's file, which may ask as MCTaco does."""
    if name in BENCHMARKS:
        return BENCHMARKS[name]
    if task == BEFORE_OR_AFTER.name:
        return _MCTACO._replace(source=name, needs=Can.ORDER)
    return Benchmark(name)
