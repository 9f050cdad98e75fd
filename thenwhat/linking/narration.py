"""Narration linking: a chain is a random subset of a passage's events, in temporal order."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from operator import itemgetter

import pyarrow as pa

from thenwhat.linking.config import ChainConfig
from thenwhat.linking.rows import (
    ArgumentRow,
    EventRow,
    enclosing_arguments,
    event_rows,
    group_by,
    text_before_verb,
)

_PATHS = pa.schema({"first": pa.int64(), "events": pa.list_(pa.int32())})
_CONNECTIVE = re.compile(
    r"""(?:\w+\ )?? (?: (?P<earlier>after|when|once|because|as\ soon\ as) | before | until )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TIME_OR_CAUSE_ROLES = {"ARGM-TMP", "ARGM-CAU"}
# Where an event goes, relative to the event that it depends on.
_BEFORE, _SELF, _AFTER = -1, 0, 1


def paths(events: pa.Table, is_kept: Sequence[bool], config: ChainConfig) -> pa.Table:
    """Each chain as the row of its `first` event, and the numbers of its `events`."""
    rows = []
    for passage in group_by(event_rows(events), "doc_id"):
        timeline = [
            event
            for sentence in group_by(passage, "sentence")
            for event in _temporal_order(sentence)
            if is_kept[event["row"]]
        ]
        for indices in _partitions(timeline, config):
            numbers = [timeline[i]["event"] for i in indices]
            rows.append({"first": timeline[indices[0]]["row"], "events": numbers})
    return pa.Table.from_pylist(rows, _PATHS)


def _partitions(timeline: Sequence[EventRow], config: ChainConfig) -> list[tuple[int, ...]]:
    """Split the events at random into as few chains as will do, `max_per_start` times over."""
    # Seeded by the words and not by ids, so that duplicate passages give duplicate chains.
    rng = random.Random(" ".join(event["text"] for event in timeline))
    count = math.ceil(len(timeline) / config.max_events)
    chains = set()
    for _ in range(config.max_per_start):
        shuffled = sorted(range(len(timeline)), key=lambda _: rng.random())
        chains |= {tuple(sorted(shuffled[i::count])) for i in range(count)}
    return sorted(chain for chain in chains if len(chain) > 1)


def _temporal_order(sentence: Sequence[EventRow]) -> list[EventRow]:
    """The main verbs in the order of the text, each among the events that depend on it."""
    dependents: dict[int, list[tuple[EventRow, int]]] = {event["row"]: [] for event in sentence}
    main_events = []
    for event in sentence:
        if enclosing := list(enclosing_arguments(event, sentence)):
            head, argument = min(enclosing, key=lambda pair: pair[1]["end"] - pair[1]["start"])
            if (side := _side(event, argument, head)) is not None:
                dependents[head["row"]].append((event, side))
        else:
            main_events.append(event)

    def flatten(head: EventRow) -> Iterator[EventRow]:
        for event, side in sorted([*dependents[head["row"]], (head, _SELF)], key=itemgetter(1)):
            yield from [head] if side == _SELF else flatten(event)

    return [event for head in main_events for event in flatten(head)]


def _side(event: EventRow, argument: ArgumentRow, head: EventRow) -> int | None:
    """None if the text does not place the event, as with what somebody knew or said."""
    if argument["role"] in _TIME_OR_CAUSE_ROLES and (match := _CONNECTIVE.match(argument["text"])):
        return _BEFORE if match["earlier"] else _AFTER
    if event["pos"] == "noun":  # nothing but the order of the text places it
        return _BEFORE if event["start"] < head["start"] else _AFTER
    return _AFTER if text_before_verb(event, argument).lower().split() == ["to"] else None
