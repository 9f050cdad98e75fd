"""Make a tagger cheaper to run, from what it computes on a sample of sentences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from thenwhat.batching import by_length
from thenwhat.srl.encoder import Encoder
from thenwhat.srl.frames import Labelled
from thenwhat.srl.packed_head import PackedHead, Verbs
from thenwhat.srl.pieces import Pieces, Splitter
from thenwhat.srl.weights import TaggerFiles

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
    splitter = Splitter(files.tokenizer)
    for batch in by_length(sample, lambda one: len(one.words), _WORDS_PER_BATCH):
        states = encoder([splitter.split(one.words) for one in batch])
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
def narrow_feed_forward(encoder: Any, units: int, sample: Sequence[Pieces]) -> None:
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
