"""Publish a version's scores and predictions to a folder, merged with what that holds."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from storage.names import Version
from storage.store import Store
from tasks.scoring import predictions_of, scores_of
from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError
from thenwhat.formats import check_format

_FORMAT = 1
_CELL = ("benchmark", "system", "setting", "subset", "metric")


def export(store: Store, version: Version, folder: Path) -> None:
    scores = [
        {**score, "report": version.report.artifact, "format": _FORMAT}
        for score in scores_of(store, version)
    ]
    # A system's rows for a benchmark are replaced together, as their predictions are.
    replaced = {_file_name(score) for score in scores}
    kept = [score for score in _published(folder) if _file_name(score) not in replaced]

    file_names = {(s["benchmark"], s["system"]): _file_name(s) for s in scores}
    predictions = defaultdict(list)
    for row in predictions_of(store, version):
        brief = {key: row[key] for key in ("example_id", "doc_id", "gold", "predicted")}
        predictions[file_names[row["benchmark"], row["system"]]].append(brief)
    for name, rows in predictions.items():
        _write(folder / "predictions" / name, rows)
    _write(folder / "scores.jsonl", sorted(kept + scores, key=lambda s: [s[key] for key in _CELL]))


def _file_name(score: dict[str, Any]) -> str:
    return f"{score['benchmark']}/{score['system']}.{score['setting']}.jsonl"


def _published(folder: Path) -> list[dict[str, Any]]:
    path = folder / "scores.jsonl"
    lines = read_text(path).split("\n") if path.exists() else []
    try:
        return [check_format(json.loads(line), _FORMAT, path) for line in lines if line.strip()]
    except json.JSONDecodeError:
        raise InputError(f"{path} is not JSON Lines, so nothing was merged into it.") from None


def _write(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".partial")
    draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
    draft.replace(path)
