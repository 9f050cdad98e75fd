"""Leases, so that two runs do not do one piece of work. A dead holder's lease expires."""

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

# MERGED How one process tells whether another, on any machine, is still at work.
BEAT_SECONDS = 10
_SILENCE_OF_THE_DEAD = 6 * BEAT_SECONDS


class Heartbeat(BaseModel):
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
def periodically(action: Callable[[], object], seconds: float = BEAT_SECONDS) -> Iterator[None]:
    """Do `action` now and then in a thread. It is tried again if the store is away."""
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
    """For bookkeeping, whose failure must neither stop the work nor hide why the work failed."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Bookkeeping failed: %r", error)


_SECONDS_BETWEEN_TRIES = 2
# By this process, which must not wait for itself if the store was away to hear of it.
_given_back: set[str] = set()


class Lease(Record):
    pulse: Heartbeat | None  # None once it is given back

    def is_held(self) -> bool:
        return self.pulse is not None and self.pulse.is_alive()


@contextmanager
def hold(store: Store, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Each holder creates the next number, since creating is all that S3 can do atomically."""
    while True:
        path = _path(name, wait_for(store, name, on_wait) + 1)
        if store.create(path, Lease(pulse=Heartbeat.now())):
            break
    try:
        with periodically(lambda: store.replace(path, Lease(pulse=Heartbeat.now()))):
            yield
    finally:
        _given_back.add(store.path(path))
        with logging_errors():
            store.replace(path, Lease(pulse=None))


def wait_for(store: Store, name: str, on_wait: Callable[[], None]) -> int:
    """Wait until nobody holds a lease, and return its last holder's number."""
    waited = False
    while True:
        last = max(store.numbers_in(f"leases/{name}"), default=0)
        lease = store.try_read(path := _path(name, last), Lease)
        own = lease and lease.pulse and lease.pulse.process == os.getpid()
        if not (lease and lease.is_held()) or (own and store.path(path) in _given_back):
            return last
        if not waited:
            on_wait()
        waited = True
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _path(name: str, number: int) -> str:
    return f"leases/{name}/{number}.json"
