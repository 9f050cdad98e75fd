"""The SRL tagger as an objective: find the verbs, and tag each one's roles."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, BertModel

from thenwhat.srl.frames import tags_from_spans
from thenwhat.srl.network import Pieces, TaggerNetwork, to_pieces
from thenwhat.srl.propbank import GoldSentence
from thenwhat.srl.tagger import FORMAT
from thenwhat.srl.weights import save_int8
from thenwhat.tensors import padded
from training.objective import Batch

_IGNORED = -100
_HEAD = {"width": 256, "layers": 2}
_HEAD_RATE_SCALE = 10.0  # the head starts from nothing, and the encoder does not
_TYPICAL_TAGS_PER_SENTENCE = 50


class TaggerLoss(nn.Module):
    def __init__(self, network: TaggerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, kinds: Tensor, sentences: Tensor, verbs: Tensor, tags: Tensor, **pieces: Tensor
    ) -> Tensor:
        states = self.network.encode(Pieces(**pieces))
        kind_logits = self.network.kind_logits(states)
        tag_logits = self.network.roles(states, pieces["lengths"], sentences, verbs)
        return _summed_loss(kind_logits, kinds) + _summed_loss(tag_logits, tags)


def _summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")


class TaggerObjective:
    def __init__(self, gold: Sequence[GoldSentence], encoder_name: str) -> None:
        self._gold = gold
        self.lengths = [len(sentence.words) for sentence in gold]
        roles = {span.role for one in gold for frame in one.frames for span in frame.spans}
        self._tags = ["O", *(f"{edge}-{role}" for role in sorted(roles) for edge in "BI")]
        self._tokenizer = AutoTokenizer.from_pretrained(encoder_name).backend_tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        encoder = BertModel.from_pretrained(
            encoder_name, add_pooling_layer=False, attention_probs_dropout_prob=0.0
        )
        # Most words of a novel are not in the training set: keep all words in one space.
        encoder.get_input_embeddings().requires_grad_(False)
        self.model = TaggerLoss(TaggerNetwork(encoder, len(self._tags), **_HEAD))
        self._frozen = {
            name: parameter.detach().clone()
            for name, parameter in self.model.named_parameters()
            if not parameter.requires_grad
        }

    def batch(self, indices: Sequence[int]) -> Batch:
        gold = [self._gold[index] for index in indices]
        width = max(len(sentence.words) for sentence in gold)
        rows = [
            (number, frame.verb, tags_from_spans(frame.spans, len(sentence.words)))
            for number, sentence in enumerate(gold)
            for frame in sentence.frames
        ]
        # ZeRO wants a gradient for every weight, also from a batch without a verb.
        sentences, verbs, tags = zip(*rows or [(0, 0, [])], strict=True)
        tag_ids = [[*map(self._tags.index, row), *[_IGNORED] * (width - len(row))] for row in tags]
        inputs = {
            **to_pieces(self._tokenizer, [sentence.words for sentence in gold])._asdict(),
            "kinds": padded([sentence.kinds for sentence in gold], _IGNORED),
            "sentences": torch.tensor(sentences),
            "verbs": torch.tensor(verbs),
            "tags": torch.tensor(tag_ids),
        }
        # Not the batch's own count, or a tag would matter more in a batch of short sentences.
        return Batch(inputs, len(gold) * _TYPICAL_TAGS_PER_SENTENCE)

    def rate_scale(self, parameter_name: str) -> float:
        return 1.0 if parameter_name.startswith("network.encoder.") else _HEAD_RATE_SCALE

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        whole = {name.removeprefix("network."): w for name, w in (self._frozen | weights).items()}
        save_int8(whole, folder / "weights.safetensors")
        self._tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
        encoder = self.model.network.encoder.config.to_diff_dict()
        settings = {"format": FORMAT, "encoder": encoder, "head": _HEAD, "tags": self._tags}
        (folder / "tagger.json").write_text(json.dumps(settings, indent=1) + "\n")
