"""What a corpus that changes costs, and the versions that it leaves."""

import json

from storage import names
from tests.flows.commands import (
    INDEXED,
    forked,
    json_of,
    manifest_of,
    query,
    shard_times,
    states,
    store_in,
)


def test_new_and_removed_books(copy, command):
    store, books = store_in(copy), copy / "books"
    nightly = [*command, "--json", "--workers=1", "--set=retrain.start=last"]

    def corpus_of(version):
        lineage = json_of(copy, "report", version, "--lineage")
        return sorted(row["file"].rpartition("/")[2] for row in lineage if "file" in row)

    # Too few new chains to train for. The same text saved another way is nothing new.
    before, first_model = shard_times(store), manifest_of(store, "train")
    (books / "new.txt").write_text("Vera lit the lamp. Vera read a map.")
    (books / "same.txt").write_text("Vera lit the\r\nlamp. Vera read a map.", "utf-16")
    done = forked(copy, *nightly, "--set=retrain.min_change=0.5")
    assert states(done)[4:6] == [("sample", "reused"), ("train", "reused")]
    new = [path for path, _ in shard_times(store).items() - before.items()]
    assert sum(path.startswith("pool/extract/") for path in new) == 1
    assert query(copy, "SELECT length FROM chains WHERE events[1].text LIKE 'Vera%'") == [
        {"length": 2}
    ]

    # Enough of them: the last model is trained on, once.
    forked(copy, *nightly, "--set=retrain.min_change=0.001")
    continued = manifest_of(store, "train")
    assert continued.revisions["continued"] == first_model.digest
    assert "new.txt" in corpus_of("latest")
    again = forked(copy, *nightly)
    assert ({state for _, state in states(again)}, again.used_ray) == ({"reused"}, False)

    # However few its chains, a removed book leaves, and so does what was learnt from it.
    for name in ("new.txt", "same.txt"):
        (books / name).unlink()
    forked(copy, *nightly, "--set=retrain.min_change=0.5")
    assert manifest_of(store, "train").digest == first_model.digest
    assert corpus_of("latest") == ["stories.jsonl", "the-ferry.txt"]


def test_evaluate_makes_a_version_that_compares_with_the_last(copy):
    path = copy / "data" / "caters" / "batch.ann"
    path.write_text(path.read_text().rpartition("R3")[0])
    done = forked(copy, "evaluate", "--data=data", "--workers=1")
    assert "Version v2" in done.stdout
    scores = query(copy, f"SELECT benchmark, unchecked FROM scores WHERE system = '{INDEXED}'")
    assert {json.dumps(list(row.values())) for row in scores} == {
        '["caters", true]',
        '["insertion", true]',
        '["infilling", true]',
        '["held-out", false]',
    }
    compared = json_of(copy, "report", "v1", "v2")
    assert {(row["benchmark"], row["difference"]) for row in compared} == {
        ("caters", None),
        ("insertion", None),
        ("infilling", None),
        ("held-out", 0),
    }

    forked(copy, "gc", "--keep-versions=1", "--min-age=0")
    assert [version.name for version in names.versions(store_in(copy))] == ["v2"]
    forked(copy, "verify")
