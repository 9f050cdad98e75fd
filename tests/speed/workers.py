"""The extract stage on one worker and on two, beside the bare tagger: `make speed WHAT=workers`.

Each worker has one thread. The stage's time includes starting Ray and loading the tagger.
"""

import json
import os
import subprocess
import tempfile
import time

import torch

from tests.helpers import COMMAND, json_lines
from tests.speed import novels
from thenwhat.srl import BACKENDS
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.tagger.model import Tagger

_BOOKS = 32


def bare_seconds(books):
    torch.set_num_threads(1)
    tagger = Tagger(BACKENDS["tagger"].folder, "cpu")
    started = time.monotonic()
    for passages in books:
        extract_events(tagger, passages)
    return time.monotonic() - started


def stage_and_command_seconds(paths, workers):
    with tempfile.TemporaryDirectory() as store:
        command = [COMMAND, "extract", *paths, "--store", store, "--workers", str(workers)]
        started = time.monotonic()
        output = subprocess.check_output(
            [*command, "--json"], env=os.environ | {"OMP_NUM_THREADS": "1"}, text=True
        )
        total = time.monotonic() - started
        [stage] = (line for line in json_lines(output) if line.get("stage") == "extract")
        return stage["seconds"], total


if __name__ == "__main__":
    paths = novels.books(_BOOKS)
    books = [novels.narration(path) for path in paths]
    bare = bare_seconds(books)
    (single, single_total), (double, double_total) = (
        stage_and_command_seconds(paths, n) for n in (1, 2)
    )
    result = {
        "sentences": sum(len(passage.sentences) for book in books for passage in book),
        "bare_seconds": bare,
        "stage_seconds": [single, double],
        "command_seconds": [single_total, double_total],
        "overhead": single / bare - 1,
        "two_workers_over_one": single / double,
    }
    print(json.dumps(result))
