"""Publish a version, a sweep or another export to a folder, merged with what it already holds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from flows.outputs import OutputFile, write_files, writing_to
from flows.report.export_files import (
    Predictions,
    Row,
    RunKey,
    predictions_files,
    read_predictions,
    read_scores,
    read_sweeps,
    remove_legacy_files,
    rows_file,
    sorted_scores,
    without_text,
)
from flows.report.rendering import render
from flows.report.sweeps import section
from flows.report.tables import ratings_as_scores, tabulate
from storage import artifacts
from storage.identity import digest_of
from storage.names import Version
from storage.store import Store
from storage.sweeps import VALID_NAME
from tasks.report.ratings import rated_scores
from tasks.report.scores import predictions_of, scores_of
from thenwhat.benchmarks.papers import MAIN_PAPER
from thenwhat.errors import InputError
from thenwhat.models import HEURISTICS, TRAINED

_TABLES_SIGNATURE = re.compile(r"(# Scores\s+|% )Written by `thenwhat report --export`")


def export(store: Store, version: Version, folder: Path, run: str | None = None) -> list[str]:
    """Merge a version into the folder, and return notes for the user."""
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
    keys = {(key.benchmark, key.system): key for key in map(RunKey.of, scores)}
    predictions = defaultdict(list)
    for row in predictions_of(store, version):
        predictions[keys[row["benchmark"], row["system"]]].append(without_text(row))
    return _merge(folder, scores, ratings, predictions, run)


def export_folder(source: Path, folder: Path, run: str | None = None) -> list[str]:
    """Merge another export into the folder, for when its store is gone."""
    if not (scores := read_scores(source / "scores.jsonl")):
        raise InputError(f"{source} is not an export: it has no scores.jsonl with scores.")
    model_scores = [score for score in scores if not _is_baseline(score)]
    systems = {score["system"] for score in model_scores}
    if run and len({_naming_group(score) for score in model_scores}) > len(systems):
        raise InputError(f"{source} has several runs of one system, which cannot share a name.")
    predictions = read_predictions(source, map(RunKey.of, scores), scores)
    for key in map(RunKey.of, scores):
        if key not in predictions:
            raise InputError(
                f"The export {source} lacks the predictions of {key.system} on {key.benchmark}, "
                "so nothing was merged."
            )
    return _merge(folder, scores, read_scores(source / "ratings.jsonl"), predictions, run)


def export_sweep(name: str, summary: list[Row], folder: Path) -> None:
    rows = [row for row in summary if row["system"] in TRAINED]
    with _locked(folder):
        scores = read_scores(folder / "scores.jsonl") + read_scores(folder / "ratings.jsonl")
        tables = _table_files(folder, scores, read_sweeps(folder) | {name: rows})
        write_files({folder / "sweeps" / f"{name}.jsonl": rows_file(rows), **tables})


def _merge(
    folder: Path, scores: list[Row], ratings: list[Row], predictions: Predictions, run: str | None
) -> list[str]:
    if run is not None and not VALID_NAME.fullmatch(run):
        raise InputError("A run's name has up to 64 letters, digits, dots, dashes and underscores.")
    with _locked(folder):
        published = read_scores(folder / "scores.jsonl")
        run_names = _run_names(scores, published, run)

        def with_run_names(rows: list[Row]) -> list[Row]:
            return [row | {"run": run_names.get(RunKey.of(row))} for row in rows]

        new_scores = with_run_names(scores)
        notes = list(dict.fromkeys(_notes(scores, new_scores, published, run)))
        merged_scores = _replace_runs(published, new_scores)

        # A folder of an older format is migrated whole, by the first export into it.
        merged_predictions = read_predictions(folder, map(RunKey.of, new_scores), published)
        for key, name in run_names.items():
            merged_predictions[key._replace(run=name)] = predictions.get(key, [])
        files = predictions_files(folder, merged_predictions)

        merged_ratings = _replace_runs(
            _valid_ratings(folder, merged_scores), with_run_names(ratings)
        )
        if merged_ratings or (folder / "ratings.jsonl").exists():
            files[folder / "ratings.jsonl"] = rows_file(merged_ratings)
        # After the predictions, so that an interrupted migration is redone from the old files.
        files[folder / "scores.jsonl"] = rows_file(merged_scores)
        files |= _table_files(folder, merged_scores + merged_ratings, read_sweeps(folder))
        write_files(files)
        remove_legacy_files(folder, published)
    return notes


def _replace_runs(old: list[Row], new: list[Row]) -> list[Row]:
    replaced = {RunKey.of(row) for row in new}
    return sorted_scores([row for row in old if RunKey.of(row) not in replaced] + new)


def _valid_ratings(folder: Path, scores: list[Row]) -> list[Row]:
    """Ratings are of the events that one version generated, and stay only as long as those do."""
    reports = {(RunKey.of(score), score.get("report")) for score in scores}
    ratings = read_scores(folder / "ratings.jsonl")
    return [row for row in ratings if (RunKey.of(row), row.get("report")) in reports]


def _run_names(
    scores: list[Row], published: list[Row], run: str | None
) -> dict[RunKey, str | None]:
    """Name each incoming run. Unless the user names it, it replaces no different run."""
    existing = {RunKey.of(score): score for score in published}
    clashing = {
        _naming_group(score)
        for score in scores
        if (other := existing.get(RunKey.of(score))) and not _is_same_measurement(score, other)
    }
    names = {}
    for score in scores:
        name = score.get("run")
        if run and not _is_baseline(score):
            name = run
        elif _naming_group(score) in clashing:
            name = _automatic_name(score)
        names[RunKey.of(score)] = name
    return names


def _is_baseline(score: Row) -> bool:
    return score["system"] in HEURISTICS


def _naming_group(score: Row) -> object:
    """What shares a run name: all of a model's scores, or a baseline's on one benchmark."""
    return RunKey.of(score) if _is_baseline(score) else (score["system"], score.get("run"))


def _automatic_name(score: Row) -> str:
    if _is_baseline(score):
        return str(score["examples"])[:8]
    return str(score.get("report") or digest_of(score.get("budget")))[:8]


def _is_same_measurement(score: Row, other: Row) -> bool:
    if _is_baseline(score):
        return bool(score["examples"] == other["examples"])
    is_same_model = score.get("model") and score.get("model") == other.get("model")
    is_same_method = all(score.get(key) == other.get(key) for key in ("examples", "decoding"))
    return bool(is_same_model and is_same_method) or score.get("report") == other.get("report")


def _notes(
    scores: list[Row], renamed: list[Row], published: list[Row], run: str | None
) -> Iterator[str]:
    existing = {RunKey.of(score): score for score in published}
    for original, score in zip(scores, renamed, strict=True):
        if _is_baseline(score):
            continue
        other = existing.get(RunKey.of(score))
        if other and not _is_same_measurement(score, other):
            yield f"Replaced the run {score['run']} of {score['system']} ({other.get('budget')})."
        elif not run and score["run"] != original.get("run"):
            yield (
                f"The folder has another {score['system']}, so this one stands beside it as the "
                f"run {score['run']}. --run-name gives it a name of your own."
            )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / ".export.lock"))
        yield


def _table_files(
    folder: Path, scores: list[Row], sweeps: dict[str, list[Row]]
) -> dict[Path, OutputFile]:
    sections = [section(name, rows) for name, rows in sorted(sweeps.items())]
    values = {"paper": MAIN_PAPER, "tables": tabulate(scores), "sweeps": sections}
    return {
        folder / name: OutputFile(render(name, **values), _TABLES_SIGNATURE)
        for name in ("tables.md", "tables.tex")
    }
