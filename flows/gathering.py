"""Models that were trained one at a time, taken from their runs to be evaluated together."""

from collections.abc import Sequence

from storage import runs
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from thenwhat.errors import InputError


def trained_beside(store: Store, parent: RunRecord, models: Sequence[str]) -> list[StageRecord]:
    """The newest model of each name that learnt from the same examples as the parent's."""
    found = {entry.system: entry for entry in parent.entries("train")}
    for run in runs.newest_first(store):
        if found.keys() >= {*models}:
            break
        if _examples(run) == _examples(parent):
            for entry in run.entries("train"):
                if entry.result and not entry.inherited:
                    found.setdefault(entry.system, entry.model_copy(update={"taken_from": run.id}))
    if missing := next((name for name in models if name not in found), None):
        raise InputError(
            f"No {missing} was trained on the same examples as the newest model: "
            f"`thenwhat train --set models={missing}` first."
        )
    return [found[name] for name in models]


def check_trains_its_own(run: RunRecord) -> None:
    """Its config says how the newest of its models was trained, and not the others."""
    if taken := next((entry for entry in run.entries("train") if entry.taken_from), None):
        raise InputError(
            f"The run {run.id} only evaluated {taken.system}: "
            f"to redo what made that, use --run {taken.taken_from}."
        )


def _examples(run: RunRecord) -> list[str]:
    return [entry.result.digest for entry in run.entries("sample") if entry.result]
