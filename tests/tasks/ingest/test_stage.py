import json
import os
import pickle

import pytest

from flows.config import RunConfig
from storage.artifacts import ArtifactKey
from storage.shard_cache import ShardCache
from tasks.config import IngestConfig
from tasks.ingest import shards
from tasks.ingest.sources import list_corpus
from tasks.ingest.stage import hash_files, read_corpus
from tests.corpus_files import ready_chain
from thenwhat.errors import TransientError

COUNTING = [f"Ann counted to {number}. Ann stopped." for number in range(400)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def write_lines(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def ingested(store, folder, shard_sentences=20, on_progress=lambda done: None):
    """Its output, and a function that gives a table's rows with the names of their files."""
    by_digest = hash_files(list_corpus([str(folder)], store).sources, store)
    config = IngestConfig(shard_sentences=shard_sentences)
    cache = ShardCache(store, ArtifactKey("ingest", 1, config.identity()))
    output = read_corpus(cache, by_digest, config, on_progress)
    names = {digest: source.location.rpartition("/")[2] for digest, source in by_digest.items()}

    def rows(table):
        table_rows = store.read_rows(output.files[table])
        return [row | {"file": names.get(row.get("file"))} for row in table_rows]

    return output, rows


def new_shards(before, after):
    return len(set(after.files["documents"]) - set(before.files["documents"]))


def test_one_new_story_changes_few_shards(store, folder):
    write_lines(folder / "a.jsonl", COUNTING)
    before, _ = ingested(store, folder)
    write_lines(folder / "a.jsonl", ["Bo woke. Bo left.", *COUNTING])
    after, _ = ingested(store, folder)
    assert len(before.files["documents"]) > 30
    assert 1 <= new_shards(before, after) <= 3
    assert after.rows("documents") == 401


def test_what_is_left_out_is_counted_and_listed(store, folder):
    write_lines(folder / "a.jsonl", ["Bo woke. Bo left.", "Bo woke.\nBo  left.", "Bo slept.", None])
    (folder / "b.txt").symlink_to(folder / "gone")
    (folder / "c.csv").write_text("id,text\n")
    output, rows = ingested(store, folder)
    reasons = ("duplicate document", "lone sentence", "bad record", "unreadable file", "empty file")
    assert output.drops == dict.fromkeys(reasons, 1)
    assert sorted(tuple(row.values()) for row in rows("problems")) == [
        ("a.jsonl", "line 4", "bad record", 'line 4 has no text in "text"'),
        ("b.txt", None, "unreadable file", "it is a broken link, or not a regular file"),
        ("c.csv", None, "empty file", "it holds no text"),
    ]


def test_a_copy_in_another_file_is_read_once_and_returns_when_the_first_goes(store, folder):
    write_lines(folder / "all.jsonl", COUNTING)
    before, _ = ingested(store, folder)
    (folder / "some.csv").write_text("\n".join(["text", *COUNTING[::10], "Bo woke. Bo left."]))
    both, rows = ingested(store, folder)
    assert (both.counts["sources"], both.drops) == (401, {"duplicate document": 40})
    assert len({row["doc_id"] for row in rows("documents")}) == both.rows("documents") == 401
    assert new_shards(before, both) == 1
    assert [row["file"] for row in rows("origins")].count("some.csv") == 1
    (folder / "all.jsonl").unlink()
    assert ingested(store, folder)[0].rows("documents") == 41


def test_many_small_files_share_shards_and_a_new_one_changes_few(store, folder, monkeypatch):
    monkeypatch.setattr(shards, "_MAX_GROUP_BYTES", 2000)
    for number, text in enumerate(COUNTING):
        (folder / f"{number}.txt").write_text(text)
    before, rows = ingested(store, folder, 2000)
    assert 5 < len(before.files["documents"]) < 20
    files = {row["source_id"]: row["file"] for row in rows("origins")}
    assert {files[row["source_id"]]: row["text"] for row in rows("documents")} == {
        f"{number}.txt": text for number, text in enumerate(COUNTING)
    }
    (folder / "new.txt").write_text("Bo woke. Bo left.")
    assert 1 <= new_shards(before, ingested(store, folder, 2000)[0]) <= 2


def test_the_shuffles_of_a_pickled_chain_are_one_ready_chain(store, folder):
    day = ["Al woke", "Al ate", "Al left"]
    records = [ready_chain(day, order, _id="a_#0_neg") for order in ([2, 0, 1], [0, 1, 2])]
    records += [ready_chain(day[1:], [1, 0], _id="a_#1_neg")]
    (folder / "train.pkl").write_bytes(pickle.dumps(records))
    output, rows = ingested(store, folder)
    chains = rows("ready_chains")
    assert [[event["text"] for event in chain["events"]] for chain in chains] == [day, day[1:]]
    assert len({chain["source_id"] for chain in chains}) == 1
    assert [row["doc_id"] for row in rows("ready_documents")] == [row["doc_id"] for row in chains]
    assert (output.files["documents"], output.drops) == ([], {"duplicate ready chain": 1})


@pytest.fixture
def files_read(monkeypatch):
    names, read_documents = [], shards.read_documents

    def record(path, config):
        names.append(path.name)
        return read_documents(path, config)

    monkeypatch.setattr(shards, "read_documents", record)
    return names


def test_each_file_is_read_once_whichever_of_its_documents_are_duplicates(
    store, folder, files_read
):
    write_lines(folder / "a.jsonl", COUNTING[:50] * 2)
    write_lines(folder / "b.jsonl", COUNTING[40:60])
    assert ingested(store, folder)[0].drops == {"duplicate document": 60}
    write_lines(folder / "c.jsonl", COUNTING)
    assert ingested(store, folder)[0].drops == {"duplicate document": 120}
    assert sorted(files_read) == ["a.jsonl", "b.jsonl", "c.jsonl"]


def test_a_file_with_duplicates_is_not_read_again_once_its_unused_shards_are_gone(
    store, folder, files_read
):
    write_lines(folder / "a.jsonl", COUNTING[:50] * 2)
    before, _ = ingested(store, folder)
    unused = store.files_under("data").keys() - {file.path for file in before.all_files()}
    store.remove(unused)
    assert unused and ingested(store, folder)[0] == before
    assert files_read == ["a.jsonl"]


def test_a_duplicate_adds_nothing_to_the_counts_or_other_drops(store, folder):
    book = 'ONE\n\nAl woke. Al ate.\n\n"Go," said Bo.\n\nAl left.\n'
    (folder / "a.txt").write_text(book)
    alone, _ = ingested(store, folder)
    (folder / "b.txt").write_text(book.replace("\n", "\r\n"))
    both, _ = ingested(store, folder)
    assert len(alone.drops) == 3 and both.drops == alone.drops | {"duplicate document": 1}
    assert (both.counts, both.files["documents"]) == (alone.counts, alone.files["documents"])


def test_an_interrupted_ingest_resumes_after_the_files_that_it_finished(store, folder, files_read):
    for number in range(4):
        write_lines(folder / f"{number}.jsonl", COUNTING[number::4])

    def interrupt(done):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingested(store, folder, on_progress=interrupt)
    assert len(files_read) == 2
    assert ingested(store, folder)[0].rows("documents") == 400
    assert len(files_read) == 4


@pytest.mark.parametrize("hidden_by", ["keeping the time", "undoing it"])
def test_a_file_that_changes_while_it_is_read_is_not_cached(store, folder, monkeypatch, hidden_by):
    (path := folder / "a.txt").write_text("Al woke. Al ate.")
    os.utime(path, ns=(0, 0))
    read_documents = shards.read_documents

    def read_while_changing(*arguments):
        path.write_text("Bo woke. Bo ate.")
        yield from read_documents(*arguments)
        if hidden_by == "undoing it":
            path.write_text("Al woke. Al ate.")
        else:
            os.utime(path, ns=(0, 0))

    with monkeypatch.context() as patch:
        patch.setattr(shards, "read_documents", read_while_changing)
        with pytest.raises(TransientError, match=r"a\.txt changed while it was being read"):
            ingested(store, folder)
    path.write_text("Al woke. Al ate.")
    assert [row["text"] for row in ingested(store, folder)[1]("documents")] == ["Al woke. Al ate."]


def test_a_config_recorded_without_the_reading_keys_loads():
    recorded = {"ingest": {"cut": "books", "shard_sentences": 2000}}
    assert RunConfig.model_validate(recorded) == RunConfig()
