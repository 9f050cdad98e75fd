import json
import pickle
import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from storage.artifacts import ArtifactKey
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest import parallel
from tasks.ingest.sources import list_corpus
from tasks.ingest.stage import hash_files, read_corpus
from tasks.runtime.actors import Crash
from tasks.runtime.cluster import Cluster
from tasks.runtime.processes import process_pool
from tests.corpus_files import ready_chain

# Few, so that many are duplicates. The last three are dropped, in part or whole.
STORIES = [f"Ann counted to {number}. Ann stopped." for number in range(12)]
STORIES += ['"Go," said Bo. Al left. Al ran.', "Bo slept.", ""]
FILES = st.tuples(
    st.sampled_from(["jsonl", "txt", "pkl"]), st.lists(st.sampled_from(STORIES), max_size=30)
)


def file_content(suffix, stories):
    if suffix == "pkl":
        days = [["Al woke", f"Al said {story}"] for story in stories]
        return pickle.dumps([ready_chain(day, [1, 0]) for day in days])
    lines = [json.dumps({"text": story}) for story in stories] if suffix == "jsonl" else stories
    return "\n\n".join(lines).encode()


def write_corpus(folder, files):
    folder.mkdir()
    for number, (suffix, stories) in enumerate(files):
        (folder / f"{number}.{suffix}").write_bytes(file_content(suffix, stories))
    return str(folder)


def ingested(store, corpus, workers=None, address=None):
    by_digest = hash_files(list_corpus([corpus], store).sources, store)
    cache, progress = ShardCache(store, ArtifactKey("ingest", 1)), []
    cluster = Cluster(store, workers, address)
    output = read_corpus(
        cache, by_digest, IngestConfig(shard_sentences=6), progress.append, cluster
    )
    assert progress == sorted(progress) and progress[-1] == len(by_digest)
    return output


@pytest.fixture(scope="module")
def pool():
    with process_pool(3) as pool:
        yield pool


@pytest.fixture
def pool_sizes(monkeypatch, pool):
    """The size of each pool that is asked for, on eight cores and with any corpus counted as large.

    The processes are real, but are started only once.
    """
    sizes = []

    def shared_pool(count):
        sizes.append(count)
        return nullcontext(pool)

    monkeypatch.setattr(parallel, "process_pool", shared_pool)
    monkeypatch.setattr(parallel, "_MIN_BYTES_PER_WORKER", 1)
    monkeypatch.setattr(parallel, "_BATCH_ITEMS", 4)
    monkeypatch.setattr(parallel, "max_processes", lambda: 8)
    return sizes


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus", [("jsonl", STORIES[n : n + 3]) for n in range(6)])


def test_any_number_of_workers_gives_an_identical_artifact(pool_sizes):
    @settings(max_examples=12)
    @given(st.lists(FILES, min_size=1, max_size=6), st.integers(2, 8))
    @example([("jsonl", STORIES * 2), ("pkl", STORIES[:2] * 2), ("txt", STORIES)], 2)
    def check(files, workers):
        with tempfile.TemporaryDirectory() as folder:
            corpus = write_corpus(Path(folder, "corpus"), files)
            single, many = (ingested(Store(f"{folder}/{n}"), corpus, n) for n in (1, workers))
        assert many.serialise() == single.serialise()

    check()
    assert len(set(pool_sizes)) > 2


def test_workers_are_as_many_as_asked_for_up_to_the_cores(tmp_path, corpus, pool_sizes):
    for workers in (1, 2, 100, None):
        ingested(Store(str(tmp_path / str(workers))), corpus, workers)
    assert pool_sizes == [2, 8, 8]


def test_a_small_corpus_starts_no_process(store, corpus, monkeypatch):
    monkeypatch.delattr(parallel, "process_pool")
    monkeypatch.delattr(parallel, "run_all")
    assert ingested(store, corpus, workers=2, address="auto").counts["sources"] == 8


def test_a_cached_corpus_starts_no_process(store, corpus, pool_sizes):
    assert ingested(store, corpus) == ingested(store, corpus)
    assert pool_sizes == [8]


def test_a_local_corpus_is_read_here_though_there_is_a_cluster(
    store, corpus, pool_sizes, monkeypatch
):
    monkeypatch.delattr(parallel, "run_all")
    assert ingested(store, corpus, address="auto").counts["sources"] == 8
    assert pool_sizes == [8]


@pytest.mark.parametrize("failure", [Crash("killed"), PermissionError("denied")])
def test_what_a_cluster_fails_to_read_is_read_here(
    store, tmp_path, corpus, pool_sizes, monkeypatch, failure
):
    def run_one_then_fail(cluster, jobs, sizing):
        yield 0, jobs[0]()
        if isinstance(failure, Exception):
            raise failure
        yield from ((index, failure) for index in range(1, len(jobs)))

    monkeypatch.setattr(parallel, "run_all", run_one_then_fail)
    monkeypatch.setattr(parallel, "is_remote", lambda location: True)
    expected = ingested(Store(str(tmp_path / "single")), corpus, workers=1)
    assert ingested(store, corpus, address="auto") == expected


@pytest.mark.slow
def test_workers_read_an_s3_corpus_into_an_s3_store(store, corpus, s3, s3_url, monkeypatch):
    monkeypatch.setattr(parallel, "_MIN_BYTES_PER_WORKER", 1)
    for path in Path(corpus).iterdir():
        s3.pipe_file(f"{s3_url}/corpus/{path.name}", path.read_bytes())
    expected = ingested(store, corpus, workers=1)
    assert ingested(Store(f"{s3_url}/store"), f"{s3_url}/corpus", workers=2) == expected

    monkeypatch.delattr(parallel, "process_pool")
    with Cluster(store, None, None) as embedded:
        embedded.start()  # and then taken for the user's
        on_ray = ingested(Store(f"{s3_url}/other"), f"{s3_url}/corpus", 2, address="auto")
    assert on_ray == expected
