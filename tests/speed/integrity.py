"""What checking digests adds to reading a table and loading a model: `make speed WHAT=integrity`.

Each line has the least CPU time of several runs with the check and without it, and their ratio.
The files are in the page cache, so a real disk or S3 makes the check's share smaller.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import thenwhat
from storage import identity, schemas, views
from storage.folders import local_folder, write_folder
from storage.store import Store
from thenwhat.models import BUNDLED

_RUNS = 7
_SHARDS, _ROWS_PER_SHARD = 20, 20_000
_QUERY = "SELECT count(DISTINCT text) FROM documents"


def packaged_sentences() -> list[str]:
    files = sorted(Path(thenwhat.__file__).with_name("data").glob("*/*.jsonl"))
    stories = (json.loads(line) for file in files for line in file.read_text("utf-8").splitlines())
    return [sentence for story in stories for sentence in story.get("text", "").split(". ")]


def write_shards(store):
    sentences = packaged_sentences()
    rows = (
        {"doc_id": str(i), "source_id": str(i // 100), "text": sentences[i % len(sentences)]}
        for i in range(_SHARDS * _ROWS_PER_SHARD)
    )
    return store.write_rows(rows, schemas.DOCUMENTS, per_file=_ROWS_PER_SHARD)


def compare(what, files, unchecked, checked):
    seconds = {unchecked: [], checked: []}
    for _ in range(_RUNS):
        for action, times in seconds.items():
            started = time.process_time()
            action()
            times.append(time.process_time() - started)
    without, with_check = min(seconds[unchecked]), min(seconds[checked])
    result = {
        "what": what,
        "mb": round(sum(file.size for file in files) / 1e6, 1),
        "unchecked_ms": round(1000 * without),
        "checked_ms": round(1000 * with_check),
        "ratio": round(with_check / without, 2),
    }
    print(json.dumps(result))


def compare_tables(store):
    shards = write_shards(store)
    paths = [store.path(shard.path) for shard in shards]
    compare(
        "read a table",
        shards,
        lambda: [pq.ParquetFile(pa.BufferReader(Path(path).read_bytes())).read() for path in paths],
        lambda: [store.read_table(shard) for shard in shards],
    )

    def query_files():
        with duckdb.connect(config={"threads": views.THREADS}) as connection:
            connection.read_parquet(paths).create_view("documents")
            connection.sql(_QUERY).fetchall()

    def query_store():
        with views.connect(store) as connection:
            views.add_view(connection, "documents", shards, schemas.DOCUMENTS)
            connection.sql(_QUERY).fetchall()

    compare("query a table", shards, query_files, query_store)


def compare_models(store):
    files = write_folder(store, lambda folder: shutil.copytree(BUNDLED, folder, dirs_exist_ok=True))

    def load_from_store():
        identity._digest_of_version.cache_clear()  # as in a new process
        thenwhat.load(local_folder(store, files))

    compare("load a model", files, thenwhat.load, load_from_store)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        (store := Store(root)).initialise()
        compare_tables(store)
        compare_models(store)
