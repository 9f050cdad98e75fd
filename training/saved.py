"""What a training run has saved in its folder of the store. This loads without torch."""

import shutil

from storage.records import Output
from storage.store import Store
from training.history import Step

_PREFIX, _FINISHED = "step-", "finished.json"


class Checkpoint(Output):
    history: list[Step]


def checkpoint_names(store: Store, work: str) -> list[str]:
    """Oldest first."""
    return [name for name in store.names_in(work) if name.startswith(_PREFIX)]


def newest_whole(store: Store, work: str) -> Checkpoint | None:
    """Damaged ones go, so that they do not count among those that are kept."""
    for name in reversed(checkpoint_names(store, work)):
        found = store.read_if_whole(f"{work}/{name}.json", Checkpoint)
        if found and not any(map(store.flaw_of, found.every_file())):
            return found
        store.remove([f"{work}/{name}.json"])
    return None


def prune(store: Store, work: str, keep: int) -> None:
    """Remove the checkpoints before the last few, whole or half written."""
    oldest_kept = f"{work}/{checkpoint_names(store, work)[-keep:][0]}"
    files = store.files_under(work)
    store.remove(sorted(path for path in files if f"{work}/{_PREFIX}" <= path < oldest_kept))


def clear(store: Store, work: str) -> None:
    """Remove all but the record of the finished model."""
    store.remove(sorted(store.files_under(work).keys() - {f"{work}/{_FINISHED}"}))
    for emptied in store.local_path(work).glob(f"{_PREFIX}*/"):
        shutil.rmtree(emptied, ignore_errors=True)


def finish(store: Store, work: str, output: Output) -> None:
    store.replace(f"{work}/{_FINISHED}", output)


def finished(store: Store, work: str) -> Output | None:
    output = store.read_if_whole(f"{work}/{_FINISHED}", Output)
    return output if output and store.holds(output) else None
