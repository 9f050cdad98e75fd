"""Log a run's loss, learning rate, throughput and validation to TensorBoard, in the store."""

import time
import uuid
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.summary import scalar

from storage.leases import logging_errors
from storage.store import Store

_SECONDS_BETWEEN_UPLOADS = 60


class TensorBoardLogger:
    """Writes a new event file at each start, which voids the steps since the last checkpoint."""

    def __init__(self, store: Store, folder: str, first_step: int) -> None:
        self._store, self._folder = store, folder
        local, suffix = store.local_path(folder), f".{uuid.uuid4().hex[:8]}"
        local.mkdir(parents=True, exist_ok=True)
        self._writer = EventsWriter(str(local / "events"), suffix)
        self._file: Path = next(local.glob(f"*{suffix}"))
        self._uploaded = time.monotonic()
        self._write(first_step, session_log=SessionLog(status=SessionLog.START))

    def log(self, step: int, scalars: dict[str, float]) -> None:
        for name, value in scalars.items():
            self._write(step, summary=scalar(name, value))
        self._writer.flush()
        if time.monotonic() - self._uploaded > _SECONDS_BETWEEN_UPLOADS:
            self.upload()

    def upload(self) -> None:
        self._uploaded = time.monotonic()
        if self._store.is_remote:
            with logging_errors():
                self._store.write(f"{self._folder}/{self._file.name}", self._file.read_bytes())

    def close(self) -> None:
        self._writer.close()
        self.upload()

    def _write(self, step: int, **content: object) -> None:
        self._writer.write_event(Event(wall_time=time.time(), step=step, **content))
