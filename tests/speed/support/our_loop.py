"""Time our loop on given examples, and count the arithmetic in it that is of use."""

import random
import tempfile
import time
from pathlib import Path

import torch

from storage.store import Store
from tests.helpers import build_objective, hyperparameters
from training import state
from training.data import InMemory
from training.loop import train

MODEL = "temporalbart-indexed"


def objective_for(config):
    return build_objective(hyperparameters(MODEL, **dict(config)), Path(config.base))


def in_memory(examples):
    return InMemory(examples, [example["words"] for example in examples])


def history_of(objective, data, config, store, work):
    train(lambda: objective, data, config, state.RunPaths(store, work, f"tensorboard/{work}"))
    return list(store.read_rows(state.finished(store, work).files["history"]))


class _AfterWarmUp:
    def __init__(self, examples, steps):
        self._examples, self._steps = examples, steps

    def batches(self, size, seed, first_step):
        yield from (random.Random(step).sample(self._examples, size) for step in range(self._steps))
        yield from in_memory(self._examples).batches(size, seed, first_step)


def seconds(config, examples, warm_up):
    """Of one pass over the examples, tokenising included."""
    config = config.model_copy(update={"steps": warm_up + len(examples) // config.batch_size})
    with tempfile.TemporaryDirectory() as scratch:
        data = _AfterWarmUp(examples, warm_up)
        history = history_of(objective_for(config), data, config, Store(scratch), "timed")
    return sum(step["seconds"] for step in history[warm_up:])


def tokens_and_flops(config, examples):
    """In the weight matrices, forward and backward, with no padding."""
    objective = objective_for(config)
    sizes = objective.model.bart.config
    square, wide = sizes.d_model**2, 2 * sizes.d_model * sizes.encoder_ffn_dim
    per_source = sizes.encoder_layers * (4 * square + wide) + sizes.decoder_layers * 2 * square
    per_target = sizes.decoder_layers * (6 * square + wide) + sizes.d_model * sizes.vocab_size
    encoded = [objective.encode(example) for example in examples]
    source = sum(len(source) for source, _, _ in encoded)
    target = sum(len(target) - 1 for _, target, _ in encoded)
    return source + target, 6 * (source * per_source + target * per_target)


def matrix_rate(size, repeats, **kind):
    """FLOP/s of large square products, after as many to warm up."""
    matrix = torch.randn(size, size, **kind)
    product = torch.empty_like(matrix)
    for _ in range(2):
        started = time.perf_counter()
        for _ in range(repeats):
            torch.mm(matrix, matrix, out=product)
        product[0, 0].item()  # waits for a GPU
    return repeats * 2 * size**3 / (time.perf_counter() - started)
