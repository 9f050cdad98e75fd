"""How a training run fails, in words that say what to change."""

import faulthandler
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from thenwhat.errors import ThenwhatError, is_out_of_memory

LESS_MEMORY = (
    "lower train.micro_batch_size, set train.checkpoint_activations=true, or with several workers "
    "or a GPU raise train.zero_stage or set train.offload_optimizer=true. None of these changes "
    "the model, so training goes on from its last checkpoint."
)


def diverged(what: str) -> ThenwhatError:
    return ThenwhatError(
        f"{what}: lower the learning rate, train.learning_rate, or raise train.warmup_steps. "
        "On a GPU, try also train.precision=fp32. The last good checkpoint stays."
    )


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise ThenwhatError(f"Training ran out of memory: {LESS_MEMORY}") from error
        raise


@contextmanager
def exiting_if_hung(seconds: float) -> Iterator[Callable[[], None]]:
    """faulthandler's timer needs no interpreter lock, and logs where the rank was stuck."""

    def restart_timer() -> None:
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__ or sys.stderr)

    restart_timer()
    try:
        yield restart_timer
    finally:
        faulthandler.cancel_dump_traceback_later()
