import pytest

from thenwhat.nn.schedules import cosine_schedule, linear_schedule
from thenwhat.nn.train_config import TrainConfig


def test_the_learning_rate_warms_up_and_decays():
    config = TrainConfig(steps=6, learning_rate=1, warmup_steps=2)
    assert [linear_schedule(config)(step) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert linear_schedule(config.model_copy(update={"decay_steps": 12}))(5) == pytest.approx(0.7)


def test_the_learning_rate_restarts_hard():
    schedule = cosine_schedule(TrainConfig(steps=10, warmup_steps=2, learning_rate=1), cycles=2)
    cycle = [1, (2 + 2**0.5) / 4, 0.5, (2 - 2**0.5) / 4]
    assert [*map(schedule, range(10))] == pytest.approx([0.5, 1, *cycle, *cycle])
