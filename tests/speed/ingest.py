"""Ingest on one worker and on two, beside an earlier release: `make speed WHAT=ingest`.

It reads the novels, or with `--layout` generated stories: in a file each, or all in one file.
Each time covers listing, hashing, starting workers, reading and deduplicating, into a new store.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from storage.artifacts import ArtifactKey
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest.sources import list_corpus
from tasks.ingest.stage import hash_files, read_corpus
from tasks.runtime.cluster import Cluster
from tests.speed import novels
from tests.speed.support.processes import in_process

_BASELINE_COMMIT = "5c22529"
_BASELINE = """
import json, sys, tempfile, time
from storage.artifacts import Recipe
from storage.pool import Pool
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest import read_corpus
from tasks.sources import list_corpus

with tempfile.TemporaryDirectory() as root:
    store, started, cpu_started = Store(root), time.monotonic(), time.process_time()
    files = {file.digest(store): file for file in list_corpus(sys.argv[1:], store).sources}
    output = read_corpus(Pool(store, Recipe("ingest", 0)), files, IngestConfig(), lambda _: None)
    seconds, cpu_seconds = time.monotonic() - started, time.process_time() - cpu_started
print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds, **output.counts}))
"""
_ONE_FILE = {
    "jsonl": ("all.jsonl", "", lambda story: json.dumps({"text": story}) + "\n"),
    "csv": ("all.csv", "text\n", lambda story: f'"{story}"\n'),
    "text": ("all.txt", "", lambda story: f"{story}\n\n"),
}


def write_stories(folder, layout, count):
    stories = (f"Ann found {n} eggs. Ann sold the eggs. Ann went home." for n in range(count))
    if layout == "files":
        for number, story in enumerate(stories):
            (folder / f"{number}.txt").write_text(story)
        return
    name, header, line = _ONE_FILE[layout]
    with (folder / name).open("w") as file:
        file.write(header)
        file.writelines(map(line, stories))


def measure(corpus, workers):
    """CPU time and peak memory are the driver's alone."""
    with tempfile.TemporaryDirectory() as root:
        store, started, cpu_started = Store(root), time.monotonic(), time.process_time()
        by_digest = hash_files(list_corpus(corpus, store).sources, store)
        cache, cluster = ShardCache(store, ArtifactKey("ingest", 0)), Cluster(store, workers, None)
        output = read_corpus(cache, by_digest, IngestConfig(), lambda _: None, cluster)
        return {
            "seconds": time.monotonic() - started,
            "cpu_seconds": time.process_time() - cpu_started,
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "digest": output.content_digest(),
            **output.counts,
        }


def measure_baseline(corpus):
    with tempfile.TemporaryDirectory() as checkout:
        export = ["git", "archive", _BASELINE_COMMIT, "storage", "tasks", "thenwhat", "training"]
        archive = subprocess.check_output(export, cwd=Path(__file__).parents[2])
        subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
        command = [sys.executable, "-c", _BASELINE, *corpus]
        return json.loads(subprocess.check_output(command, cwd=checkout))


def compare(corpus):
    baseline = measure_baseline(corpus)
    single, double = (in_process(measure, corpus, workers) for workers in (1, 2))
    assert single["digest"] == double["digest"], "the number of workers changed the result"
    return {
        "baseline": baseline,
        "one_worker": single,
        "two_workers": double,
        "one_worker_over_baseline": baseline["cpu_seconds"] / single["cpu_seconds"],
        "two_workers_over_one": single["seconds"] / double["seconds"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", choices=["files", *_ONE_FILE])
    parser.add_argument("--count", type=int, help="of books or stories")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.layout:
            write_stories(Path(folder), arguments.layout, arguments.count or 200_000)
            corpus = [folder]
        else:
            corpus = [str(path.resolve()) for path in novels.books(arguments.count or 316)]
        print(json.dumps(compare(corpus)))
