"""A whole benchmark in one file: a text file of routines, one a line, with commas between steps."""

from thenwhat.benchmarks.base import (
    BenchmarkSpec,
    Dataset,
    Paper,
    PublishedScores,
    TableLayout,
    mean_of,
    unsplit,
)
from thenwhat.benchmarks.tasks import ORDERING
from thenwhat.examples import Story, one_shuffle
from thenwhat.types import Event


def write_data(data):
    """Put the benchmark's files under a `--data` folder."""
    (data / "routines").mkdir(parents=True)
    lines = (f"{name} woke, {name} washed, {name} left\n" for name in ("Al", "Bo", "Cy", "Di"))
    (data / "routines" / "test.txt").write_text("".join(lines))


def files(folder):
    return sorted(folder.glob("*.txt"))


def read(folder, _labeller, _drops):
    lines = [line for file in files(folder) for line in file.read_text().splitlines()]
    return [
        Story(f"routine-{i}", line, [[Event(step.split()[1], step) for step in line.split(", ")]])
        for i, line in enumerate(lines)
    ]


FIRST_STEP = mean_of(
    lambda row: row["predicted"][:1] == row["gold"][:1], chance=lambda row: 1 / len(row["gold"])
)
SPEC = BenchmarkSpec(
    name="routines",
    dataset=Dataset("routines", folder="routines", origin="routines", files=files, read=read),
    task=ORDERING._replace(metrics={"first_step": FIRST_STEP}),
    examples=one_shuffle,
    subsets=unsplit,
    tables=(
        TableLayout(
            "The first step of a routine",
            "routines",
            subsets=("all",),
            metrics=("first_step",),
            caption="How often the first step is put first.",
            published=PublishedScores(
                Paper("a toy paper", "It trains nothing.", "zero-shot"),
                note="It has other routines.",
                columns=[("all", "first_step")],
                by_system={"random": [12.5]},
            ),
        ),
    ),
)
