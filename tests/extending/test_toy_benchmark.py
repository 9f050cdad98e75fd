import pytest

from flows import planning, preflight
from flows.report import page
from storage import names, schemas
from storage.records import Output
from storage.runs import RunRecord
from tasks.config import ReportConfig, RetryConfig
from tasks.evaluate import cells
from tasks.evaluate.stage import evaluate
from tasks.prepare import prepare
from tasks.report.stage import scores_in_context
from tasks.runtime.run import Run
from tests.extending import toy_benchmark
from tests.flows.report.versions import make
from tests.helpers import SAMPLE
from thenwhat.benchmarks import BENCHMARKS, register


@pytest.fixture
def registered():
    yield register(toy_benchmark.SPEC)
    del BENCHMARKS[toy_benchmark.SPEC.name]


def test_a_registered_benchmark_is_prepared_scored_and_tabulated(
    registered, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(cells, "retrying", lambda function, *_: function)  # so without Prefect
    toy_benchmark.write_data(tmp_path / "data")
    choices = planning.Choices(
        store.root, data=tmp_path / "data", settings=["evaluate.benchmarks=[routines]"]
    )
    request = planning.from_corpus([str(SAMPLE)], choices, ["prepare"])
    config = request.config
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=request.stages, commit=None)
    run = Run(store, record, None, RetryConfig())
    places, unscored = preflight.check(request).benchmarks, config.evaluate.unscored_sources()

    prepared = prepare.__wrapped__(run, places, unscored, config.extract)
    evaluation = evaluate.__wrapped__(run, {}, [], prepared, None, config.evaluate)
    scores = scores_in_context(store, evaluation, {}, None, ReportConfig())

    assert prepared.rows("stories") == 4
    assert {
        (score["system"], score["metric"], score["n"], score["chance"]) for score in scores
    } == {
        ("random", "first_step", 4, 33.33),
        ("unchanged-input", "first_step", 4, 33.33),
    }
    output = Output(files={"scores": store.write_rows(scores, schemas.SCORES)})
    report = make(store, "report", output, {"evaluation": evaluation})
    version = names.record_version(store, "r", report.reference(), evaluation.reference(), {})
    html = page(store, version)
    assert "The first step of a routine" in html
    assert ">12.5<" in html


def test_a_name_is_registered_once(registered):
    with pytest.raises(ValueError, match="already a benchmark named routines"):
        register(registered)
