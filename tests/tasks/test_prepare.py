from flows import planning, preflight
from storage.runs import RunRecord
from tasks.config import RetryConfig
from tasks.prepare import prepare
from tasks.runtime.run import Run
from tests.helpers import SAMPLE
from tests.rankers import story_of, write_article, write_story_cloze


def test_every_benchmark_under_data_is_kept_out_though_the_run_scores_none(store, tmp_path):
    write_story_cloze(tmp_path / "storycloze", ["Al"], ["Di"])
    write_article(tmp_path / "esl", 5, "Al *lit it .\nIt *burnt .", [])
    choices = planning.Choices(store.root, data=tmp_path)
    request = planning.from_corpus([str(SAMPLE)], choices, ["prepare"])
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=request.stages, commit=None)
    prepared = prepare.__wrapped__(
        Run(store, record, None, RetryConfig()),
        preflight.check(request).benchmarks,
        request.config.evaluate.unscored_sources(),
        request.config.extract,
    )
    texts = {story["text"] for story in store.read_rows(prepared.files["stories"])}
    assert texts == {" ".join(story_of("Di")), "Al lit it. It burnt."}
    assert list(prepared.files) == ["stories"]
