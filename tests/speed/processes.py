"""Call a function in new processes, which inherit no heap and no process group."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor


def side_by_side(function, calls):
    with ProcessPoolExecutor(len(calls), multiprocessing.get_context("spawn")) as processes:
        return [*processes.map(function, *zip(*calls, strict=True))]


def alone(function, *arguments):
    return side_by_side(function, [arguments])[0]
