"""proScript (Sakaguchi et al., 2021): order the steps of an everyday script, a partial order."""

import json
import re
from collections import Counter
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from thenwhat.benchmarks.base import BenchmarkSpec, Dataset, TableLayout, unsplit
from thenwhat.benchmarks.files import read_json_lines
from thenwhat.benchmarks.relation_graph import has_cycle
from thenwhat.benchmarks.tasks import PARTIAL_ORDERING
from thenwhat.corpus.ready_chains import parse_event
from thenwhat.errors import InputError
from thenwhat.examples import Story, one_shuffle
from thenwhat.srl.extraction import main_verbs
from thenwhat.srl.frames import Labeller
from thenwhat.types import Event

_EDGES = "gold_edges_for_prediction"
_EDGE = re.compile(r"\s*([0-9]+)\s*->\s*([0-9]+)\s*")
_STEP_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_DECISION = "NONE"  # the step that stands for deciding on the goal


class _Script(NamedTuple):
    steps: list[str]  # in an order that keeps every edge
    edges: list[tuple[int, int]]  # the earlier and the later, as positions in `steps`

    @property
    def id(self) -> str:
        """A digest, so that a script's shuffle does not depend on its file or its line."""
        return sha256(json.dumps(self).encode()).hexdigest()[:12]


def files(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("[!.]*"))
    return [path for path in paths if path.suffix.lower() == ".jsonl" and path.is_file()]


def read(folder: Path, labeller: Labeller, drops: Counter[str]) -> list[Story]:
    scripts: dict[str, _Script] = {}
    for script in (script for file in files(folder) for script in _read_scripts(file)):
        if script.id in scripts:
            drops["duplicate script"] += 1
        elif not script.edges:
            drops["script with no edge between its steps"] += 1
        scripts[script.id] = script
    steps = sorted({step for script in scripts.values() for step in script.steps})
    verbs = dict(zip(steps, main_verbs(labeller, steps), strict=True))
    return [
        Story(
            script.id,
            " ".join(f"{step}." for step in script.steps),
            chains=[[Event(verbs[step], step) for step in script.steps]] if script.edges else [],
            edges=script.edges,
        )
        for script in scripts.values()
    ]


def _read_scripts(file: Path) -> list[_Script]:
    scripts = []
    for line, record in read_json_lines(file):
        try:
            scripts.append(_parse_script(record))
        except InputError as error:
            raise InputError(f"Line {line} of {file} {error}.") from None
    if not scripts:
        raise InputError(f"{file} holds no scripts.")
    return scripts


def _parse_script(record: object) -> _Script:
    """A script without its goal, which has the highest number, and without the decision on it."""
    if not isinstance(record, dict):
        raise InputError("is not a JSON object")
    steps = _parse_steps(record.get("events"))
    edges = _parse_edges(record.get(_EDGES), steps)
    goal = max(steps)
    # The whole graph is sorted, as a path may pass through a step that is left out.
    graph = {step: [a for a, b in edges if b == step] for step in sorted(steps)}
    order = TopologicalSorter(graph).static_order()
    kept = [step for step in order if step != goal and steps[step] != _DECISION]
    return _Script(
        [steps[step] for step in kept],
        sorted((kept.index(a), kept.index(b)) for a, b in edges if a in kept and b in kept),
    )


def _parse_steps(events: object) -> dict[int, str]:
    if not isinstance(events, dict) or not events:
        raise InputError('has no "events" that maps numbers to steps')
    for number, step in events.items():
        if not _STEP_NUMBER.fullmatch(number) or not isinstance(step, str):
            raise InputError(f'has "{number}" in "events", which must map numbers to text')
    return {int(number): parse_event(step).text for number, step in events.items()}


def _parse_edges(values: object, steps: dict[int, str]) -> list[tuple[int, int]]:
    if not isinstance(values, list):
        raise InputError(f'has no "{_EDGES}" list')
    numbers = {str(number) for number in steps}
    edges = set()
    for value in values:
        edge = _EDGE.fullmatch(str(value))
        if not edge or not numbers.issuperset(edge.groups()):
            raise InputError(f'has the edge {json.dumps(value)}, not two of its steps as in "0->1"')
        edges.add((int(edge[1]), int(edge[2])))
    if has_cycle(edges):
        raise InputError("has a cycle in its edges")
    return sorted(edges)


DATASET = Dataset("proscript", "proscript", "proscript", files, read, has_gold_events=True)
_TABLE = TableLayout(
    "Ordering everyday scripts: proScript",
    "proscript",
    subsets=("all",),
    metrics=("edge_accuracy",),
    caption="The share of a script's edges that an order of its shuffled steps keeps, without its "
    "goal. No model trains on proScript, but recipes are chosen on it, so it is a development set.",
)
SPECS = (
    BenchmarkSpec(
        "proscript",
        DATASET,
        PARTIAL_ORDERING,
        examples=one_shuffle,
        subsets=unsplit,
        tables=(_TABLE,),
        runs_when_present=True,
    ),
)
