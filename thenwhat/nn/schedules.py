"""Learning rate schedules, built from a config. Each maps a step, from 0, to a learning rate."""

import math
from collections.abc import Callable

from thenwhat.nn.train_config import LoopConfig

Schedule = Callable[[int], float]


def linear_schedule(config: LoopConfig) -> Schedule:
    """Warm up, then decay linearly to zero at the last step, or at `decay_steps` if later."""
    end = max(config.decay_steps or 0, config.steps)

    def decay(step: int) -> float:
        return config.learning_rate * (end - step) / (end - config.warmup_steps)

    return _with_warmup(config, decay)


def cosine_schedule(config: LoopConfig, cycles: int) -> Schedule:
    """Warm up, then decay along a cosine, with a hard restart for each further cycle."""
    length = config.steps - config.warmup_steps

    def decay(step: int) -> float:
        progress = cycles * (step - config.warmup_steps) % length / length
        return config.learning_rate * (1 + math.cos(math.pi * progress)) / 2

    return _with_warmup(config, decay)


def _with_warmup(config: LoopConfig, decay: Schedule) -> Schedule:
    def schedule(step: int) -> float:
        if step < config.warmup_steps:
            return config.learning_rate * (step + 1) / config.warmup_steps
        return decay(step)

    return schedule
