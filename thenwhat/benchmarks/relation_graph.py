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
    """The links of `before` that join two verbs of `events`. A story with a cycle has none."""
    verb_of = {}
    for name, parts in marked.items():
        verbs = (
            i
            for i, event in enumerate(events)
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


def transitive_closure(links: Iterable[tuple[_Node, _Node]]) -> set[tuple[_Node, _Node]]:
    """Every pair that a path joins. The links must have no cycle."""
    predecessors = defaultdict(set)
    for earlier, later in links:
        predecessors[later].add(earlier)
    ancestors: dict[_Node, set[_Node]] = {}
    for node in TopologicalSorter(predecessors).static_order():
        parents = predecessors[node]
        ancestors[node] = parents.union(*(ancestors[parent] for parent in parents))
    return {(earlier, later) for later in ancestors for earlier in ancestors[later]}


def transitive_reduction(links: Links) -> Links:
    """Remove each link that a longer path implies."""
    successors = _successors(links)
    indirect: dict[int, set[int]] = {}  # what takes two links or more to reach
    for node in TopologicalSorter(successors).static_order():
        children = successors.get(node, [])
        indirect[node] = {
            later for child in children for later in (*successors.get(child, []), *indirect[child])
        }
    return {(earlier, later) for earlier, later in links if later not in indirect[earlier]}


def source_to_sink_paths(links: Links) -> Iterator[list[int]]:
    successors = _successors(links)

    def extend(path: list[int]) -> Iterator[list[int]]:
        if path[-1] not in successors:
            yield path
        for later in successors.get(path[-1], []):
            yield from extend([*path, later])

    for source in sorted(successors.keys() - {later for _, later in links}):
        yield from extend([source])


def paths_of(length: int, links: Links) -> list[list[int]]:
    """Every path of `length` events, wherever it begins and ends."""
    successors = _successors(links)
    paths = [[node] for node in successors]
    for _ in range(length - 1):
        paths = [[*path, later] for path in paths for later in successors.get(path[-1], [])]
    return paths


def _successors(links: Links) -> dict[int, list[int]]:
    successors = defaultdict(list)
    for earlier, later in sorted(links):
        successors[earlier].append(later)
    return dict(successors)
