"""Drive the installed command through a scale run, and measure it."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flows.config import resolve
from storage import artifacts, runs, schemas
from storage.records import Manifest, Output
from storage.runs import StageRecord
from storage.store import Store
from tests.helpers import COMMAND, record_run
from tests.speed.scale_memory import measure

_STAGES = ("ingest", "extract", "chain", "prepare", "sample")


def chain_and_sample(
    store: Store, given: dict[str, Manifest], stories: list[dict[str, str]], setting: str
) -> dict[str, Any]:
    """Record a run that has got this far, for `thenwhat rerun` to go on with."""
    base = Path(store.root).with_name("base")  # sample reads no more of a model than this
    base.mkdir(exist_ok=True)
    (base / "config.json").write_text('{"model_type": "bart"}')
    config = resolve("paper", None, [setting, f"train.base={base}"]).model_dump(mode="json")
    excluded = publish(store, "prepare", stories=store.write_rows(stories, schemas.STORIES))
    stages = {name: StageRecord(stage=name) for name in _STAGES}
    for name, manifest in (given | {"prepare": excluded}).items():
        stages[name].state, stages[name].result = "built", manifest.reference()
    record_run(store, runs.new_run_id(), list(stages.values()), config=config)
    results = {
        "passages": given["ingest"].rows("documents"),
        "events": given["extract"].rows("events"),
    }
    for name in ("chain", "sample"):
        figures, manifest = measured(store, "rerun", name), result_of(store, name)
        written = {table: manifest.rows(table) for table in manifest.files}
        results[name] = figures | {"stage_seconds": manifest.seconds, "rows": written}
        results[name] |= {"counts": manifest.counts, "drops": manifest.drops}
        # At once, since a later failure would take these figures with it.
        print(json.dumps({name: results[name]}), file=sys.stderr)
    return results


def measured(store: Store, *arguments: object) -> dict[str, float]:
    command = [COMMAND, *map(str, arguments), "--store", store.root]
    figures = measure(command, stdout=sys.stderr)
    if status := figures.pop("exit"):
        raise subprocess.CalledProcessError(int(status), command)
    print(arguments[:2], figures, file=sys.stderr)
    return figures


@contextmanager
def scratch_folder(parent: Path | None) -> Iterator[Path]:
    """It outlives a failure: its store has the log, and `thenwhat rerun` can go on from there."""
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="thenwhat-scale-", dir=parent)).absolute()
    print(f"Working in {folder}, which stays if the run fails.", file=sys.stderr)
    yield folder
    shutil.rmtree(folder)


def new_store(folder: Path) -> Store:
    store = Store(str(folder))
    store.initialise()
    return store


def publish(store: Store, stage: str, **files: Any) -> Manifest:
    return artifacts.publish(store, artifacts.ArtifactKey(stage, 0), Output(files=files), 0)


def result_of(store: Store, stage: str) -> Manifest:
    return artifacts.load(store, runs.find_run(store).entries(stage)[0].result)
