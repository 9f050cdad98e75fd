"""The systems of the timeline benchmarks: `thenwhat.timeline`, and its ablations."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import thenwhat
from storage.identity import digest_of, file_digest
from tasks.config import EvaluateConfig
from tasks.evaluate.systems import System
from thenwhat.benchmarks import evaluation_sets
from thenwhat.models.record import ModelRecord
from thenwhat.models.spec import HeuristicSpec
from thenwhat.protocols import Capability
from thenwhat.timelines.types import ALL_EVIDENCE, Evidence, Timeline

# Each one's evidence, and its description in the report.
TIMELINE_SYSTEMS = {
    "timeline-no-evidence": (frozenset(), "extracted events in the order of the text"),
    "timeline-times": (frozenset({Evidence.TIMES}), "stated times"),
    "timeline-times-connectives": (
        frozenset({Evidence.TIMES, Evidence.CONNECTIVES}),
        "stated times and connectives",
    ),
    "timeline-rules": (ALL_EVIDENCE - {Evidence.MODEL}, "stated times, connectives and tense"),
    "timeline-model": (
        frozenset({Evidence.MODEL}),
        "the context model alone, which reads only news",
    ),
    "timeline": (ALL_EVIDENCE, "all the evidence, as with no options"),
}
_PACKAGES = ("sentences", "srl", "timelines")  # whose code and weights decide a timeline
_CACHED_TEXTS = 1024  # more than all the benchmarks hold, so that the systems share their tagging

_full_timeline = lru_cache(maxsize=_CACHED_TEXTS)(thenwhat.timeline)


def timeline_systems(config: EvaluateConfig) -> list[System]:
    """The systems, or none unless the config asks for a timeline benchmark."""
    if not config.scores_timelines():
        return []
    digest, systems = _package_digest(), []
    for name, (evidence, description) in TIMELINE_SYSTEMS.items():
        spec = HeuristicSpec(
            name=name, capabilities=Capability.TIMELINE, make=partial(_builder, evidence)
        )
        # Rules have no training text for a benchmark to leak into.
        checked = () if Evidence.MODEL in evidence else tuple(evaluation_sets())
        record = ModelRecord(model=name, checked=list(checked))
        systems.append(System(name, spec, budget=description, digest=digest, record=record))
    return systems


def _builder(evidence: frozenset[Evidence]) -> Callable[[str], Timeline]:
    from thenwhat.timelines.build import build_timeline

    if evidence == ALL_EVIDENCE:
        return _full_timeline
    return lambda text: build_timeline(_full_timeline(text).narrative, evidence=evidence)


def _package_digest() -> str:
    root = Path(thenwhat.__file__).parent
    paths = sorted(path for package in _PACKAGES for path in (root / package).rglob("*.*"))
    return digest_of([file_digest(path) for path in paths if path.suffix not in (".md", ".pyc")])
