"""Real workers that die or hang."""

import shutil

import pytest

from tests import faults
from tests.flows.commands import (
    INDEXED,
    forked,
    installed,
    losses,
    query,
    rows,
    states,
    store_in,
)
from training import state as saved

pytestmark = pytest.mark.slow


def test_training_outlives_a_pause_a_lost_worker_and_a_hung_one(copy, folder):
    shutil.rmtree(copy / "thenwhat-store/artifacts/train")
    shutil.rmtree(copy / "thenwhat-store/checkpoints")
    changes = [f"models={INDEXED}", "train.stall_seconds=45", "retry.times=0"]
    train = ["train", "--workers=1", *(f"--set={change}" for change in changes)]
    done = forked(copy, *train, "--set=train.max_minutes=0.001", "--json")
    assert states(done)[-1] == ("train", "paused")
    assert "paused at step 1 of 20" in done.stderr
    [work] = store_in(copy).local_path("checkpoints").iterdir()
    [step] = saved.latest_intact(store_in(copy), f"checkpoints/{work.name}").history

    faults.plan(
        {"do": "die", "file": "step-00000010.*/weights"},
        {"do": "hang", "file": "step-00000015.*/weights"},
    )
    done = installed(copy, *train, "--set=train.max_minutes=60")
    assert rows(store_in(copy), "train", "history")[0] == step._asdict()
    assert done.stderr.count("Resuming from the last checkpoint") == 2
    assert losses(store_in(copy)) == pytest.approx(losses(store_in(folder)), abs=1e-4)
    assert not list(copy.glob("thenwhat-store/checkpoints/*/step-*"))


def test_ray_train_outlives_a_lost_rank(copy, folder):
    shutil.rmtree(copy / "thenwhat-store/artifacts/train")
    shutil.rmtree(copy / "thenwhat-store/checkpoints")
    faults.plan({"do": "die", "file": "step-00000010.*/weights"})
    done = installed(copy, "train", "--workers=2", f"--set=models={INDEXED}", "--set=retry.times=0")
    assert (done.used_ray, done.stderr.count("Resuming from the last checkpoint")) == (True, 1)
    assert losses(store_in(copy)) == pytest.approx(losses(store_in(folder)), abs=1e-4)


def test_a_passage_that_kills_its_worker_is_set_aside(copy, folder, options):
    lines = ['{"text": "Vera lit the lamp. Vera read a map."}', '{"text": "Ivo ran. Ivo fell."}']
    (copy / "books" / "new.jsonl").write_text("\n".join(lines))
    faults.plan({"do": "die", "text": "Ivo"})
    installed(copy, "extract", "books", *options, "--set=extract.max_set_aside=0.1")
    aside = query(copy, "SELECT text, reason FROM set_aside JOIN documents USING (doc_id)")
    assert aside == [{"text": "Ivo ran. Ivo fell.", "reason": "its worker crashed or was killed"}]
    clean, events = (rows(store_in(root), "extract", "events") for root in (folder, copy))
    new = [event["text"] for event in events if event not in clean]
    assert (new, len(events)) == (["Vera lit the lamp", "Vera read a map"], len(clean) + 2)

    shutil.rmtree(copy / "thenwhat-store/artifacts/extract")
    done = forked(copy, "extract", "books", *options, "--set=extract.max_set_aside=0.01", code=1)
    assert "past extract.max_set_aside" in done.stderr
