"""Call a function in new processes, which inherit no heap and no process group."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor


def in_processes(function, calls):
    with ProcessPoolExecutor(len(calls), multiprocessing.get_context("spawn")) as processes:
        return list(processes.map(function, *zip(*calls, strict=True)))


def in_process(function, *arguments):
    return in_processes(function, [arguments])[0]


def stream_with_timeout(seconds, target, *arguments):
    """What a new process sends to its last argument, as it comes, and then why it stopped early."""
    context = multiprocessing.get_context("spawn")
    results, sender = context.Pipe(duplex=False)
    process = context.Process(target=target, args=[*arguments, sender])
    deadline = time.monotonic() + seconds
    process.start()
    sender.close()
    try:
        while results.poll(max(0, deadline - time.monotonic())):
            yield results.recv()
        yield {"error": f"stopped after {seconds} s"}
    except EOFError:
        process.join(max(0, deadline - time.monotonic()))
        if process.exitcode:
            yield {"error": f"exit code {process.exitcode}"}
    finally:
        process.kill()
