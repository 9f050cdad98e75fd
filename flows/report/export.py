"""Publish a version, a sweep or another export to a folder, merged with what that holds."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any

from filelock import FileLock

from flows.outputs import OutputFile, write_files, writing_to
from flows.report.rendering import render
from flows.report.sweeps import section
from flows.report.tables import WITHOUT_A_MODEL, ratings_as_scores, tabulate
from storage import artifacts
from storage.identity import digest_of
from storage.names import Version
from storage.store import Store
from storage.sweeps import VALID_NAME
from tasks.report.ratings import rated_scores
from tasks.report.scores import predictions_of, scores_of
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError, check_format
from thenwhat.models import TRAINED

_FORMAT = 2  # a row of format 1 has no `run` or `model`
_CELL = ("benchmark", "system", "setting", "subset", "metric")
_MEASURED = ("low", "high", "n", "examples")
_AVERAGED = ("settings", "training_chains", "mean", "spread", "runs", "budget", "undertrained")
# No key that holds a benchmark's text, or text that a model wrote from it.
_ORDERING: tuple[str, ...] = ("example_id", "doc_id", "gold", "predicted")
_INFILLING = ("example_id", "doc_id", "gold", "rouge_l", "same_verb", "novel")
_TABLES = re.compile(r"(# Scores\s+|% )Written by `thenwhat report --export`")
_PREDICTIONS = re.compile(r'{"example_id": ".*", "doc_id": ".*", "gold": \[')
_CHECKED_ON_READING = re.compile("")
_Row = dict[str, Any]


def export(store: Store, version: Version, folder: Path, run: str | None = None) -> list[str]:
    """Gives notes for the user."""
    evaluation = artifacts.load(store, version.evaluation)
    revisions = evaluation.revisions.get("systems", {})
    models = revisions | {system: model.digest for system, model in version.models.items()}
    made_by = {"report": version.report.artifact}
    scores = [
        score | made_by | {"model": (model := models.get(score["system"])) and digest_of(model)[:8]}
        for score in scores_of(store, version)
    ]
    rated = ratings_as_scores(rated_scores(store, version), scores, version.report.artifact)
    ratings = [{**row, **made_by} for row in rated]
    return _merge(folder, scores, ratings, _predictions(store, version, scores), run)


def export_folder(source: Path, folder: Path, run: str | None = None) -> list[str]:
    """From what an export wrote elsewhere, when its store is gone."""
    if not (scores := _published(source / "scores.jsonl")):
        raise InputError(f"{source} is no export: it has no scores.jsonl with scores.")
    runs = {_group(score) for score in scores if score["system"] not in WITHOUT_A_MODEL}
    if run and len(runs) > len({score["system"] for score in scores} - {*WITHOUT_A_MODEL}):
        raise InputError(f"{source} has several runs of one system, which cannot share a name.")
    predictions = {}
    for file in dict.fromkeys(map(_file_of, scores)):
        if not (path := source / "predictions" / file).is_file():
            raise InputError(f"The export {source} lacks {path}, so nothing was merged.")
        predictions[file] = read_text(path)
    return _merge(folder, scores, _published(source / "ratings.jsonl"), predictions, run)


def export_sweep(name: str, summary: list[_Row], folder: Path) -> None:
    rows = [row | {"format": _FORMAT} for row in summary if row["system"] in TRAINED]
    with _taking_turns(folder):
        scores = [*_published(folder / "scores.jsonl"), *_published(folder / "ratings.jsonl")]
        tables = _tables(folder, scores, _published_sweeps(folder) | {name: rows})
        write_files({folder / "sweeps" / f"{name}.jsonl": _as_lines(rows), **tables})


def _merge(
    folder: Path,
    scores: list[_Row],
    rated: list[_Row],
    predictions: dict[Path, str],
    run: str | None,
) -> list[str]:
    """The scores of one file of predictions are replaced together, as that file is."""
    if run is not None and not VALID_NAME.fullmatch(run):
        raise InputError("A run's name has up to 64 letters, digits, dots, dashes and underscores.")
    with _taking_turns(folder):
        published = _published(folder / "scores.jsonl")
        names = _run_names(scores, published, run)

        def named(row: _Row) -> _Row:
            return row | {"run": names.get(_file_of(row)), "format": _FORMAT}

        files = {
            folder / "predictions" / _file_of(named(score)): OutputFile(text, _PREDICTIONS)
            for score in scores
            if (text := predictions.get(_file_of(score)))
        }
        notes = [*dict.fromkeys(_notes(scores, [*map(named, scores)], published, run))]
        scores, rated = [*map(named, scores)], [*map(named, rated)]
        replaced = {*map(_file_of, scores)}
        merged = [score for score in published if _file_of(score) not in replaced] + scores
        # Ratings are of the events that one version wrote, and stay for as long as those do.
        writers = {(_file_of(score), score.get("report")) for score in merged}
        ratings = _published(folder / "ratings.jsonl")
        ratings = [row for row in ratings if (_file_of(row), row.get("report")) in writers]
        ratings = [row for row in ratings if _file_of(row) not in {*map(_file_of, rated)}] + rated
        if ratings or (folder / "ratings.jsonl").exists():
            files[folder / "ratings.jsonl"] = _as_lines(_in_order(ratings))
        files[folder / "scores.jsonl"] = _as_lines(_in_order(merged))
        write_files(files | _tables(folder, [*merged, *ratings], _published_sweeps(folder)))
    return notes


def _run_names(
    scores: list[_Row], published: list[_Row], run: str | None
) -> dict[Path, str | None]:
    """For each file of predictions. Unless the user names the run, it takes no other's place."""
    holders = {_file_of(score): score for score in published}
    clashing = {
        _group(score)
        for score in scores
        if _file_of(score) in holders and not _are_alike(score, holders[_file_of(score)])
    }
    names = {}
    for score in scores:
        name = score.get("run")
        if run and score["system"] not in WITHOUT_A_MODEL:
            name = run
        elif _group(score) in clashing:
            name = _identity(score)
        names[_file_of(score)] = name
    return names


def _group(score: _Row) -> object:
    """What shares a name: a model's scores, or without a model those on one set of examples."""
    if score["system"] in WITHOUT_A_MODEL:
        return _file_of(score)
    return score["system"], score.get("run")


def _identity(score: _Row) -> str:
    if score["system"] in WITHOUT_A_MODEL:
        return str(score["examples"])[:8]
    return str(score.get("report") or digest_of(score.get("budget")))[:8]


def _are_alike(score: _Row, other: _Row) -> bool:
    """Whether they measure the same thing, so that one may stand in for the other."""
    if score["system"] in WITHOUT_A_MODEL:
        return bool(score["examples"] == other["examples"])
    is_same_model = score.get("model") and score.get("model") == other.get("model")
    is_same_way = all(score.get(key) == other.get(key) for key in ("examples", "decoding"))
    return bool(is_same_model and is_same_way) or score.get("report") == other.get("report")


def _notes(
    given: list[_Row], named: list[_Row], published: list[_Row], run: str | None
) -> Iterator[str]:
    holders = {_file_of(score): score for score in published}
    for before, score in zip(given, named, strict=True):
        if score["system"] in WITHOUT_A_MODEL:
            continue
        holder = holders.get(_file_of(score))
        if holder and not _are_alike(score, holder):
            yield f"Replaced the run {score['run']} of {score['system']} ({holder.get('budget')})."
        elif not run and score["run"] != before.get("run"):
            yield (
                f"The folder has another {score['system']}, so this one stands beside it as the "
                f"run {score['run']}. --run-name gives it a name of your own."
            )


@contextmanager
def _taking_turns(folder: Path) -> Iterator[None]:
    with ExitStack() as holding:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            holding.enter_context(FileLock(folder / ".export.lock"))
        yield


def _tables(
    folder: Path, scores: list[_Row], sweeps: dict[str, list[_Row]]
) -> dict[Path, OutputFile]:
    shown = {"tables": tabulate(scores), "sweeps": [*starmap(section, sorted(sweeps.items()))]}
    return {
        folder / name: OutputFile(render(name, paper=TEMPORALBART, **shown), _TABLES)
        for name in ("tables.md", "tables.tex")
    }


def _predictions(store: Store, version: Version, scores: list[_Row]) -> dict[Path, str]:
    files = {(_run_as(score), score["system"]): _file_of(score) for score in scores}
    found = defaultdict(list)
    for row in predictions_of(store, version):
        keys = _INFILLING if row["benchmark"] == "infilling" else _ORDERING
        keys += ("places", "is_invalid") * ("places" in row)
        found[files[row["benchmark"], row["system"]]].append({key: row[key] for key in keys})
    return {file: _as_lines(rows).text for file, rows in found.items()}


def _run_as(score: Any) -> str:
    apart = f"{score['benchmark']}/{score['subset']}"
    return apart if apart in BENCHMARKS else str(score["benchmark"])


def _file_of(score: Any) -> Path:
    folders = _run_as(score).split("/") if _run_as(score) in BENCHMARKS else [score["benchmark"]]
    name = ".".join(filter(None, (score["system"], score.get("run"), score["setting"], "jsonl")))
    parts = *folders, name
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
    return sorted(scores, key=lambda score: [score.get(key) or "" for key in (*_CELL, "run")])


def _as_lines(rows: Iterable[_Row]) -> OutputFile:
    return OutputFile("".join(json.dumps(row) + "\n" for row in rows), _CHECKED_ON_READING)
