"""Train the SRL tagger to find verbs and tag their roles; prune it, and calibrate it for int8."""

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

_WORDS_PER_BATCH = 1024
_IGNORE_INDEX = -100
_TYPICAL_TAGS_PER_SENTENCE = 50
_CALIBRATION_SENTENCES = 2000


class TaggerConfig(NamedTuple):
    encoder: str
    feed_forward: int | None = None  # units to keep in each of the encoder's layers
    head_width: int = 256
    head_rate_scale: float = 10.0  # the head is not pretrained, so its learning rate is higher


class TaggerLoss(nn.Module):
    """The summed cross-entropy of word kinds and of each gold verb's tags."""

    def __init__(self, encoder: nn.Module, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.dropout = encoder, head, nn.Dropout(0.1)

    def forward(self, ids: Tensor, mask: Tensor, word_starts: Tensor, **gold: Tensor) -> Tensor:
        token_states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        states = self.dropout(token_states.take_along_dim(word_starts[..., None], dim=1))
        lengths = (gold["kinds"] != _IGNORE_INDEX).sum(dim=1)
        kinds = self.head.kind_logits(states)
        tags = self.head.roles(states, lengths, gold["sentences"], gold["verbs"])
        return _summed_loss(kinds, gold["kinds"]) + _summed_loss(tags, gold["tags"])


class TaggerObjective(Objective):
    def __init__(self, sentences: Sequence[Labelled], config: TaggerConfig) -> None:
        self._sentences, self._config = sentences, config
        roles = {
            span.role for sentence in sentences for frame in sentence.frames for span in frame.spans
        }
        self._tags = ["O", *(f"{prefix}-{role}" for role in sorted(roles) for prefix in "BI")]
        self._begin_tags = {role: self._tags.index(f"B-{role}") for role in roles}
        encoder, self._tokenizer = _load_encoder(config.encoder)
        self._word_tokenizer = WordTokenizer(self._tokenizer)
        # Most words of a novel are not in the training set: keep all words in one space.
        encoder.get_input_embeddings().requires_grad_(False)
        if config.feed_forward:
            sample = self._sample(_CALIBRATION_SENTENCES // 8)
            encodings = [self._word_tokenizer.encode(sentence.words) for sentence in sample]
            prune_feed_forward(encoder, config.feed_forward, encodings)
        self._settings: dict[str, Any] = {
            "encoder": encoder.config.to_diff_dict(),
            "head": {"width": config.head_width, "layers": 2},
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
        encodings = [self._word_tokenizer.encode(sentence.words) for sentence in examples]
        ids, word_starts = zip(*encodings, strict=True)
        kinds = padded([sentence.kinds for sentence in examples], _IGNORE_INDEX)
        frames = [
            (row, frame) for row, sentence in enumerate(examples) for frame in sentence.frames
        ]
        # ZeRO wants a gradient for every weight, also from a batch without a verb.
        rows, verbs = np.array([(row, frame.verb) for row, frame in frames] or [(0, 0)]).T
        tags = np.where((kinds.numpy()[rows] != _IGNORE_INDEX) & bool(frames), 0, _IGNORE_INDEX)
        for frame_tags, (_, frame) in zip(tags, frames, strict=False):
            for role, start, end in frame.spans:
                frame_tags[start:end] = self._begin_tags[role] + 1
                frame_tags[start] -= 1
        inputs = {
            "ids": padded(ids),
            "mask": padded([[1] * len(row) for row in ids]),
            "word_starts": padded(word_starts),
            "kinds": kinds,
            "sentences": torch.tensor(rows),
            "verbs": torch.tensor(verbs),
            "tags": torch.tensor(tags),
        }
        # Not the batch's own count, or a tag would matter more in a batch of short sentences.
        return Batch(inputs, len(examples) * _TYPICAL_TAGS_PER_SENTENCE)

    def lr_multiplier(self, parameter_name: str) -> float:
        return self._config.head_rate_scale if parameter_name.startswith("head.") else 1.0

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {"encoder": {}, "head": {}}
        for full_name, tensor in (self._frozen | weights).items():
            part, name = full_name.split(".", 1)
            parts[part][name] = tensor
        files = TaggerFiles(self._settings, self._tokenizer, parts["encoder"], parts["head"], {})
        ranges = input_ranges(files, self._sample(_CALIBRATION_SENTENCES))
        save_tagger(files._replace(input_ranges=ranges), folder)


@torch.no_grad()
def input_ranges(files: TaggerFiles, sample: Sequence[Labelled]) -> dict[str, Tensor]:
    """Calibrate for int8: the minimum and maximum of each input of each large linear layer."""
    recorder = _InputRecorder(lambda inputs: torch.stack(inputs.aminmax(dim=0)))
    encoder = Encoder(files.settings["encoder"], files.encoder, recorder.linear)
    head = PackedHead(files.settings["head"]["layers"], files.head, recorder.linear)
    tokenizer = WordTokenizer(files.tokenizer)
    for batch in by_length(sample, lambda sentence: len(sentence.words), _WORDS_PER_BATCH):
        states = encoder([tokenizer.encode(sentence.words) for sentence in batch])
        ends = np.cumsum([len(sentence.words) for sentence in batch])
        verbs = [
            (end - len(sentence.words), len(sentence.words), frame.verb)
            for sentence, end in zip(batch, ends, strict=True)
            for frame in sentence.frames
        ]
        if verbs:
            head.roles(states, Verbs(*np.array(verbs).T))
    return {
        name: torch.stack(extremes.aminmax(dim=0)) for name, extremes in recorder.recorded().items()
    }


@torch.no_grad()
def prune_feed_forward(encoder: Any, units: int, sample: Sequence[Encoding]) -> None:
    """Keep the units that move each layer's output most. The others' mean joins the bias."""
    recorder = _InputRecorder(lambda inputs: inputs)
    Encoder(encoder.config.to_dict(), encoder.state_dict(), recorder.linear)(sample)
    inputs = recorder.recorded()
    for i, layer in enumerate(encoder.encoder.layer):
        up_proj, down_proj = layer.intermediate.dense, layer.output.dense
        activations = inputs[f"encoder.layer.{i}.output.dense"]
        ranked = (activations.std(dim=0) * down_proj.weight.norm(dim=0)).argsort(descending=True)
        kept, pruned = ranked[:units], ranked[units:]
        down_proj.bias += down_proj.weight[:, pruned] @ activations[:, pruned].mean(dim=0)
        down_proj.weight = nn.Parameter(down_proj.weight[:, kept].contiguous())
        up_proj.weight = nn.Parameter(up_proj.weight[kept])
        up_proj.bias = nn.Parameter(up_proj.bias[kept])
        encoder.config.intermediate_size = len(kept)


class _InputRecorder:
    """Makes linear layers that record a summary of each batch of their inputs."""

    def __init__(self, summarize: Callable[[Tensor], Tensor]) -> None:
        self._summarize = summarize
        self._summaries: dict[str, list[Tensor]] = {}

    def linear(self, name: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        def apply(inputs: Tensor) -> Tensor:
            self._summaries.setdefault(name, []).append(self._summarize(inputs))
            return linear(inputs, weight, bias)

        return apply

    def recorded(self) -> dict[str, Tensor]:
        return {name: torch.cat(summaries) for name, summaries in self._summaries.items()}


def _load_encoder(name: str) -> tuple[BertModel, Tokenizer]:
    """Load a BERT and its tokenizer, from a tagger's folder or as transformers does."""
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


def _summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")
