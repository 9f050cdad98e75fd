"""A run that is killed again and again ends with the rows of one that never was."""

import pytest

from storage import runs
from tests import faults
from tests.flows.commands import (
    answers,
    forked,
    ids_and_rows,
    installed,
    losses,
    rows,
    shard_times,
    still_running,
    store_in,
)
from tests.helpers import wait_until
from training import state as saved

# A stage, and the write that is about to be done when the driver is killed.
_KILLS = [
    ("ingest", "pool/ingest/", 2),
    ("extract", "pool/extract/", 4),
    ("chain", "pool/chain/", 3),
    ("prepare", "artifacts/prepare/", 1),
    ("sample", "artifacts/sample/", 1),
    ("train", "step-00000010.*/exp_avg", 1),
    ("evaluate", "pool/evaluate/", 3),
    ("report", "store/versions/", 1),
]
_KILLS_ON_RAY = [kill for kill in _KILLS if kill[0] in ("extract", "train", "evaluate")]


@pytest.mark.parametrize(
    ("run", "kills"),
    [
        pytest.param(forked, _KILLS, id="every-stage"),
        pytest.param(installed, _KILLS_ON_RAY, id="ray-workers", marks=pytest.mark.slow),
    ],
)
def test_kill_9_loses_nothing_and_repeats_nothing(run, kills, fresh, folder, command):
    store, clean, shards, killed = store_in(fresh), store_in(folder), {}, []
    for stage, file, nth in kills:
        # Workers live on as orphans, but for one that is to leave a checkpoint half written.
        faults.plan(
            {"do": "kill the driver", "file": file, "nth": nth, "and_die": stage == "train"}
        )
        killed += run(fresh, *command, "--workers=1", code=-9).processes
        failed = runs.find_run(store).first_unfinished()
        assert (failed.stage, failed.state) == (stage, "failed")
        shards = {p: t for p, t in shard_times(store).items() if p.endswith(".json")} | shards
        if stage == "train":
            [work] = store.local_path("checkpoints").iterdir()
            first_steps = saved.latest_intact(store, f"checkpoints/{work.name}").history
            assert (len(first_steps), len(list(work.glob("step-00000010*/*")))) == (5, 1)
    faults.clear()
    forked(fresh, *command, "--workers=2")

    assert shards.items() <= shard_times(store).items()
    # A step that was taken again would have taken another time.
    assert rows(store, "train", "history")[:5] == [step._asdict() for step in first_steps]
    assert ids_and_rows(store, "sample") == ids_and_rows(clean, "sample")
    assert losses(store) == pytest.approx(losses(clean), abs=1e-4)
    assert answers(store) == answers(clean)
    assert store.names_in("versions") == ["v1"]
    wait_until(lambda: not still_running(killed), 60)
