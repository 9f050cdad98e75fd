"""Get a pretrained model to where the workers can read it."""

from collections.abc import Callable
from pathlib import Path

from tasks.run import Run
from training.base_model import BaseModel, share


def for_workers(run: Run, base: BaseModel) -> Callable[[], Path]:
    """How a worker gets its folder. The driver alone calls the hub."""
    with run.display.progress(f"fetch {base.name}", 0):
        if run.cluster.address:
            return share(base, run.store).fetch
        base.fetch()
    return base.fetch
