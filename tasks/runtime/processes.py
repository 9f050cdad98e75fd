"""Run jobs in worker processes on this machine, which start in a fraction of Ray's time.

`multiprocessing` would either fork a process that has threads, or run the user's script again.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

import psutil

from tasks.runtime.orphans import WORKDIR, watched_folder
from thenwhat.environment import usable_cpus
from thenwhat.errors import TransientError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_BYTES_PER_PROCESS = 2**30
_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


class WorkerLostError(TransientError):
    """A worker process ended without answering."""


def max_processes() -> int:
    """How many worker processes the cores and the memory allow, in a container too."""
    memory = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # with no limit, the file holds "max"
        memory = min(memory, int(_MEMORY_LIMIT.read_text()))
    return max(1, min(usable_cpus(), memory // _BYTES_PER_PROCESS))


@contextlib.contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """An executor whose processes and temporary files end with the block, or with this process."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(watched_folder())
        workers = [stack.enter_context(_Worker(folder)) for _ in range(count)]
        pool = _Pool(workers)
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.kill()
            pool.shutdown()


class _Worker(subprocess.Popen[bytes]):
    """A process that takes pickled jobs on its standard input, and answers on its output."""

    def __init__(self, folder: Path) -> None:
        variables = {
            "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
            "TMPDIR": str(folder),
            "OMP_NUM_THREADS": "1",
        }
        super().__init__(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder / WORKDIR,
            env=os.environ | variables,
            start_new_session=True,  # Ctrl-C is for the driver to handle
        )

    def run(self, job: Callable[[], _Result]) -> _Result:
        assert self.stdin and self.stdout
        result: _Result
        try:
            self.stdin.write(pickle.dumps(job))
            self.stdin.flush()
            result, error = pickle.load(self.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise WorkerLostError(
                "A worker process crashed or was killed: if memory ran out, lower --workers."
            ) from None
        if error:
            raise error
        return result

    def __exit__(self, *exception: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # from flushing a job to a dead process
            super().__exit__(*exception)
        self.wait()


class _Pool(ThreadPoolExecutor):
    """Each thread hands its job to an idle worker, and waits for the answer."""

    def __init__(self, workers: list[_Worker]) -> None:
        super().__init__(len(workers))
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def submit(
        self,
        function: Callable[_Parameters, _Result],
        /,
        *args: _Parameters.args,
        **kwargs: _Parameters.kwargs,
    ) -> Future[_Result]:
        return super().submit(self._run, partial(function, *args, **kwargs))

    def _run(self, job: Callable[[], _Result]) -> _Result:
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)


def _serve() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # what a job prints must not be taken for its answer
    with contextlib.suppress(EOFError, BrokenPipeError), open(answers, "wb") as output:
        while True:
            output.write(pickle.dumps(_outcome(pickle.load(sys.stdin.buffer))))
            output.flush()


def _outcome(job: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        return job(), None
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return None, error


if __name__ == "__main__":
    _serve()
