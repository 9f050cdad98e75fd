"""How one process tells whether another, on any machine, is still at work."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Self

import psutil
from pydantic import BaseModel

BEAT_SECONDS = 10
_SILENCE_OF_THE_DEAD = 6 * BEAT_SECONDS


class Pulse(BaseModel):
    host: str
    process: int
    time: float

    @classmethod
    def now(cls) -> Self:
        return cls(host=socket.gethostname(), process=psutil.Process().pid, time=time.time())

    def is_alive(self) -> bool:
        if time.time() - self.time > _SILENCE_OF_THE_DEAD:
            return False
        if self.host != socket.gethostname():
            return True
        try:
            return psutil.Process(self.process).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


@contextmanager
def repeating(action: Callable[[], object], seconds: float = BEAT_SECONDS) -> Iterator[None]:
    """Do `action` now and then in a thread. It is tried again if the store is away."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            with tolerating_faults():
                action()

    thread = threading.Thread(target=copy_context().run, args=[repeat], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(timeout=2)


@contextmanager
def tolerating_faults() -> Iterator[None]:
    """For bookkeeping, whose failure must neither stop the work nor hide why the work failed."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Bookkeeping failed: %r", error)
