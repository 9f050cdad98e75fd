"""Make an encoder cheaper to run, from what it computes on a sample of sentences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from thenwhat.srl.encoder import Encoder

_SENTENCES_PER_BATCH = 64


def input_ranges(
    config: Mapping[str, Any], weights: Mapping[str, Tensor], sample: Sequence[Sequence[int]]
) -> dict[str, Tensor]:
    """The least and the greatest value of each input of each linear layer."""
    ends = _watch(config, weights, sample, lambda inputs: torch.stack(inputs.aminmax(dim=0)))
    return {name: torch.stack(seen.aminmax(dim=0)) for name, seen in ends.items()}


@torch.no_grad()
def narrow_feed_forward(encoder: Any, units: int, sample: Sequence[Sequence[int]]) -> None:
    """Keep the units that move each layer's output most. The others' mean joins the bias."""
    inputs = _watch(encoder.config.to_dict(), encoder.state_dict(), sample, lambda inputs: inputs)
    for number, layer in enumerate(encoder.encoder.layer):
        widen, narrow = layer.intermediate.dense, layer.output.dense
        activity = inputs[f"encoder.layer.{number}.output.dense"]
        ranked = (activity.std(dim=0) * narrow.weight.norm(dim=0)).argsort(descending=True)
        kept, cut = ranked[:units], ranked[units:]
        narrow.bias += narrow.weight[:, cut] @ activity[:, cut].mean(dim=0)
        narrow.weight = nn.Parameter(narrow.weight[:, kept].contiguous())
        widen.weight, widen.bias = nn.Parameter(widen.weight[kept]), nn.Parameter(widen.bias[kept])
        encoder.config.intermediate_size = len(kept)


@torch.no_grad()
def _watch(
    config: Mapping[str, Any],
    weights: Mapping[str, Tensor],
    sample: Sequence[Sequence[int]],
    note: Callable[[Tensor], Tensor],
) -> dict[str, Tensor]:
    """What `note` makes of each linear layer's inputs, batch after batch."""
    notes: dict[str, list[Tensor]] = {}

    def watched(name: str, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        def apply(inputs: Tensor) -> Tensor:
            notes.setdefault(name, []).append(note(inputs))
            return linear(inputs, weight, bias)

        return apply

    encoder, ordered = Encoder(config, weights, watched), sorted(sample, key=len)
    for start in range(0, len(ordered), _SENTENCES_PER_BATCH):
        encoder(ordered[start : start + _SENTENCES_PER_BATCH])
    return {name: torch.cat(seen) for name, seen in notes.items()}
