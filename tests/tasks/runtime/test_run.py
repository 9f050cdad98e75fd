import pytest

from storage.artifacts import ArtifactKey
from storage.records import Output
from storage.runs import RunRecord, StageRecord
from tasks.config import RetryConfig
from tasks.runtime.run import Run
from thenwhat.errors import Paused


def test_a_paused_rerun_goes_on_with_just_the_models_that_it_has_not_made_anew(store):
    stages = [StageRecord(stage="train", system=system) for system in "abc"]
    record = RunRecord(id="r", corpus=[], data=None, config={}, stages=stages, commit=None)

    def attempts(afresh=None, pauses_at=None):
        run, made = Run(store, record, None, RetryConfig()), []
        run.forced_stage = afresh

        def build():
            if system == pauses_at:
                raise Paused
            return Output()

        for system in "abc":
            with run.attempting("train", system):
                made.append(
                    run.materialise(ArtifactKey("train", 1, {"model": system}), build).attempt
                )
        return made

    assert attempts() == [1, 1, 1]
    with pytest.raises(Paused):
        attempts(afresh="train", pauses_at="b")
    assert [entry.state for entry in stages] == ["built", "paused", "pending"]
    assert attempts() == attempts() == [2, 2, 2]
