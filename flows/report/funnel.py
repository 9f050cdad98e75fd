"""What each stage kept and dropped, from a corpus's files to the chains that were drawn."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from storage import lineage
from storage.names import Version
from storage.records import Manifest
from storage.store import Store

_STAGES = ("ingest", "extract", "chain", "sample")
_NAMES = {"sources": "books or stories", "of 3 or more events": "chains of 3 or more events"}


class Bar(NamedTuple):
    name: str
    number: int
    percent: float  # of the longest, on a logarithmic scale: the units differ


class Stage(NamedTuple):
    name: str
    bars: list[Bar]
    drops: dict[str, int]


def funnels(store: Store, version: Version) -> Iterator[tuple[str, list[Stage]]]:
    """One for each dataset: a model that was trained on has several."""
    for dataset in lineage.ancestry(store, [version.report]):
        if dataset.stage == "sample":
            made = [m for m in lineage.ancestry(store, [dataset.reference()]) if m.stage in _STAGES]
            most = max((count for one in made for count in _counts(one).values()), default=0)
            yield dataset.artifact, [_stage(one, most) for one in made]


def _counts(manifest: Manifest) -> dict[str, int]:
    files = {"files": len(manifest.revisions["files"])} if "files" in manifest.revisions else {}
    return files | manifest.counts


def _stage(manifest: Manifest, most: int) -> Stage:
    bars = [
        Bar(_NAMES.get(name, name), count, round(100 * math.log1p(count) / math.log1p(most or 1)))
        for name, count in _counts(manifest).items()
    ]
    drops = sorted(manifest.drops.items(), key=lambda drop: -drop[1])
    return Stage(manifest.stage, bars, {reason: count for reason, count in drops if count})
