"""The real AllenNLP as a child process, asked and answering in lines of JSON."""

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
from thenwhat.srl.allennlp.network import POSITIONS, checked_weights
from thenwhat.srl.frames import Words

SERVER = Path(__file__).with_name("server.py")


class RealAllenNLP:
    """The child starts at the first question, and again at the next one after a crash."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._child: _Child | None = None
        self._turn = threading.Lock()

    def verbs(self, sentences: Sequence[Words]) -> list[list[int]]:
        return self._ask("verbs", sentences)

    def tags(self, batch: Sequence[Predicate]) -> list[list[str]]:
        return self._ask("tags", batch)

    def _ask(self, question: str, about: object) -> Any:
        with self._turn:
            self._child = self._child or _start(self._archive)
            try:
                return self._child.ask(question, about)
            except BaseException:
                # After an interrupt, its answer would be taken for that of the next question.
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
            start_new_session=True,  # Ctrl-C is for us to hear
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log)

    def ask(self, question: str, about: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{json.dumps([question, about])}\n".encode())
            self._process.stdin.flush()
        answer = self._process.stdout.readline()
        if not answer.endswith(b"\n"):
            raise self._cause_of_death()
        return json.loads(answer)

    def _cause_of_death(self) -> ThenwhatError:
        if (code := self._process.wait()) < 0:
            hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
            return TransientError(f"AllenNLP's process was ended by signal {-code}{hint}.")
        self._log.seek(0)
        said = self._log.read().decode(errors="replace").strip().splitlines() or [f"exit {code}"]
        return ThenwhatError(f"AllenNLP, in {environment.folder()}, failed ({said[-1].strip()}).")


def _stop(process: subprocess.Popen[bytes], log: Any) -> None:
    process.kill()
    with suppress(BrokenPipeError), log, process:
        pass  # leaving closes the pipes and waits


def _start(archive: Archive) -> _Child:
    weights = checked_weights(archive)
    child = _Child()
    with tempfile.TemporaryDirectory(prefix="thenwhat-allennlp-") as folder:
        _lay_out(archive, weights, Path(folder))
        child.ask("load", folder)
    return child


def _lay_out(archive: Archive, weights: dict[str, torch.Tensor], folder: Path) -> None:
    """Its torch unpickles anything, so it is given only a pickle that we made."""
    positions = torch.arange(archive.shape.max_position_embeddings)[None]
    torch.save(weights | {POSITIONS: positions}, folder / "weights.th")
    files, config = archive.files(), archive.config(folder)
    bert = Path(config["dataset_reader"]["bert_model_name"])
    for path, content in {
        folder / "config.json": json.dumps(config).encode(),
        folder / "vocabulary" / "labels.txt": files["labels.txt"],
        folder / "vocabulary" / "non_padded_namespaces.txt": b"*labels\n",
        bert / "config.json": archive.shape.model_dump_json().encode(),
        bert / "vocab.txt": files["vocab.txt"],
    }.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
