"""Run AllenNLP itself in a child process, with requests and responses as lines of JSON."""

import json
import signal
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from thenwhat.errors import ThenwhatError, TransientError
from thenwhat.srl.allennlp import environment
from thenwhat.srl.allennlp.archive import Archive
from thenwhat.srl.allennlp.labeller import Predicate
from thenwhat.srl.allennlp.network import POSITION_IDS, load_weights
from thenwhat.srl.frames import Words

SERVER = Path(__file__).with_name("server.py")


class AllenNLPProcess:
    """A client of `server.py`, which it starts on first use, and again after a crash."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._child: _Child | None = None
        self._lock = threading.Lock()

    def verbs(self, sentences: Sequence[Words]) -> list[list[int]]:
        return self._request("verbs", sentences)

    def tags(self, batch: Sequence[Predicate]) -> list[list[str]]:
        return self._request("tags", batch)

    def _request(self, method: str, argument: object) -> Any:
        with self._lock:
            self._child = self._child or _start(self._archive)
            try:
                return self._child.request(method, argument)
            except BaseException:
                # After an interrupt, its response would be taken for that of the next request.
                self._child.stop()
                self._child = None
                raise


class _Child:
    def __init__(self) -> None:
        command = environment.command(SERVER)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment.variables(torch.get_num_threads()),
            start_new_session=True,  # so that Ctrl-C reaches only the parent
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log)

    def request(self, method: str, argument: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{json.dumps([method, argument])}\n".encode())
            self._process.stdin.flush()
        response = self._process.stdout.readline()
        if not response.endswith(b"\n"):
            raise self._exit_error()
        return json.loads(response)

    def _exit_error(self) -> ThenwhatError:
        if (code := self._process.wait()) < 0:
            hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
            return TransientError(f"AllenNLP's process was ended by signal {-code}{hint}.")
        self._log.seek(0)
        output = self._log.read().decode(errors="replace").strip().splitlines() or [f"exit {code}"]
        return ThenwhatError(f"AllenNLP, in {environment.folder()}, failed ({output[-1].strip()}).")


def _stop(process: subprocess.Popen[bytes], log: Any) -> None:
    process.kill()
    with suppress(BrokenPipeError), log, process:
        pass  # leaving closes the pipes and waits


def _start(archive: Archive) -> _Child:
    weights = load_weights(archive)
    child = _Child()
    with tempfile.TemporaryDirectory(prefix="thenwhat-allennlp-") as folder:
        _write_archive(archive, weights, Path(folder))
        child.request("load", folder)
    return child


def _write_archive(archive: Archive, weights: dict[str, torch.Tensor], folder: Path) -> None:
    """Write the archive afresh: AllenNLP's torch unpickles anything, so it gets our pickle."""
    positions = torch.arange(archive.bert_config.max_position_embeddings)[None]
    torch.save(weights | {POSITION_IDS: positions}, folder / "weights.th")
    files, config = archive.files(), archive.config(folder)
    bert = Path(config["dataset_reader"]["bert_model_name"])
    for path, content in {
        folder / "config.json": json.dumps(config).encode(),
        folder / "vocabulary" / "labels.txt": files["labels.txt"],
        folder / "vocabulary" / "non_padded_namespaces.txt": b"*labels\n",
        bert / "config.json": archive.bert_config.model_dump_json().encode(),
        bert / "vocab.txt": files["vocab.txt"],
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
