"""Detect a failed training run, and say what to change."""

import faulthandler
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from thenwhat.errors import ThenwhatError, TransientError, describe, is_out_of_memory

OOM_ADVICE = (
    "lower train.micro_batch_size, set train.checkpoint_activations=true, or with several workers "
    "or a GPU raise train.zero_stage or set train.offload_optimizer=true. None of these changes "
    "the model, so training resumes from its last checkpoint."
)


def diverged(symptom: str) -> ThenwhatError:
    return ThenwhatError(
        f"{symptom}: lower the learning rate, train.learning_rate, or raise train.warmup_steps. "
        "On a GPU, try also train.precision=fp32. The last good checkpoint stays."
    )


def first_cause(causes: list[Exception]) -> Exception:
    """The original error, since one rank's failure breaks the others' connections."""
    if cause := next((e for e in causes if isinstance(e, ThenwhatError | OSError)), None):
        return cause
    if any(map(is_out_of_memory, causes)):
        return TransientError(f"A training worker was killed for lack of memory: {OOM_ADVICE}")
    return worker_failed(describe(causes[0]))


def worker_failed(symptom: str) -> TransientError:
    # The kernel kills without saying why.
    return TransientError(
        f"A training worker failed, hung or was lost ({symptom}). "
        "If its node ran out of memory, lower train.micro_batch_size."
    )


@contextmanager
def explaining_oom() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise ThenwhatError(f"Training ran out of memory: {OOM_ADVICE}") from error
        raise


@contextmanager
def watchdog(seconds: float) -> Iterator[Callable[[], None]]:
    """Exit the process unless the heartbeat that this yields is called every so many seconds.

    faulthandler's timer needs no interpreter lock, and logs where the rank was stuck.
    """

    def heartbeat() -> None:
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__ or sys.stderr)

    heartbeat()
    try:
        yield heartbeat
    finally:
        faulthandler.cancel_dump_traceback_later()
