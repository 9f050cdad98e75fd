import pytest

from flows import planning, preflight
from flows.report import page
from flows.report.export import export
from storage import names, schemas
from storage.records import Output
from storage.runs import RunRecord
from tasks.config import ReportConfig, RetryConfig
from tasks.evaluate import cells
from tasks.evaluate.stage import evaluate
from tasks.evaluate.timelines import TIMELINE_SYSTEMS
from tasks.prepare import prepare
from tasks.report.stage import scores_in_context
from tasks.runtime.run import Run
from tests.flows.report.versions import make
from tests.helpers import SAMPLE
from tests.thenwhat.benchmarks.timeset_files import write_article


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    write_article(folder / "timeset" / "brat" / "dev")
    for path in ("caters/a.txt", "caters/a.ann", "matres/platinum.txt", "matres/a.tml"):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).touch()
    return folder


def test_a_default_run_keeps_timeset_out_of_training_and_scores_no_timeline(store, data):
    choices = planning.Choices(store.root, data=data)
    inputs = preflight.check(planning.from_corpus([str(SAMPLE)], choices, ["prepare", "evaluate"]))
    assert list(inputs.benchmarks) == ["caters", "timelines/timeset_dev"]
    assert inputs.external == []


def test_timelines_are_scored_reported_and_exported_with_no_trained_model(
    store, data, tmp_path, monkeypatch
):
    monkeypatch.setattr(cells, "retrying", lambda function, *_: function)  # so without Prefect
    settings = ["evaluate.benchmarks=timelines/timeset_dev"]
    request = planning.evaluation(planning.Choices(store.root, data=data, settings=settings))
    config, inputs = request.config, preflight.check(request)
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=request.stages, commit=None)
    run = Run(store, record, None, RetryConfig())

    unscored = config.evaluate.unscored_sources()
    prepared = prepare.__wrapped__(run, inputs.benchmarks, unscored, config.extract)
    evaluation = evaluate.__wrapped__(run, {}, inputs.external, prepared, None, config.evaluate)
    scores = scores_in_context(store, evaluation, {}, None, ReportConfig())

    [story] = store.read_rows(prepared.files["stories"])
    assert "Police closed the road" in story["text"]
    accuracy = {s["system"]: s["value"] for s in scores if s["metric"] == "pairwise_accuracy"}
    assert accuracy.keys() == {"text-order", *TIMELINE_SYSTEMS}
    assert accuracy["text-order"] == accuracy["timeline-no-evidence"] == 0

    output = Output(files={"scores": store.write_rows(scores, schemas.SCORES)})
    report = make(store, "report", output, {"evaluation": evaluation})
    version = names.record_version(store, "r", report.reference(), evaluation.reference(), {})
    assert "Timelines, development sets" in page(store, version)
    export(store, version, tmp_path / "results")
    assert "TimeSET dev" in (tmp_path / "results" / "tables.md").read_text()
    assert b"flooded" not in (tmp_path / "results/predictions/timelines.parquet").read_bytes()
