from unittest import mock

import pytest

from storage.artifacts import ArtifactKey
from storage.records import Output
from storage.runs import RunRecord, StageRecord
from tasks.config import RetryConfig
from tasks.runtime.run import Run
from thenwhat.errors import Paused


def test_a_paused_rerun_resumes_with_just_the_models_that_it_has_not_rebuilt(store):
    stages = [StageRecord(stage="train", system=system) for system in "abc"]
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=stages, commit=None)

    def attempts(forced=None, pauses_at=None):
        run, built = Run(store, record, None, RetryConfig()), []
        run.forced_stage = forced

        def build():
            if system == pauses_at:
                raise Paused
            return Output()

        for system in "abc":
            with run.attempting("train", system):
                built.append(
                    run.materialise(ArtifactKey("train", 1, {"model": system}), build).attempt
                )
        return built

    assert attempts() == [1, 1, 1]
    with pytest.raises(Paused):
        attempts(forced="train", pauses_at="b")
    assert [entry.state for entry in stages] == ["built", "paused", "pending"]
    assert attempts() == attempts() == [2, 2, 2]


def test_the_first_build_is_announced_once_and_reuse_never(store):
    stages = [StageRecord(stage="train")]
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=stages, commit=None)

    def announcements(*models):
        run, callback = Run(store, record, None, RetryConfig()), mock.Mock()
        run.before_first_build = callback
        for model in models:
            run.materialise(ArtifactKey("train", 1, {"model": model}), Output)
        return callback.call_count

    assert [announcements(*models) for models in ("ab", "ab", "ac")] == [1, 0, 1]
