"""The SRL tagger as an objective: find the verbs, and tag each one's roles."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear
from transformers import AutoTokenizer, BertConfig, BertModel

from thenwhat.nn.batching import by_length
from thenwhat.nn.objective import Batch, Objective
from thenwhat.nn.tensors import padded
from thenwhat.srl.frames import Labelled
from thenwhat.srl.tagger.encoder import Encoder, Encoding, WordTokenizer
from thenwhat.srl.tagger.head import Head, PackedHead, Verbs
from thenwhat.srl.tagger.model import TaggerFiles, load_tagger, save_tagger

# MERGED Make a tagger cheaper to run, from what it computes on a sample of sentences.
_WORDS_PER_BATCH = 1024


class _Watcher:
    """Keeps what `note` makes of each linear layer's inputs, batch after batch."""

    def __init__(self, note: Callable[[Tensor], Tensor]) -> None:
        self._note = note
        self._notes: dict[str, list[Tensor]] = {}

    def linear(self, name: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        def apply(inputs: Tensor) -> Tensor:
            self._notes.setdefault(name, []).append(self._note(inputs))
            return linear(inputs, weight, bias)

        return apply

    def seen(self) -> dict[str, Tensor]:
        return {name: torch.cat(notes) for name, notes in self._notes.items()}


@torch.no_grad()
def input_ranges(files: TaggerFiles, sample: Sequence[Labelled]) -> dict[str, Tensor]:
    """The least and the greatest value of each input of each large linear layer."""
    watcher = _Watcher(lambda inputs: torch.stack(inputs.aminmax(dim=0)))
    encoder = Encoder(files.settings["encoder"], files.encoder, watcher.linear)
    head = PackedHead(files.settings["head"]["layers"], files.head, watcher.linear)
    tokenizer = WordTokenizer(files.tokenizer)
    for batch in by_length(sample, lambda one: len(one.words), _WORDS_PER_BATCH):
        states = encoder([tokenizer.encode(one.words) for one in batch])
        ends = np.cumsum([len(one.words) for one in batch])
        verbs = [
            (end - len(one.words), len(one.words), frame.verb)
            for one, end in zip(batch, ends, strict=True)
            for frame in one.frames
        ]
        if verbs:
            head.roles(states, Verbs(*np.array(verbs).T))
    return {name: torch.stack(ends.aminmax(dim=0)) for name, ends in watcher.seen().items()}


@torch.no_grad()
def narrow_feed_forward(encoder: Any, units: int, sample: Sequence[Encoding]) -> None:
    """Keep the units that move each layer's output most. The others' mean joins the bias."""
    watcher = _Watcher(lambda inputs: inputs)
    Encoder(encoder.config.to_dict(), encoder.state_dict(), watcher.linear)(sample)
    inputs = watcher.seen()
    for number, layer in enumerate(encoder.encoder.layer):
        widen, narrow = layer.intermediate.dense, layer.output.dense
        activity = inputs[f"encoder.layer.{number}.output.dense"]
        ranked = (activity.std(dim=0) * narrow.weight.norm(dim=0)).argsort(descending=True)
        kept, cut = ranked[:units], ranked[units:]
        narrow.bias += narrow.weight[:, cut] @ activity[:, cut].mean(dim=0)
        narrow.weight = nn.Parameter(narrow.weight[:, kept].contiguous())
        widen.weight, widen.bias = nn.Parameter(widen.weight[kept]), nn.Parameter(widen.bias[kept])
        encoder.config.intermediate_size = len(kept)


_IGNORED = -100
_TYPICAL_TAGS_PER_SENTENCE = 50
_CALIBRATION_SENTENCES = 2000


class Design(NamedTuple):
    encoder: str
    feed_forward: int | None = None  # units to keep in each of the encoder's layers
    head_width: int = 256
    head_rate_scale: float = 10.0  # the head starts from nothing, and the encoder does not


def _pretrained(name: str) -> tuple[BertModel, Tokenizer]:
    if Path(name, "tagger.json").is_file():
        files = load_tagger(Path(name))
        bert = BertModel(BertConfig.from_dict(files.settings["encoder"]), add_pooling_layer=False)
        bert.load_state_dict(files.encoder)
        return bert, files.tokenizer
    tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    bert = BertModel.from_pretrained(
        name, add_pooling_layer=False, attention_probs_dropout_prob=0.0
    )
    return bert, tokenizer


class TaggerLoss(nn.Module):
    def __init__(self, encoder: nn.Module, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.dropout = encoder, head, nn.Dropout(0.1)

    def forward(self, ids: Tensor, mask: Tensor, word_starts: Tensor, **gold: Tensor) -> Tensor:
        pieces = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        states = self.dropout(pieces.take_along_dim(word_starts[..., None], dim=1))
        lengths = (gold["kinds"] != _IGNORED).sum(dim=1)
        kinds = self.head.kind_logits(states)
        tags = self.head.roles(states, lengths, gold["sentences"], gold["verbs"])
        return _summed_loss(kinds, gold["kinds"]) + _summed_loss(tags, gold["tags"])


def _summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")


class TaggerObjective(Objective):
    def __init__(self, sentences: Sequence[Labelled], design: Design) -> None:
        self._sentences, self._design = sentences, design
        roles = {span.role for one in sentences for frame in one.frames for span in frame.spans}
        self._tags = ["O", *(f"{edge}-{role}" for role in sorted(roles) for edge in "BI")]
        self._begin_tags = {role: self._tags.index(f"B-{role}") for role in roles}
        encoder, self._tokenizer = _pretrained(design.encoder)
        self._word_tokenizer = WordTokenizer(self._tokenizer)
        # Most words of a novel are not in the training set: keep all words in one space.
        encoder.get_input_embeddings().requires_grad_(False)
        if design.feed_forward:
            sample = self._sample(_CALIBRATION_SENTENCES // 8)
            pieces = [self._word_tokenizer.encode(one.words) for one in sample]
            narrow_feed_forward(encoder, design.feed_forward, pieces)
        self._settings: dict[str, Any] = {
            "encoder": encoder.config.to_diff_dict(),
            "head": {"width": design.head_width, "layers": 2},
            "tags": self._tags,
        }
        head = Head(encoder.config.hidden_size, len(self._tags), **self._settings["head"])
        self.model = TaggerLoss(encoder, head)
        self._frozen = {
            name: parameter.detach().clone()
            for name, parameter in self.model.named_parameters()
            if not parameter.requires_grad
        }

    def _sample(self, count: int) -> Sequence[Labelled]:
        return self._sentences[:: max(1, len(self._sentences) // count)]

    def collate(self, examples: Sequence[Labelled]) -> Batch:
        ids, word_starts = zip(
            *(self._word_tokenizer.encode(one.words) for one in examples), strict=True
        )
        kinds = padded([one.kinds for one in examples], _IGNORED)
        frames = [(row, frame) for row, one in enumerate(examples) for frame in one.frames]
        # ZeRO wants a gradient for every weight, also from a batch without a verb.
        rows, verbs = np.array([(row, frame.verb) for row, frame in frames] or [(0, 0)]).T
        tags = np.where((kinds.numpy()[rows] != _IGNORED) & bool(frames), 0, _IGNORED)
        for line, (_, frame) in zip(tags, frames, strict=False):
            for role, start, end in frame.spans:
                line[start:end] = self._begin_tags[role] + 1
                line[start] -= 1
        inputs = {
            "ids": padded(ids),
            "mask": padded([[1] * len(one) for one in ids]),
            "word_starts": padded(word_starts),
            "kinds": kinds,
            "sentences": torch.tensor(rows),
            "verbs": torch.tensor(verbs),
            "tags": torch.tensor(tags),
        }
        # Not the batch's own count, or a tag would matter more in a batch of short sentences.
        return Batch(inputs, len(examples) * _TYPICAL_TAGS_PER_SENTENCE)

    def lr_multiplier(self, parameter_name: str) -> float:
        return self._design.head_rate_scale if parameter_name.startswith("head.") else 1.0

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {"encoder": {}, "head": {}}
        for full_name, tensor in (self._frozen | weights).items():
            part, name = full_name.split(".", 1)
            parts[part][name] = tensor
        files = TaggerFiles(self._settings, self._tokenizer, parts["encoder"], parts["head"], {})
        ranges = input_ranges(files, self._sample(_CALIBRATION_SENTENCES))
        save_tagger(files._replace(input_ranges=ranges), folder)
