"""The rankers' network, in which one pass of an encoder ranks all the events of an input."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from thenwhat.models.inputs import ContextOrderer
from thenwhat.models.metr import Markers
from thenwhat.models.metr.heads import HEADS
from thenwhat.models.metr.tokenization import Encoding, MetrTokenizer
from thenwhat.nn.batching import by_length
from thenwhat.nn.packed import Packed, bert_states
from thenwhat.nn.serialization import NetworkConfig, load_network
from thenwhat.nn.tensors import concatenated
from thenwhat.protocols import Ranking
from thenwhat.types import OrderingInput

TOKENS_PER_BATCH = 2048


class EncodedBatch(NamedTuple):
    """A batch of inputs. A span is an event, or the first token, which stands for the context."""

    source: Packed
    span_rows: Packed  # for each sequence, the rows of `source` that are in a span
    span_of_row: Tensor
    span_lengths: Tensor
    spans: Packed  # of each input, the context's first

    @classmethod
    def of(cls, encodings: Sequence[Encoding]) -> Self:
        lengths: list[int] = []
        sequences, span_rows, input_spans, start = [], [], [], 0
        for encoding in encodings:
            first_span = len(lengths)
            for number, (tokens, event_spans) in enumerate(encoding.sequences):
                spans = event_spans if number else [range(1), *event_spans]
                sequences.append(tokens)
                span_rows.append([start + position for span in spans for position in span])
                lengths += [len(span) for span in spans]
                start += len(tokens)
            input_spans.append(range(first_span, len(lengths)))
        return cls(
            Packed.of(sequences),
            Packed.of(span_rows),
            concatenated([[span] * length for span, length in enumerate(lengths)]),
            concatenated([lengths]),
            Packed.of(input_spans),
        )

    def to(self, device: torch.device) -> Self:
        fields: list[Any] = [field.to(device) for field in self]
        return type(self)(*fields)

    @property
    def event_mask(self) -> Tensor:
        return self.spans.mask[:, 1:]


class RankerNetwork(nn.Module):
    def __init__(self, encoder: Any, head: str, markers: Markers) -> None:
        super().__init__()
        self.encoder, self.markers = encoder, markers
        self.head = HEADS[head](encoder.config.hidden_size, encoder.config.hidden_dropout_prob)

    @classmethod
    def from_config(cls, config: NetworkConfig, head: str) -> Self:
        encoder_config = AutoConfig.for_model(**config)
        encoder = AutoModel.from_config(encoder_config, add_pooling_layer=False)
        return cls(encoder, head, encoder_config.markers)

    def config(self) -> NetworkConfig:
        return {**self.encoder.config.to_diff_dict(), "markers": self.markers}

    def outputs(self, batch: EncodedBatch, gradient_checkpointing: bool = False) -> Tensor:
        """Run the head on each span's mean state, since its markers alone all start out alike."""
        states = bert_states(self.encoder, batch.source, batch.span_rows, gradient_checkpointing)
        rows = states[batch.span_rows.mask]
        sums = rows.new_zeros(len(batch.span_lengths), rows.shape[1])
        sums = sums.index_add(0, batch.span_of_row, rows)
        pooled = batch.spans.pad(sums / batch.span_lengths[:, None])
        return self.head(pooled[:, 0], pooled[:, 1:])


def load_ranker_network(folder: Path, head: str) -> tuple[RankerNetwork, MetrTokenizer]:
    return load_network(folder, partial(RankerNetwork.from_config, head=head), MetrTokenizer)


class EncoderRanker(ContextOrderer):
    def __init__(self, network: RankerNetwork, tokenizer: MetrTokenizer, pair_input: bool) -> None:
        self._network = network
        self._encode = partial(tokenizer.encode, markers=network.markers, pair_input=pair_input)

    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        rankings = {i: Ranking.of(list(range(len(item.events)))) for i, item in enumerate(inputs)}
        encodings = {i: self._encode(item) for i, item in enumerate(inputs) if len(item.events) > 1}

        def length(i: int) -> int:
            return sum(len(sequence.tokens) for sequence in encodings[i].sequences)

        for indices in by_length(encodings, length, TOKENS_PER_BATCH):
            rankings.update(zip(indices, self._rank([encodings[i] for i in indices]), strict=True))
        return list(rankings.values())

    @torch.inference_mode()
    def _rank(self, encodings: Sequence[Encoding]) -> list[Ranking]:
        batch = EncodedBatch.of(encodings).to(self._network.encoder.device)
        outputs, counts = self._network.outputs(batch), batch.event_mask.sum(dim=1).tolist()
        return [
            self._network.head.ranking(output, count)._replace(unread=encoding.truncated)
            for output, count, encoding in zip(outputs, counts, encodings, strict=True)
        ]
