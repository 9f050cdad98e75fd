"""Chains from novels, and a briefly trained bart-base, made once and kept in the user's cache."""

import subprocess
import sys
from pathlib import Path

from storage.folders import local_folder
from storage.store import Store
from tasks.config import SampleConfig
from tasks.sample.stage import draw_examples
from tests.helpers import COMMAND
from tests.speed import novels
from tests.speed.support.scale_runs import publish, result_of
from thenwhat.environment import cache_home

BASE = "facebook/bart-base"
_BOOKS = 8
# Long chains and no deletion, so that a few steps teach free generation to write every event.
_BRIEF_TRAINING = {
    "sample.deletion": 0,
    "sample.packaged_share": 0,
    "sample.held_out_share": 0.2,
    "sample.held_out_chains": 100,
    "train.steps": 200,
    "train.warmup_steps": 20,
    "train.learning_rate": 1e-4,
    "train.validate_every": 100,
}


def _store():
    return Store(str(Path(cache_home(), "thenwhat", "speed")))


def _thenwhat(*arguments):
    command = [COMMAND, *arguments, "--store", _store().root]
    subprocess.run(command, stdout=sys.stderr, check=True)


def training_examples(count):
    """Drawn at random from what the `paper` preset makes."""
    _thenwhat("extract", *novels.books(_BOOKS), "--preset=paper")
    store = _store()
    inputs = {"documents": result_of(store, "ingest"), "chains": result_of(store, "chain")}
    inputs["stories"] = publish(store, "prepare", stories=[])
    config = SampleConfig(chains=count, shuffles=1, held_out_chains=0)
    return list(store.read_rows(draw_examples(store, inputs, config).files["train"]))


def trained_model():
    """Its folder. It has seen no CaTeRS story."""
    _thenwhat("extract", *novels.books(_BOOKS), "--preset=cpu", "--set=chain.linking=protagonist")
    settings = (f"--set={key}={value}" for key, value in _BRIEF_TRAINING.items())
    _thenwhat("train", "--data", novels.DATA, *settings)
    return local_folder(_store(), result_of(_store(), "train").files["model"])
