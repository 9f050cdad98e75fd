"""TemporalBART as an orderer: a beam search whose steps are whole events."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from transformers import AutoTokenizer, BartForConditionalGeneration

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.models.event_tokens import INDEXED_TAGS, EventTokens
from thenwhat.models.prefix_tree import Prefix, PrefixTree
from thenwhat.models.protocols import Ordering
from thenwhat.models.typed_events import as_events


class _Beam(NamedTuple):
    order: tuple[int, ...]
    prefix: Prefix

    def score_with(self, token: int) -> float:
        return self.prefix.log_probability + self.prefix.next_token[token].item()


def load_parts(folder: Path, indexed: bool) -> tuple[BartForConditionalGeneration, EventTokens]:
    try:
        bart = BartForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
        return bart, EventTokens(AutoTokenizer.from_pretrained(folder), indexed)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(f"The model in {folder} is damaged or incomplete ({error}).") from error


class TemporalBart:
    def __init__(self, bart: BartForConditionalGeneration, tokens: EventTokens, beams: int) -> None:
        self._bart = bart.eval()
        self._tokens = tokens
        self._beams = beams

    def order(self, events: Sequence[str | Event]) -> Ordering:
        given = as_events(events)
        if len(given) < 2:
            return Ordering(list(range(len(given))))
        if self._tokens.indexed and len(given) > len(INDEXED_TAGS):
            raise InputError(
                f"This model orders at most {len(INDEXED_TAGS)} events, and got {len(given)}."
            )
        segments = [self._tokens.segment(event, at) for at, event in enumerate(given)]
        needed, room = sum(map(len, segments)) + 2, self._bart.config.max_position_embeddings
        if needed > room:
            raise InputError(f"These events take {needed} tokens, and this model reads {room}.")
        return Ordering(self._search(self._tokens.source(given), segments))

    @torch.inference_mode()
    def _search(self, source: list[int], segments: list[list[int]]) -> list[int]:
        tree = PrefixTree(self._bart, source)
        beams = [_Beam((), tree.root(self._tokens.opening))]
        for _ in segments:
            moves = [(b, at) for b in beams for at in range(len(segments)) if at not in b.order]
            if self._tokens.indexed:
                # The tag already names the event, so only the best tags need their text read.
                moves.sort(key=lambda move: -move[0].score_with(segments[move[1]][0]))
                moves = moves[: self._beams]
            prefixes = tree.extend([(beam.prefix, segments[at]) for beam, at in moves])
            grown = (_Beam((*b.order, at), p) for (b, at), p in zip(moves, prefixes, strict=True))
            beams = sorted(grown, key=lambda beam: -beam.prefix.log_probability)[: self._beams]
        return list(max(beams, key=lambda beam: beam.score_with(self._tokens.last)).order)
