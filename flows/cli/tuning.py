"""Process settings for the commands that load a model, answer and exit."""

import atexit
import gc
import os

_ALLOCATIONS_PER_COLLECTION = 100_000


def tune_for_a_short_run() -> None:
    """Call it before torch is imported."""
    # Collecting garbage while torch is imported, and again at exit, takes a fifth of the time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # On a busy machine, torch's threads would spend seconds spinning for each other.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
