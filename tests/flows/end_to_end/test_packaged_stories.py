"""The default preset through the pipeline, with a tiny model and a few of the packaged stories."""

import shutil

import pytest

from tests.flows.commands import (
    forked,
    manifest_of,
    query,
    rows,
    store_in,
)
from tests.helpers import ROOT


def test_they_are_trained_on_and_are_no_part_of_the_corpus(copy, tiny_bart, monkeypatch):
    # A copy of the package that has only the first stories, since tagging all takes minutes.
    package = copy / "site" / "thenwhat"
    shutil.copytree(ROOT / "thenwhat", package, ignore=shutil.ignore_patterns("large"))
    for file in package.glob("data/*/*.jsonl"):
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:3]))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    settings = [f"--set=train.base={tiny_bart}", "--set=train.steps=2", "--set=sample.chains=500"]
    done = forked(copy, "train", "--preset=cpu", "--workers=1", *settings)
    said = [line.split(":")[0] for line in done.stderr.splitlines() if line[:1] != " "]
    assert said[1].startswith("Training mixes in") and said[2].startswith("prepare")
    assert said[4] == "The corpus is too small to learn from"

    store = store_in(copy)
    texts = {event["text"] for row in rows(store, "sample", "train") for event in row["events"]}
    assert {"crack the eggs", "He shut off the water"} <= texts
    assert not query(copy, "FROM documents WHERE text LIKE '%packet of washers%'")
    details = manifest_of(store, "train").details
    assert 0 < details["shares"]["packaged"] == pytest.approx(1 - details["shares"]["corpus"])
    assert "from the packaged stories" in details["budget"]
