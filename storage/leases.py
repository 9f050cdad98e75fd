"""Leases, so that two runs do not do one piece of work, and the heartbeats that keep them alive."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Self

import psutil
from pydantic import BaseModel

from storage.records import Record
from storage.store import Store

_HEARTBEAT_SECONDS = 10
_HEARTBEAT_TIMEOUT = 6 * _HEARTBEAT_SECONDS
_POLL_SECONDS = 2
# The leases that this process released. If an outage lost that write, it must not wait for itself.
_released: set[str] = set()


class Heartbeat(BaseModel):
    """How a process tells whether another, on any machine, is still running."""

    host: str
    process: int
    time: float

    @classmethod
    def now(cls) -> Self:
        return cls(host=socket.gethostname(), process=psutil.Process().pid, time=time.time())

    def is_alive(self) -> bool:
        if time.time() - self.time > _HEARTBEAT_TIMEOUT:
            return False
        if self.host != socket.gethostname():
            return True
        try:
            return psutil.Process(self.process).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


class Lease(Record):
    pulse: Heartbeat | None  # None once it is released

    def is_held(self) -> bool:
        return self.pulse is not None and self.pulse.is_alive()


@contextmanager
def hold(store: Store, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for a lease, and hold it during the block.

    Each holder creates the next numbered record, since creating is all that S3 does atomically.
    """
    while True:
        path = _path(name, wait_for(store, name, on_wait) + 1)
        if store.create(path, Lease(pulse=Heartbeat.now())):
            break
    try:
        with periodically(lambda: store.replace(path, Lease(pulse=Heartbeat.now()))):
            yield
    finally:
        _released.add(store.path(path))
        with logging_errors():
            store.replace(path, Lease(pulse=None))


def wait_for(store: Store, name: str, on_wait: Callable[[], None]) -> int:
    """Wait until nobody holds a lease, and return its last holder's number."""
    waited = False
    while True:
        last = max(store.numbers_in(f"leases/{name}"), default=0)
        path = _path(name, last)
        lease = store.try_read(path, Lease)
        if lease is None or not lease.is_held():
            return last
        if lease.pulse and lease.pulse.process == os.getpid() and store.path(path) in _released:
            return last
        if not waited:
            on_wait()
        waited = True
        time.sleep(_POLL_SECONDS)


@contextmanager
def periodically(
    action: Callable[[], object], seconds: float = _HEARTBEAT_SECONDS
) -> Iterator[None]:
    """Call `action` from a thread at this interval during the block, even after it fails."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            with logging_errors():
                action()

    thread = threading.Thread(target=copy_context().run, args=[repeat], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(timeout=2)


@contextmanager
def logging_errors() -> Iterator[None]:
    """Log an error and continue: bookkeeping must neither stop the work nor hide why it failed."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Bookkeeping failed: %r", error)


def _path(name: str, number: int) -> str:
    return f"leases/{name}/{number}.json"
