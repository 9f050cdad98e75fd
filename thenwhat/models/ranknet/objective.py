"""Our ranker and its small pupil as objectives: give the odds of each pair's order."""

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
from torch import Tensor

from thenwhat.devices import trains_on_gpu
from thenwhat.errors import InputError
from thenwhat.examples import shown_input, undeleted
from thenwhat.models import mark_folder
from thenwhat.models.metr.config import RankerTraining, StudentTraining
from thenwhat.models.metr.model import Design
from thenwhat.models.metr.network import OrderSequencer, Spelt
from thenwhat.models.metr.objective import RankerObjective, pair_loss
from thenwhat.models.ranknet import model as ranknet
from thenwhat.models.ranknet import student
from thenwhat.models.ranknet.model import RankNet
from thenwhat.models.ranknet.student import ByLeads, Scores
from thenwhat.nn.cpu_bf16 import ProductsInBf16
from thenwhat.nn.objective import Batch
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event, OrderingInput

# MERGED Scale a ranker's scores, so that its confidence in two neighbours is how often they are rig
_FEWEST_PAIRS = 50
_BOUNDS = (0.05, 4.0)


def calibrating_scale(chains: Sequence[Scores]) -> float:
    """Each chain's scores are in its true order. With too few pairs to go by, the scale is 1."""
    true_leads = []
    for scores in chains:
        order = np.argsort(-scores, kind="stable")
        true_leads += (-np.diff(scores[order]) * np.sign(np.diff(order))).tolist()
    if len(leads := np.array(true_leads)) < _FEWEST_PAIRS:
        return 1.0
    fit = minimize_scalar(lambda scale: np.logaddexp(0, -scale * leads).mean(), bounds=_BOUNDS)
    return float(fit.x)


# MERGED Events as people type steps: "She poured the tea" as "pour the tea", or "pour tea".
_ARTICLE = re.compile(r" (an?|the|my|his|her|our|their)(?= )")
_SHARE_WITHOUT_ARTICLES = 0.3


def as_steps(events: Sequence[Event], chance: random.Random) -> list[Event]:
    steps = [*map(_step, events)]
    if chance.random() < _SHARE_WITHOUT_ARTICLES:
        steps = [Event(step.predicate, _ARTICLE.sub("", step.text)) for step in steps]
    return steps


def _step(event: Event) -> Event:
    """With nothing after its verb, an event keeps its subject, as in "the kettle boil"."""
    text, verb = event.text.lower(), event.predicate.lower()
    if not (verb and (found := re.search(rf"(?<!\w){re.escape(verb)}(?!\w)", text))):
        return Event(verb, text)
    rest = text[found.end() :]
    return Event(_lemma(verb), ("" if rest else text[: found.start()]) + _lemma(verb) + rest)


@lru_cache(maxsize=65536)
def _lemma(verb: str) -> str:
    import lemminflect  # only now, since it imports spaCy where that is installed

    return next(iter(lemminflect.getAllLemmas(verb, "VERB").get("VERB", ())), verb)


_Example = dict[str, Any]
_HEAD = "head.score.weight"
_MOST_REMEMBERED = 500_000  # chains, of about a kilobyte each


class RankNetObjective(RankerObjective):
    _readings = 2

    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        super().__init__(name, base, config, (Design(OrderSequencer), pair_loss))
        assert isinstance(config, RankerTraining)
        self._bare_share = config.bare_share

    def batch(self, examples: Sequence[_Example]) -> Batch:
        """A deleted event stays out, so that short inputs are learnt too."""
        examples = [e if len(e["shown"]) > 1 else e | {"shown": undeleted(e)} for e in examples]
        spelt = Spelt.of([self._fitted(self._worded(example)) for example in examples])
        most = spelt.present.shape[1]
        targets = np.zeros((len(examples), most, most), np.float32)
        for own, example, chances in zip(targets, examples, self._chances(examples), strict=True):
            shown = example["shown"]
            own[: len(shown), : len(shown)] = chances[np.ix_(shown, shown)]
        return Batch({"spelt": spelt, "truth": torch.from_numpy(targets)}, len(examples))

    def _worded(self, example: _Example) -> OrderingInput:
        scene = shown_input(example)
        chance = random.Random(repr([event.text for event in scene.events]))
        if scene.context or chance.random() >= self._bare_share:
            return scene
        return OrderingInput(as_steps(scene.events, chance))

    def _chances(self, examples: Sequence[_Example]) -> list[NDArray[np.float64]]:
        """For each chain in its true order: at `[i, j]`, that i is before j."""
        return [1 - np.tri(len(example["events"])) for example in examples]

    def _ranker(self, weights: dict[str, Tensor]) -> RankNet:
        return RankNet(self._network(weights), self._tokens, self._readings)

    def calibrated(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[_Example]]
    ) -> dict[str, Tensor]:
        ranker = self._ranker(weights)
        found = (one for part in parts for one in _scores(ranker, [*map(_whole, part)]))
        scale = calibrating_scale([scores for scores in found if scores is not None])
        return weights | {_HEAD: weights[_HEAD] * scale}


class StudentObjective(RankNetObjective):
    """It reads no context. The teacher reads each chain once, whole and as it was told."""

    _readings = 1

    def __init__(self, name: str, base: Path, config: TrainConfig, teacher: Path) -> None:
        super().__init__(name, base, config)
        assert isinstance(config, StudentTraining)
        if self.model.encoder.config.hidden_act != "gelu":
            raise InputError("student.base must be a BERT whose activation is GELU.")
        device = torch.cuda.current_device() if trains_on_gpu() else "cpu"
        with torch.device(device):
            self._teacher = ranknet.load(teacher, readings=1)
        self._weight = config.teacher_weight
        self._precision: AbstractContextManager[Any] = (
            ProductsInBf16() if config.precision == "bf16" else nullcontext()
        )
        self._taught: dict[tuple[str, ...], Scores | None] = {}

    def _worded(self, example: _Example) -> OrderingInput:
        return super()._worded(example | {"context": "", "marks": ()})

    def _chances(self, examples: Sequence[_Example]) -> list[NDArray[np.float64]]:
        if len(self._taught) > _MOST_REMEMBERED:
            self._taught.clear()
        keys = [(*(event["text"] for event in example["events"]),) for example in examples]
        new = {key: e for key, e in zip(keys, examples, strict=True) if key not in self._taught}
        with self._precision:
            found = _scores(self._teacher, [OrderingInput(_whole(e).events) for e in new.values()])
        self._taught.update(zip(new, found, strict=True))
        mixed = super()._chances(examples)
        for told, key in zip(mixed, keys, strict=True):
            if (scores := self._taught[key]) is not None:
                told += self._weight * (expit(scores[:, None] - scores) - told)
        return mixed

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        arrays = {name: one.detach().float().cpu().numpy() for name, one in weights.items()}
        student.save(folder, arrays, self.model.settings(), self._tokens)
        mark_folder(folder, self._name)


def _whole(example: _Example) -> OrderingInput:
    return shown_input(example | {"shown": range(len(example["events"]))})


def _scores(ranker: ByLeads, scenes: Sequence[OrderingInput]) -> Sequence[Scores | None]:
    """None for a chain that is too long to read."""
    with suppress(InputError):
        return ranker.scores_of(scenes)
    return [one for scene in scenes for one in _scores(ranker, [scene])] if scenes[1:] else [None]
