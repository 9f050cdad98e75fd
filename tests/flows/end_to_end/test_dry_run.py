"""What `--dry-run` predicts, on the store of a real run."""

import pytest

from tests.flows.commands import INDEXED, MODELS, json_of, manifest_of, store_in

TRAINING = [f"train {model}" for model in MODELS]


@pytest.fixture
def plan(copy, command):
    def dry_run(*arguments, command=command):
        both = f"--set=models={','.join(MODELS)}"
        before = store_in(copy).files_under("")
        [planned] = json_of(copy, *command, both, *arguments, "--dry-run")
        assert store_in(copy).files_under("") == before
        planned["builds"] = [
            " ".join(filter(None, [stage["stage"], stage["system"]]))
            for stage in planned["stages"]
            if stage["action"] == "build"
        ]
        return planned

    return dry_run


def test_the_same_command_reuses_everything_and_knows_what_was_not_scored(plan, copy):
    planned, evaluation = plan(), manifest_of(store_in(copy), "evaluate")
    assert (len(planned["stages"]), planned["builds"], planned["downloads"]) == (9, [], [])
    assert planned["not_run"].items() <= evaluation.details["not_run"].items()
    assert "mctaco" in planned["not_run"]
    assert set(planned["to_score"]) == evaluation.details["examples"].keys()


@pytest.mark.parametrize(
    ("setting", "builds"),
    [
        ("train.micro_batch_size=2", []),
        ("evaluate.beams=2", ["evaluate", "report"]),
        ("train.seed=1", [*TRAINING, "evaluate", "report"]),
        ("chain.max_events=3", ["chain", "sample", *TRAINING, "evaluate", "report"]),
    ],
)
def test_a_setting_rebuilds_from_the_stage_that_reads_it(plan, setting, builds):
    assert plan(f"--set={setting}")["builds"] == builds


def test_a_new_file_rebuilds_all_but_the_benchmarks(plan, copy):
    (copy / "books" / "new.txt").write_text("Al woke. Al left.")
    stages = plan()["stages"]
    assert [stage["stage"] for stage in stages if stage["action"] == "reuse"] == ["prepare"]
    assert [stage["waits_for"] for stage in stages[:3]] == [None, "ingest", "extract"]


def test_a_model_with_a_missing_file_is_not_promised(plan, copy):
    store = store_in(copy)
    store.remove([manifest_of(store, "train").files["model"][0].path])
    builds = plan(command=["train"])["builds"]
    assert builds == [f"train {INDEXED}"]
