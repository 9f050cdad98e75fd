"""Train our ranker, and distil its student, to give the log-odds of each pair's order."""

import random
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from thenwhat.devices import trains_on_gpu
from thenwhat.errors import InputError
from thenwhat.examples import Example, shown_input, with_a_pair_shown
from thenwhat.models import write_card
from thenwhat.models.augmentation import as_steps
from thenwhat.models.calibration import in_true_order, try_log_odds, validation_scale
from thenwhat.models.metr import RankerSpec
from thenwhat.models.metr.model import EncodedBatch
from thenwhat.models.metr.objective import RankerObjective
from thenwhat.models.pairwise import LogOdds
from thenwhat.models.ranknet import student
from thenwhat.models.ranknet.model import RankNet, load
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.cpu_bf16 import Bf16Linears
from thenwhat.nn.objective import Batch, Weights, as_arrays
from thenwhat.nn.serialization import save_config, save_int8_weights
from thenwhat.types import OrderingInput

_MAX_CACHED_CHAINS = 500_000  # of about a kilobyte each


class RankNetObjective(RankerObjective):
    _both_directions = True

    def collate(self, examples: Sequence[Example]) -> Batch:
        # A deleted event stays out, so that short inputs are learnt too.
        examples = [with_a_pair_shown(example) for example in examples]
        batch = EncodedBatch.of([self._encode(self._augment(example)) for example in examples])
        size = batch.event_mask.shape[1]
        targets = np.zeros((len(examples), size, size), np.float32)
        for target, example, probs in zip(targets, examples, self._labels(examples), strict=True):
            shown = example["shown"]
            target[: len(shown), : len(shown)] = probs[np.ix_(shown, shown)]
        return Batch({"batch": batch, "targets": torch.from_numpy(targets)}, len(examples))

    def for_inference(self, weights: Weights) -> RankNet:
        return RankNet(self._network(weights), self._tokenizer, self._both_directions)

    def calibrate(self, weights: Weights, validation: Iterable[Sequence[Example]]) -> Weights:
        scale = validation_scale(self.for_inference(weights), validation)
        return weights | {student.HEAD_WEIGHT: weights[student.HEAD_WEIGHT] * scale}

    def _augment(self, example: Example) -> OrderingInput:
        """The example's input, at times reworded as bare steps."""
        item = shown_input(example)
        rng = random.Random(repr([event.text for event in item.events]))
        if item.context or rng.random() >= self._options.bare_share:
            return item
        return OrderingInput(as_steps(item.events, rng))

    def _labels(self, examples: Sequence[Example]) -> list[NDArray[np.float64]]:
        """For each chain in its true order, `[i, j]` is the probability that i is before j."""
        return [1 - np.tri(len(example["events"])) for example in examples]


class StudentObjective(RankNetObjective):
    """Distillation, with no context. The teacher reads each chain once, whole and unaugmented."""

    _both_directions = False

    def __init__(
        self, spec: RankerSpec, base: Path, hparams: Hyperparameters, teacher: Path
    ) -> None:
        super().__init__(spec, base, hparams)
        if self.model.encoder.config.hidden_act != "gelu":
            raise InputError("student.base must be a BERT whose activation is GELU.")
        with torch.device(torch.cuda.current_device() if trains_on_gpu() else "cpu"):
            self._teacher = load(teacher, both_directions=False)
        self._teacher_weight = hparams.options.teacher_weight
        self._teacher_precision: AbstractContextManager[Any] = (
            Bf16Linears() if hparams.train.precision == "bf16" else nullcontext()
        )
        self._teacher_log_odds: dict[tuple[str, ...], LogOdds | None] = {}

    def export(self, weights: Weights, folder: Path) -> None:
        save_config(folder, self.model.config(), self._tokenizer, pretty=False)
        save_int8_weights(folder, as_arrays(weights))
        write_card(folder, self._spec.name)

    def _augment(self, example: Example) -> OrderingInput:
        return super()._augment(example | {"context": "", "marks": ()})

    def _labels(self, examples: Sequence[Example]) -> list[NDArray[np.float64]]:
        """The true labels, mixed with the teacher's soft ones."""
        cache = self._teacher_log_odds
        if len(cache) > _MAX_CACHED_CHAINS:
            cache.clear()
        keys = [tuple(event["text"] for event in example["events"]) for example in examples]
        uncached = {key: e for key, e in zip(keys, examples, strict=True) if key not in cache}
        inputs = [OrderingInput(in_true_order(example).events) for example in uncached.values()]
        with self._teacher_precision:
            cache.update(zip(uncached, try_log_odds(self._teacher, inputs), strict=True))
        labels = super()._labels(examples)
        for label, key in zip(labels, keys, strict=True):
            if (log_odds := cache[key]) is not None:
                label += self._teacher_weight * (expit(log_odds) - label)
        return labels
