"""What the rankers share: an encoder that gives a vector to each event, and one to the context."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from thenwhat.models.network_files import Settings
from thenwhat.models.packed_bart import Packed
from thenwhat.models.packed_bert import states_at
from thenwhat.models.protocols import Ranking
from thenwhat.models.scene_tokens import Markers, Spelling
from thenwhat.tensors import joined


class Spelt(NamedTuple):
    """A batch of scenes. A span is an event, or the first token, which stands for the context."""

    source: Packed
    wanted: Packed  # for each line, the rows of `source` that are in a span
    span_of: Tensor  # each of those rows
    sizes: Tensor  # of each span
    scenes: Packed  # for each scene its spans, the context's first

    @classmethod
    def of(cls, spellings: Sequence[Spelling]) -> Self:
        sizes: list[int] = []
        lines, wanted, scenes, start = [], [], [], 0
        for spelling in spellings:
            first_span = len(sizes)
            for number, (tokens, of_events) in enumerate(spelling.lines):
                spans = of_events if number else [range(1), *of_events]
                lines.append(tokens)
                wanted.append([start + at for span in spans for at in span])
                sizes += [*map(len, spans)]
                start += len(tokens)
            scenes.append(range(first_span, len(sizes)))
        span_of = joined([[span] * size for span, size in enumerate(sizes)])
        return cls(Packed.of(lines), Packed.of(wanted), span_of, joined([sizes]), Packed.of(scenes))

    def to(self, device: torch.device) -> Self:
        parts: list[Any] = [part.to(device) for part in self]
        return type(self)(*parts)

    @property
    def present(self) -> Tensor:
        """For each scene and event: false where the table of events is padding."""
        return self.scenes.is_token[:, 1:]


class Head(nn.Module):
    """Called with each scene's context and events, it gives the outputs that `ranking` reads."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__()
        self.dropout_share = dropout_share

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        """From one scene's outputs, which may be padded beyond its `count` of events."""
        raise NotImplementedError


class SceneNetwork(nn.Module):
    def __init__(self, encoder: Any, head: type[Head], markers: Markers) -> None:
        super().__init__()
        self.encoder, self.markers = encoder, markers
        self.head = head(encoder.config.hidden_size, encoder.config.hidden_dropout_prob)

    @classmethod
    def of(cls, settings: Settings, head: type[Head]) -> Self:
        config = AutoConfig.for_model(**settings)
        encoder = AutoModel.from_config(config, add_pooling_layer=False)
        return cls(encoder, head, config.markers)

    def settings(self) -> Settings:
        return {**self.encoder.config.to_diff_dict(), "markers": self.markers}

    def outputs(self, spelt: Spelt, recomputes: bool = False) -> Tensor:
        """A span's vector is the mean of its states: markers alone all start out alike."""
        states = states_at(self.encoder, spelt.source, spelt.wanted, recomputes)
        rows = states[spelt.wanted.is_token]
        sums = rows.new_zeros(len(spelt.sizes), rows.shape[1]).index_add(0, spelt.span_of, rows)
        spans = (sums / spelt.sizes[:, None])[spelt.scenes.token_in_cell]
        table = torch.unflatten(spans, 0, spelt.scenes.is_token.shape)
        return self.head(table[:, 0], table[:, 1:])
