"""Narration linking: a chain is a draw from all that a passage tells, in the order of time."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from thenwhat.linking.config import ChainConfig

_Event = dict[str, Any]
_PATHS = pa.schema({"first": pa.int64(), "events": pa.list_(pa.int32())})
_CONNECTIVE = re.compile(
    r"""(?:\w+\ )?? (?: (?P<earlier>after|when|once|because|as\ soon\ as) | before | until )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_OF_TIME_OR_CAUSE = {"ARGM-TMP", "ARGM-CAU"}


def told_paths(events: pa.Table, is_kept: Sequence[bool], config: ChainConfig) -> pa.Table:
    """A passage's events are dealt into chains, `chain.max_per_start` times over."""
    numbered = events.append_column("row", pa.arange(0, len(events)))
    rows = (row for batch in numbered.to_batches(10_000) for row in batch.to_pylist())
    paths = []
    for _, passage in groupby(rows, itemgetter("doc_id")):
        sentences = ([*own] for _, own in groupby(passage, itemgetter("sentence")))
        told = [event for own in sentences for event in _in_time(own) if is_kept[event["row"]]]
        for places in _deals(told, config):
            numbers = [told[at]["event"] for at in places]
            paths.append({"first": told[places[0]]["row"], "events": numbers})
    return pa.Table.from_pylist(paths, _PATHS)


def _deals(told: Sequence[_Event], config: ChainConfig) -> list[tuple[int, ...]]:
    # By the words and not by ids, so that copies of a passage are known by their chains.
    chance = random.Random(" ".join(event["text"] for event in told))
    count = math.ceil(len(told) / config.max_events)
    hands = set()
    for _ in range(config.max_per_start):
        shuffled = sorted(range(len(told)), key=lambda _: chance.random())
        hands |= {(*sorted(shuffled[at::count]),) for at in range(count)}
    return sorted(hand for hand in hands if len(hand) > 1)


def _in_time(sentence: Sequence[_Event]) -> list[_Event]:
    """Main verbs go as they stand, each with those that depend on it."""
    within: dict[int, list[tuple[_Event, int]]] = {event["row"]: [] for event in sentence}
    main = []
    for event in sentence:
        around = [
            (argument["end"] - argument["start"], outer["row"], argument)
            for outer in sentence
            for argument in outer["arguments"]
            if argument["start"] <= event["start"] < argument["end"]
        ]
        if not around:
            main.append(event)
            continue
        _, host, argument = min(around, key=itemgetter(0))
        if side := _side(event, argument):
            within[host].append((event, side))

    def unfolded(event: _Event) -> Iterator[_Event]:
        for inner, side in sorted([*within[event["row"]], (event, 0)], key=itemgetter(1)):
            yield from unfolded(inner) if side else [event]

    return [one for event in main for one in unfolded(event)]


def _side(event: _Event, argument: dict[str, Any]) -> int | None:
    """Before its host, after it, or not told, as with what somebody knew or said."""
    if argument["role"] in _OF_TIME_OR_CAUSE and (found := _CONNECTIVE.match(argument["text"])):
        return -1 if found["earlier"] else 1
    lead = argument["text"][: event["end"] - argument["start"]].rpartition(event["predicate"])[0]
    return 1 if lead.lower().split() == ["to"] else None
