"""Publish a version or a sweep to a folder, merged with what that holds."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import starmap
from pathlib import Path
from typing import Any

from flows.report.paper import PAPER
from flows.report.rendering import render
from flows.report.sweep_tables import section
from flows.report.tables import ratings_as_scores, tabulate
from storage.names import Version
from storage.store import Store
from tasks.ratings import rated_scores
from tasks.scoring import predictions_of, scores_of
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError
from thenwhat.formats import check_format
from thenwhat.models import TRAINED

_FORMAT = 1
_CELL = ("benchmark", "system", "setting", "subset", "metric")
_MEASURED = ("low", "high", "n", "examples")
_AVERAGED = ("settings", "training_chains", "mean", "spread", "runs", "budget", "undertrained")
# No key that holds a benchmark's text, or text that a model wrote from it.
_ORDERING: tuple[str, ...] = ("example_id", "doc_id", "gold", "predicted")
_INFILLING = ("example_id", "doc_id", "gold", "rouge_l", "same_verb", "novel")
_Row = dict[str, Any]


def export(store: Store, version: Version, folder: Path) -> list[str]:
    """Says which models of another budget it took the place of."""
    made_by = {"report": version.report.artifact, "format": _FORMAT}
    scores = [score | made_by for score in scores_of(store, version)]
    rated = ratings_as_scores(rated_scores(store, version), scores, version.report.artifact)
    # The scores of one file of predictions are replaced together, as that file is.
    replaced = {*map(_file_of, scores)}
    published, ratings = _published(folder / "scores.jsonl"), _published(folder / "ratings.jsonl")
    merged = [score for score in published if _file_of(score) not in replaced] + scores
    # Ratings are of the events that one version wrote, and stay for as long as those do.
    writers = {(_file_of(score), score.get("report")) for score in merged}
    ratings = [row for row in ratings if (_file_of(row), row.get("report")) in writers]
    ratings = [row for row in ratings if _file_of(row) not in {*map(_file_of, rated)}]
    ratings += ({**row, **made_by} for row in rated)
    tables = _tables([*merged, *ratings], _published_sweeps(folder))

    for file, rows in _predictions(store, version, scores).items():
        _write_rows(folder / "predictions" / file, rows)
    _write_rows(folder / "scores.jsonl", _in_order(merged))
    if ratings or (folder / "ratings.jsonl").exists():
        _write_rows(folder / "ratings.jsonl", _in_order(ratings))
    for name, text in tables.items():
        write_text(folder / name, text)
    budgets = {_file_of(score): score["budget"] for score in scores}
    ousted = (s for s in published if budgets.get(_file_of(s), s.get("budget")) != s.get("budget"))
    return [*dict.fromkeys(f"{score['system']} ({score.get('budget')})" for score in ousted)]


def export_sweep(name: str, summary: list[_Row], folder: Path) -> None:
    rows = [row | {"format": _FORMAT} for row in summary if row["system"] in TRAINED]
    scores = [*_published(folder / "scores.jsonl"), *_published(folder / "ratings.jsonl")]
    tables = _tables(scores, _published_sweeps(folder) | {name: rows})
    _write_rows(folder / "sweeps" / f"{name}.jsonl", rows)
    for file, text in tables.items():
        write_text(folder / file, text)


def _tables(scores: list[_Row], sweeps: dict[str, list[_Row]]) -> dict[str, str]:
    """By file name."""
    shown = {"tables": tabulate(scores), "sweeps": [*starmap(section, sorted(sweeps.items()))]}
    return {name: render(name, paper=PAPER, **shown) for name in ("tables.md", "tables.tex")}


def write_text(path: Path, text: str) -> None:
    """Whole or not at all."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, so no file can be written in its place.")
    draft = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text.encode())
    except (FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be written ({error.strerror}).") from None
    draft.replace(path)


def _predictions(store: Store, version: Version, scores: list[_Row]) -> dict[Path, list[_Row]]:
    files = {(_run_as(score), score["system"]): _file_of(score) for score in scores}
    found = defaultdict(list)
    for row in predictions_of(store, version):
        keys = _INFILLING if row["benchmark"] == "infilling" else _ORDERING
        keys += ("places", "is_invalid") * ("places" in row)
        found[files[row["benchmark"], row["system"]]].append({key: row[key] for key in keys})
    return found


def _run_as(score: Any) -> str:
    apart = f"{score['benchmark']}/{score['subset']}"
    return apart if apart in BENCHMARKS else str(score["benchmark"])


def _file_of(score: Any) -> Path:
    folders = _run_as(score).split("/") if _run_as(score) in BENCHMARKS else [score["benchmark"]]
    parts = *folders, f"{score['system']}.{score['setting']}.jsonl"
    return Path(*(re.sub(r"^\.|[^\w.+-]|\.$", _in_hex, part) for part in parts))


def _in_hex(sign: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in sign[0].encode())


def _is_score(row: _Row) -> bool:
    is_whole = row.get("value") is None or all(row.get(key) is not None for key in _MEASURED)
    return is_whole and all(isinstance(row.get(key), str) for key in _CELL)


def _is_a_mean(row: _Row) -> bool:
    return _is_score(row) and row.keys() >= {*_AVERAGED}


def _published_sweeps(folder: Path) -> dict[str, list[_Row]]:
    return {path.stem: _published(path, _is_a_mean) for path in folder.glob("sweeps/[!.]*.jsonl")}


def _published(path: Path, belongs: Callable[[_Row], bool] = _is_score) -> list[_Row]:
    lines = read_text(path).split("\n") if path.is_file() else []
    try:
        rows = [json.loads(line) for line in lines if line.strip()]
    except json.JSONDecodeError:
        raise InputError(f"{path} is not JSON Lines, so nothing was merged into it.") from None
    for row in rows:
        if not isinstance(row, dict) or not belongs(check_format(row, _FORMAT, path)):
            raise InputError(f"{path} has a line that is no score, so nothing was merged into it.")
    return rows


def _in_order(scores: list[_Row]) -> list[_Row]:
    return sorted(scores, key=lambda score: [score[key] for key in _CELL])


def _write_rows(path: Path, rows: Iterable[_Row]) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
