"""From marked words with "before" links between them, to chains (TemporalBART's appendix D.1)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from thenwhat.text import Offsets
from thenwhat.types import Event

_Node = TypeVar("_Node")
Links = set[tuple[int, int]]  # the earlier and the later, as positions among a story's events


def verb_links(
    marked: Mapping[str, list[Offsets]],
    before: set[tuple[str, str]],
    events: list[Event],
    drops: Counter[str],
) -> Links:
    """Those of `before` whose ends are both verbs of `events`. A story with a cycle has none."""
    verb_of = {}
    for name, parts in marked.items():
        verbs = (
            at
            for at, event in enumerate(events)
            if any(start < event.end and event.start < end for start, end in parts)
        )
        if (verb := next(verbs, None)) is None:
            drops["marked event that is not a verb"] += 1
        else:
            verb_of[name] = verb
    links = {(verb_of[a], verb_of[b]) for a, b in before if a in verb_of and b in verb_of}
    links = {(a, b) for a, b in links if a != b}
    if has_cycle(before) or has_cycle(links):
        drops["story with a cycle"] += 1
        return set()
    return links


def has_cycle(links: Iterable[tuple[_Node, _Node]]) -> bool:
    graph: TopologicalSorter[_Node] = TopologicalSorter()
    for earlier, later in links:
        graph.add(later, earlier)
    try:
        graph.prepare()
    except CycleError:
        return True
    return False


def transitive_reduction(links: Links) -> Links:
    """Less each link that a longer path implies."""
    following = _following(links)
    beyond: dict[int, set[int]] = {}  # what takes two links or more to reach
    for node in TopologicalSorter(following).static_order():
        onward = following.get(node, [])
        beyond[node] = {far for near in onward for far in (*following.get(near, []), *beyond[near])}
    return {(earlier, later) for earlier, later in links if later not in beyond[earlier]}


def source_to_sink_paths(links: Links) -> Iterator[list[int]]:
    following = _following(links)

    def onward(path: list[int]) -> Iterator[list[int]]:
        if path[-1] not in following:
            yield path
        for later in following.get(path[-1], []):
            yield from onward([*path, later])

    for source in sorted(following.keys() - {later for _, later in links}):
        yield from onward([source])


def paths_of(length: int, links: Links) -> list[list[int]]:
    """All those of so many events, wherever they begin and end."""
    following = _following(links)
    paths = [[node] for node in following]
    for _ in range(length - 1):
        paths = [[*path, later] for path in paths for later in following.get(path[-1], [])]
    return paths


def _following(links: Links) -> dict[int, list[int]]:
    following = defaultdict(list)
    for earlier, later in sorted(links):
        following[earlier].append(later)
    return dict(following)
