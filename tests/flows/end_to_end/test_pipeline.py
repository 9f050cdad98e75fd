"""What a whole run leaves in the store, and what the other commands read from it."""

import pytest

from tests.flows.commands import (
    INDEXED,
    MODELS,
    forked,
    json_of,
    manifest_of,
    query,
    states,
    store_in,
)
from tests.flows.report.versions import exported_predictions
from tests.helpers import json_lines
from tests.training.boards import board_scalars


def test_every_stage_is_built(folder, reference):
    stages = [
        "ingest",
        "extract",
        "chain",
        "prepare",
        "sample",
        "train",
        "train",
        "evaluate",
        "report",
    ]
    assert states(reference) == [(stage, "built") for stage in stages]
    assert forked(folder, "status", "--json").stdout == reference.stdout


def test_scores_follow_from_the_kept_predictions(folder, reference):
    rows = query(
        folder,
        """SELECT system, benchmark, value, n, setting, count(*) AS count,
                  100 * avg(pairwise_accuracy) AS mean
           FROM scores JOIN predictions USING (system, benchmark)
           WHERE subset = 'all' AND metric = 'pairwise_accuracy' GROUP BY ALL""",
    )
    assert {row["system"] for row in rows} == {"random", "unchanged-input", *MODELS}
    assert len(rows) == 8
    for row in rows:
        assert (row["value"], row["n"]) == (pytest.approx(row["mean"], abs=0.01), row["count"])
        # The corpus held a CaTeRS story, so not even that score is zero-shot.
        assert (row["setting"] == "in-domain") == (row["system"] in MODELS)
    sample = json_lines(reference.stdout)[4]
    assert sample["counts"]["passages removed as evaluation stories"] == 1


def test_the_report_and_tensorboard_have_the_training_curves(folder, reference):
    steps = json_of(folder, "report", "--training")
    selected, store = [step for step in steps if step["system"] == INDEXED], store_in(folder)
    validations = {step["step"]: step["validation"] for step in selected if step["validation"]}
    [kept] = (step["step"] for step in selected if step["kept"])
    assert (len(steps), list(validations)) == (40, [10, 20])
    assert validations[kept] == max(validations.values())
    shown = board_scalars(store, f"tensorboard/{INDEXED}/{manifest_of(store, 'train').artifact}")
    for name in ("loss", "rate", "examples_per_second"):
        assert shown[name] == pytest.approx({step["step"]: step[name] for step in selected})


def test_a_corpus_without_a_chain_fails_clearly(copy):
    (copy / "loose.txt").write_text("Rain fell. A dog barked. Somebody laughed.")
    done = forked(copy, "extract", "loose.txt", "--preset=paper", code=2)
    assert done.stderr.splitlines()[-1].startswith("The corpus yields no chain")
    assert "Trying again" not in done.stderr
    assert "yields no chain" in forked(copy, "status").stdout


@pytest.mark.parametrize("model", ["best", "v1"])
def test_order_finds_a_model_by_name(folder, reference, model):
    done = forked(folder, "order", "Al ate [bold]", "Al woke", "--model", model)
    assert sorted(line[3:] for line in done.stdout.splitlines()) == ["Al ate [bold]", "Al woke"]


def test_export_merges_and_publishes_no_text(folder, reference, tmp_path):
    other = '{"system": "x", "benchmark": "caters", "setting": "zero-shot", "subset": "all", '
    (tmp_path / "scores.jsonl").write_text(other + '"metric": "m", "format": 1}\n')
    for _ in range(2):
        selected = json_of(folder, "report", "--export", tmp_path)
    assert len(json_lines((tmp_path / "scores.jsonl").read_text())) == len(selected) + 1
    rows = exported_predictions(tmp_path)["caters", "temporalbart", None, "in-domain"]
    assert [sorted(row) for row in rows] == [["doc_id", "example_id", "gold", "predicted"]] * 4


def test_passages_name_their_files(folder, reference):
    files = query(folder, "SELECT file FROM documents WHERE text LIKE 'Marta reached%'")
    assert files == [{"file": str(folder / "books" / "the-ferry.txt")}]


def test_a_bad_query_is_bad_input(folder, reference):
    done = forked(folder, "sql", "SELECT colour FROM events", code=2)
    assert done.stderr.count("\n") == 1
    assert "colour" in done.stderr
