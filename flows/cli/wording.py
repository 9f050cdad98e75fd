"""How stages, scores and commands read in the terminal."""

import shlex
from typing import Any

from flows.cli.options import DEFAULT_STORE
from storage import runs
from storage.records import Manifest
from storage.runs import RunRecord, StageRecord
from storage.store import Store


def store_option(store: Store) -> str:
    return "" if store.root == Store(DEFAULT_STORE).root else f" --store {shlex.quote(store.root)}"


def rerun_command(store: Store, stage: str, run_id: str) -> str:
    which = "" if run_id == runs.find_run(store).id else f" --run {run_id}"
    return f"thenwhat rerun {stage}{which}{store_option(store)}"


def command_to_go_on(store: Store, run: RunRecord) -> str | None:
    unfinished = run.first_unfinished() or (run.stages[-1] if run.error else None)
    if unfinished is None or run.is_live():
        return None
    return f"{rerun_command(store, unfinished.stage, run.id)} --onward"


def stage_row(entry: StageRecord, manifest: Manifest | None) -> dict[str, Any]:
    made = manifest.model_dump(include={"counts", "drops", "seconds", "commit"}) if manifest else {}
    return {**entry.model_dump(exclude={"result", "inherited", "afresh"}), **made}
