"""Train a large SRL teacher on the treebank, and distil it into the tagger over unlabelled text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModel, AutoTokenizer

from thenwhat.nn.objective import Batch, Weights
from thenwhat.srl.frames import Labelled, WordKind
from thenwhat.srl.tagger.encoder import WordTokenizer
from thenwhat.srl.tagger.objective import (
    IGNORE_INDEX,
    Inputs,
    Labels,
    SrlObjective,
    TaggerConfig,
    TaggerLoss,
    TaggerObjective,
)

_WEIGHTS_FILE = "teacher.safetensors"
# Below a half, so that the student also learns the roles of doubtful predicates.
_MIN_PREDICATE_PROBABILITY = 0.4
_GOLD_WEIGHT = 1.4  # of a gold label, against one of the teacher's


class TeacherObjective(SrlObjective):
    """Trains every weight of a BERT or a RoBERTa. Only `StudentObjective` reads what it exports."""

    def __init__(self, gold: Sequence[Labelled], config: TaggerConfig) -> None:
        # Words are encoded one by one, and RoBERTa knows a word's start by the space before it.
        pretrained = AutoTokenizer.from_pretrained(config.encoder, add_prefix_space=True)
        pretrained.backend_tokenizer.no_padding()
        tokenizer = WordTokenizer(pretrained.backend_tokenizer, pretrained.unk_token)
        encoder = AutoModel.from_pretrained(
            config.encoder, add_pooling_layer=False, dtype=torch.float32
        )
        super().__init__(gold, encoder, tokenizer, config._replace(freeze_embeddings=False))

    def export(self, weights: Weights, folder: Path) -> None:
        save_file(weights, folder / _WEIGHTS_FILE)

    def load(self, folder: Path) -> Self:
        """Take the weights that `export` wrote."""
        self.model.load_state_dict(load_file(folder / _WEIGHTS_FILE))
        return self


class DistillationLoss(TaggerLoss):
    """The summed cross-entropy with gold labels, or where there are none, with the teacher's."""

    def __init__(self, student: TaggerLoss, teacher: TaggerLoss) -> None:
        super().__init__(student.encoder, student.head)
        # A submodule, so that the loop moves it to the student's device.
        self.teacher = teacher.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.teacher.eval()
        return self

    def forward(  # type: ignore[override]
        self, inputs: Inputs, labels: Labels, teacher_inputs: Inputs
    ) -> Tensor:
        states, lengths = self.word_states(inputs), inputs.lengths
        is_word = torch.arange(states.shape[1], device=states.device) < lengths[:, None]
        is_unlabelled = is_word & (labels.kinds == IGNORE_INDEX)
        teacher_states = self.teacher.word_states(teacher_inputs)
        teacher_kinds = self.teacher.head.kind_logits(teacher_states)
        loss = _soft_loss(self.head.kind_logits(states), teacher_kinds, is_unlabelled)

        frames = (_is_predicate(teacher_kinds) & is_unlabelled).nonzero()
        if len(frames):
            sentences, predicates = frames.unbind(dim=1)
            tags = self.head.roles(states, lengths, sentences, predicates)
            teacher_tags = self.teacher.head.roles(teacher_states, lengths, sentences, predicates)
            loss = loss + _soft_loss(tags, teacher_tags, is_word[sentences])
        return loss + _GOLD_WEIGHT * self.gold_loss(states, lengths, labels)


class StudentObjective(TaggerObjective):
    """Trains the tagger on a mix of gold sentences and of sentences with no `kinds`."""

    def __init__(
        self, gold: Sequence[Labelled], config: TaggerConfig, teacher: TeacherObjective
    ) -> None:
        super().__init__(gold, config)
        self._teacher = teacher
        self.model = DistillationLoss(self.model, teacher.model)

    def collate(self, examples: Sequence[Labelled]) -> Batch:
        inputs, weight = super().collate(examples)
        return Batch(inputs | {"teacher_inputs": self._teacher.encode(examples)}, weight)


def _is_predicate(kind_logits: Tensor) -> Tensor:
    probabilities = kind_logits.float().softmax(dim=-1)
    # A slice, which is empty for a teacher that knows no nouns.
    as_noun = probabilities[..., WordKind.NOUN :].sum(dim=-1)
    return probabilities[..., WordKind.VERB] + as_noun > _MIN_PREDICATE_PROBABILITY


def _soft_loss(logits: Tensor, teacher_logits: Tensor, mask: Tensor) -> Tensor:
    targets = teacher_logits.flatten(0, 1).float().softmax(dim=-1)
    losses = cross_entropy(logits.flatten(0, 1).float(), targets, reduction="none")
    return (losses * mask.flatten()).sum()
