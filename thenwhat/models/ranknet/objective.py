"""Train our ranker, and distil its student, to give the log-odds of each pair's order."""

import random
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit

from thenwhat.devices import trains_on_gpu
from thenwhat.errors import InputError
from thenwhat.examples import Example, shown_input, undeleted
from thenwhat.models import write_card
from thenwhat.models.metr import RankerSpec
from thenwhat.models.metr.model import EncodedBatch
from thenwhat.models.metr.objective import RankerObjective
from thenwhat.models.ranknet import student
from thenwhat.models.ranknet.model import RankNet, load
from thenwhat.models.ranknet.scores import ScoreBasedRanker, Scores
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.cpu_bf16 import Bf16Linears
from thenwhat.nn.objective import Batch, Weights
from thenwhat.types import Event, OrderingInput

_MAX_CACHED_CHAINS = 500_000  # of about a kilobyte each
_MIN_CALIBRATION_PAIRS = 50
_SCALE_BOUNDS = (0.05, 4.0)
_ARTICLE = re.compile(r" (an?|the|my|his|her|our|their)(?= )")
_DROP_ARTICLES_P = 0.3


class RankNetObjective(RankerObjective):
    _both_directions = True

    def collate(self, examples: Sequence[Example]) -> Batch:
        # A deleted event stays out, so that short inputs are learnt too.
        examples = [e if len(e["shown"]) > 1 else e | {"shown": undeleted(e)} for e in examples]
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
        """Temperature scaling, so that a confidence in two neighbours is how often it is right."""
        ranker = self.for_inference(weights)
        chains = [
            scores
            for examples in validation
            for scores in _try_scores(ranker, [_in_true_order(example) for example in examples])
            if scores is not None
        ]
        scaled_head = weights[student.HEAD_WEIGHT] * calibration_scale(chains)
        return weights | {student.HEAD_WEIGHT: scaled_head}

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
        self._teacher_scores: dict[tuple[str, ...], Scores | None] = {}

    def export(self, weights: Weights, folder: Path) -> None:
        arrays = {name: tensor.detach().float().cpu().numpy() for name, tensor in weights.items()}
        student.save(folder, arrays, self.model.config(), self._tokenizer)
        write_card(folder, self._spec.name)

    def _augment(self, example: Example) -> OrderingInput:
        return super()._augment(example | {"context": "", "marks": ()})

    def _labels(self, examples: Sequence[Example]) -> list[NDArray[np.float64]]:
        """The true labels, mixed with the teacher's soft ones."""
        cache = self._teacher_scores
        if len(cache) > _MAX_CACHED_CHAINS:
            cache.clear()
        keys = [tuple(event["text"] for event in example["events"]) for example in examples]
        uncached = {key: e for key, e in zip(keys, examples, strict=True) if key not in cache}
        inputs = [OrderingInput(_in_true_order(example).events) for example in uncached.values()]
        with self._teacher_precision:
            cache.update(zip(uncached, _try_scores(self._teacher, inputs), strict=True))
        labels = super()._labels(examples)
        for label, key in zip(labels, keys, strict=True):
            if (scores := cache[key]) is not None:
                label += self._teacher_weight * (expit(scores[:, None] - scores) - label)
        return labels


def calibration_scale(chains: Sequence[Scores]) -> float:
    """Fit an inverse temperature to scores that are in their true order, or 1 if too few."""
    signed_margins = []
    for scores in chains:
        order = np.argsort(-scores, kind="stable")
        signed_margins += (-np.diff(scores[order]) * np.sign(np.diff(order))).tolist()
    if len(margins := np.array(signed_margins)) < _MIN_CALIBRATION_PAIRS:
        return 1.0
    fit = minimize_scalar(lambda s: np.logaddexp(0, -s * margins).mean(), bounds=_SCALE_BOUNDS)
    return float(fit.x)


def as_steps(events: Sequence[Event], rng: random.Random) -> list[Event]:
    """Reword events as people type steps: "She poured the tea" as "pour the tea" or "pour tea"."""
    steps = [_as_step(event) for event in events]
    if rng.random() < _DROP_ARTICLES_P:
        steps = [Event(step.predicate, _ARTICLE.sub("", step.text)) for step in steps]
    return steps


def _as_step(event: Event) -> Event:
    text, verb = event.text.lower(), event.predicate.lower()
    if not (verb and (match := re.search(rf"(?<!\w){re.escape(verb)}(?!\w)", text))):
        return Event(verb, text)
    rest = text[match.end() :]
    # With nothing after its verb, an event keeps its subject, as in "the kettle boil".
    subject = "" if rest else text[: match.start()]
    return Event(_lemma(verb), subject + _lemma(verb) + rest)


@lru_cache(maxsize=65536)
def _lemma(verb: str) -> str:
    import lemminflect  # only now, since it imports spaCy where that is installed

    return next(iter(lemminflect.getAllLemmas(verb, "VERB").get("VERB", ())), verb)


def _in_true_order(example: Example) -> OrderingInput:
    return shown_input(example | {"shown": range(len(example["events"]))})


def _try_scores(
    ranker: ScoreBasedRanker, inputs: Sequence[OrderingInput]
) -> Sequence[Scores | None]:
    """Each input's scores, or None if it is too long for the model."""
    with suppress(InputError):
        return ranker.event_scores(inputs)
    if len(inputs) == 1:
        return [None]
    return [scores for item in inputs for scores in _try_scores(ranker, [item])]
