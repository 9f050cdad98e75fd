"""Train the SRL tagger to find predicates and their roles; prune it, and calibrate it for int8."""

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
from thenwhat.srl.frames import Labelled, WordKind
from thenwhat.srl.tagger.encoder import Encoder, Encoding, WordTokenizer
from thenwhat.srl.tagger.head import Head, PackedHead, Verbs
from thenwhat.srl.tagger.model import TaggerFiles, load_tagger, save_tagger

IGNORE_INDEX = -100
_HEAD_LAYERS = 2
_WORDS_PER_BATCH = 1024
_TYPICAL_TAGS_PER_SENTENCE = 50
_CALIBRATION_SENTENCES = 2000


class TaggerConfig(NamedTuple):
    encoder: str
    feed_forward: int | None = None  # units to keep in each of the encoder's layers
    head_width: int = 256
    head_rate_scale: float = 10.0  # the head is not pretrained, so its learning rate is higher
    # Most words of a novel are not in the treebank: freezing keeps all words in one space.
    freeze_embeddings: bool = True


class Inputs(NamedTuple):
    """A padded batch of sentences."""

    ids: Tensor
    mask: Tensor
    word_starts: Tensor
    lengths: Tensor  # in words

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(*(tensor.to(device) for tensor in self))


class Labels(NamedTuple):
    """A batch's gold labels. Padding and unlabelled sentences have `IGNORE_INDEX`."""

    kinds: Tensor  # by sentence and word
    sentences: Tensor  # by frame: the row of its sentence
    predicates: Tensor  # by frame: the position of its predicate
    tags: Tensor  # by frame and word

    def to(self, device: torch.device) -> "Labels":
        return Labels(*(tensor.to(device) for tensor in self))


class TaggerLoss(nn.Module):
    """The summed cross-entropy of word kinds and of each gold predicate's tags."""

    def __init__(self, encoder: nn.Module, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.dropout = encoder, head, nn.Dropout(0.1)

    def forward(self, inputs: Inputs, labels: Labels) -> Tensor:
        return self.gold_loss(self.word_states(inputs), inputs.lengths, labels)

    def word_states(self, inputs: Inputs) -> Tensor:
        """The state of each word's first token. On a GPU that has bf16, the encoder runs in it."""
        bf16 = inputs.ids.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(inputs.ids.device.type, torch.bfloat16, enabled=bf16):
            tokens = self.encoder(inputs.ids, attention_mask=inputs.mask).last_hidden_state
        states = tokens.take_along_dim(inputs.word_starts[..., None], dim=1)
        return self.dropout(states.to(self.head.norm.weight.dtype))

    def gold_loss(self, states: Tensor, lengths: Tensor, labels: Labels) -> Tensor:
        kinds = self.head.kind_logits(states)
        tags = self.head.roles(states, lengths, labels.sentences, labels.predicates)
        return _summed_loss(kinds, labels.kinds) + _summed_loss(tags, labels.tags)


class SrlObjective(Objective):
    """Trains a new head on an encoder, to predict the word kinds and the roles that `gold` has."""

    model: TaggerLoss

    def __init__(
        self, gold: Sequence[Labelled], encoder: Any, tokenizer: WordTokenizer, config: TaggerConfig
    ) -> None:
        self._word_tokenizer, self._config = tokenizer, config
        roles = {
            span.role for sentence in gold for frame in sentence.frames for span in frame.spans
        }
        self.tags = ["O", *(f"{prefix}-{role}" for role in sorted(roles) for prefix in "BI")]
        self._begin_tags = {role: self.tags.index(f"B-{role}") for role in roles}
        has_nouns = any(WordKind.NOUN in sentence.kinds for sentence in gold)
        kind_count = 1 + (WordKind.NOUN if has_nouns else WordKind.PARTICLE)
        encoder.get_input_embeddings().requires_grad_(not config.freeze_embeddings)
        head = Head(
            encoder.config.hidden_size, len(self.tags), config.head_width, _HEAD_LAYERS, kind_count
        )
        self.model = TaggerLoss(encoder, head)

    def collate(self, examples: Sequence[Labelled]) -> Batch:
        inputs = {"inputs": self.encode(examples), "labels": self._labels(examples)}
        # Not the batch's own count, or a tag would matter more in a batch of short sentences.
        return Batch(inputs, len(examples) * _TYPICAL_TAGS_PER_SENTENCE)

    def encode(self, examples: Sequence[Labelled]) -> Inputs:
        encodings = [self._word_tokenizer.encode(sentence.words) for sentence in examples]
        ids, word_starts = zip(*encodings, strict=True)
        mask = padded([[1] * len(row) for row in ids])
        lengths = torch.tensor([len(sentence.words) for sentence in examples])
        return Inputs(padded(ids), mask, padded(word_starts), lengths)

    def _labels(self, examples: Sequence[Labelled]) -> Labels:
        kinds = padded(
            [sentence.kinds or [IGNORE_INDEX] * len(sentence.words) for sentence in examples],
            IGNORE_INDEX,
        )
        frames = [
            (row, frame) for row, sentence in enumerate(examples) for frame in sentence.frames
        ]
        # ZeRO wants a gradient for every weight, also from a batch without a predicate.
        rows, predicates = np.array([(row, frame.verb) for row, frame in frames] or [(0, 0)]).T
        tags = np.where((kinds.numpy()[rows] != IGNORE_INDEX) & bool(frames), 0, IGNORE_INDEX)
        for frame_tags, (_, frame) in zip(tags, frames, strict=False):
            for role, start, end in frame.spans:
                frame_tags[start:end] = self._begin_tags[role] + 1
                frame_tags[start] -= 1
        return Labels(kinds, torch.tensor(rows), torch.tensor(predicates), torch.tensor(tags))

    def lr_multiplier(self, parameter_name: str) -> float:
        return self._config.head_rate_scale if parameter_name.startswith("head.") else 1.0


class TaggerObjective(SrlObjective):
    """Trains a BERT, and exports a folder that `Tagger` loads."""

    def __init__(self, sentences: Sequence[Labelled], config: TaggerConfig) -> None:
        self._sentences = sentences
        encoder, self._tokenizer = _load_encoder(config.encoder)
        word_tokenizer = WordTokenizer(self._tokenizer)
        if config.feed_forward:
            sample = self._sample(_CALIBRATION_SENTENCES // 8)
            encodings = [word_tokenizer.encode(sentence.words) for sentence in sample]
            prune_feed_forward(encoder, config.feed_forward, encodings)
        super().__init__(sentences, encoder, word_tokenizer, config)
        self._settings: dict[str, Any] = {
            "encoder": encoder.config.to_diff_dict(),
            "head": {"width": config.head_width, "layers": _HEAD_LAYERS},
            "tags": self.tags,
        }
        self._frozen = {
            name: parameter.detach().clone()
            for name, parameter in self.model.named_parameters()
            if not parameter.requires_grad
        }

    def _sample(self, count: int) -> Sequence[Labelled]:
        return self._sentences[:: max(1, len(self._sentences) // count)]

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
        name, add_pooling_layer=False, dtype=torch.float32, attention_probs_dropout_prob=0.0
    )
    return bert, tokenizer


def _summed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")
