import pytest

from storage import names, runs, sweeps
from tests.flows.commands import (
    INDEXED,
    PLAIN,
    forked,
    installed,
    manifest_of,
    store_in,
)
from tests.helpers import json_lines


@pytest.mark.slow
def test_a_sweep_reuses_what_its_points_share_and_averages_their_seeds(copy, options):
    """The first point is the run that the store already holds."""
    store = store_in(copy)
    drawn = manifest_of(store, "sample").counts["training chains"]
    asked = ["books", "--data=data", *options, "--vary=train.seed=0,1", "--name=seeds"]
    done = installed(copy, "sweep", *asked, "--workers=1", "--json")

    [sweep] = sweeps.load_all(store)
    assert [(point.state, point.training_chains) for point in sweep.points] == [("done", drawn)] * 2
    records = [runs.find_run(store, point.run) for point in sweep.points]
    assert [[e.stage for e in run.stages if e.state == "built"] for run in records] == [
        ["evaluate", "report"],
        ["train", "evaluate", "report"],
    ]
    assert (
        [run.version for run in records]
        == [point.version for point in sweep.points]
        == ["v2", "v3"]
    )
    assert "world_size=1" in store.local_path(runs.log_path(records[1].id)).read_text()

    def of_the_model(rows):
        cell = {"system": INDEXED, "benchmark": "held-out", "subset": "all"}
        return next(row for row in rows if cell.items() <= row.items())

    first, second = (of_the_model(point.scores)["value"] for point in sweep.points)
    row = of_the_model(json_lines(done.stdout))
    assert (row["settings"], row["runs"]) == ({}, 2)
    assert row["mean"] == pytest.approx((first + second) / 2, abs=0.01)
    assert row["spread"] == pytest.approx(abs(first - second) / 2**0.5, abs=0.01)

    # The plain model is from the first run, and every cell has been scored.
    done = forked(copy, "evaluate", f"--set=models={PLAIN},{INDEXED}", "--json")
    together, oldest, newest = (names.find_version(store, name) for name in ("v4", "v1", "v3"))
    assert together.models == {PLAIN: oldest.models[PLAIN], INDEXED: newest.models[INDEXED]}
    assert not done.used_ray
