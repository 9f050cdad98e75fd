"""Call a function in new processes, which inherit no heap and no process group."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor


def side_by_side(function, calls):
    with ProcessPoolExecutor(len(calls), multiprocessing.get_context("spawn")) as processes:
        return [*processes.map(function, *zip(*calls, strict=True))]


def alone(function, *arguments):
    return side_by_side(function, [arguments])[0]


def within(seconds, target, *arguments):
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
