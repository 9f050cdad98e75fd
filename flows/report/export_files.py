"""The files of an export folder: scores as JSON Lines, and predictions as Parquet.

Format 1 had no `run` or `model` in a score. Formats 1 and 2 had a JSON Lines file of predictions
for each system on each benchmark, where format 3 has one Parquet file for each benchmark.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from flows.outputs import ALREADY_CHECKED, OutputFile, check_replaceable
from storage import schemas
from thenwhat.benchmarks import spec_name
from thenwhat.errors import InputError, check_format

FORMAT = 3
Row = dict[str, Any]

_FIRST_PARQUET_FORMAT = 3
_SCORE_KEY = ("benchmark", "system", "setting", "subset", "metric")
_MEASUREMENT = ("low", "high", "n", "examples")
_SWEEP_MEAN = ("settings", "training_chains", "mean", "spread", "runs", "budget", "undertrained")
# None of these holds a benchmark's text, or text that a model generated from it.
_COLUMNS = (
    *("example_id", "doc_id", "gold", "predicted"),
    *("places", "is_invalid", "rouge_l", "same_verb", "novel"),
)
_PARQUET = re.compile("PAR1")
_METADATA_KEY = b"thenwhat.predictions"


class RunKey(NamedTuple):
    """One run of a system on a benchmark. Its scores and predictions are replaced together."""

    benchmark: str  # with the subset, if that is run separately
    system: str
    run: str | None
    setting: str

    @classmethod
    def of(cls, score: Mapping[str, Any]) -> Self:
        benchmark = spec_name(score["benchmark"], score["subset"])
        return cls(benchmark, score["system"], score.get("run") or None, score["setting"])


Predictions = dict[RunKey, list[Row]]
_PREDICTION = pa.struct([schemas.RANKINGS.field(name) for name in _COLUMNS])
_SCHEMA = pa.schema([*(pa.field(name, pa.string()) for name in RunKey._fields), *_PREDICTION])


def read_scores(path: Path) -> list[Row]:
    """Read `scores.jsonl` or `ratings.jsonl`. A missing file has no rows."""
    rows = _read_rows(path, _is_score)
    return [_upgrade_format_1(row) if row["format"] == 1 else row for row in rows]


def read_sweeps(folder: Path) -> dict[str, list[Row]]:
    paths = folder.glob("sweeps/[!.]*.jsonl")
    return {path.stem: _read_rows(path, _is_sweep_mean) for path in paths}


def rows_file(rows: Iterable[Row]) -> OutputFile:
    """Scores, ratings or a sweep's means, in the current format."""
    lines = (json.dumps(row | {"format": FORMAT}) + "\n" for row in rows)
    return OutputFile("".join(lines), ALREADY_CHECKED)


def sorted_scores(scores: Iterable[Row]) -> list[Row]:
    return sorted(scores, key=lambda score: [score.get(key) or "" for key in (*_SCORE_KEY, "run")])


def without_text(prediction: Mapping[str, Any]) -> Row:
    """The columns of a prediction that may be published."""
    return {name: prediction[name] for name in _COLUMNS if prediction.get(name) is not None}


def read_predictions(folder: Path, keys: Iterable[RunKey], published: Iterable[Row]) -> Predictions:
    """Read all predictions on the benchmarks of `keys`, and any that still need migrating."""
    legacy_files = _legacy_files(folder, published)
    predictions: Predictions = {}
    for path in {_parquet_path(folder, key) for key in [*keys, *legacy_files]}:
        predictions |= _read_parquet(path)
    for key, path in legacy_files.items():
        predictions[key] = _read_legacy_file(path)
    return predictions


def predictions_files(folder: Path, predictions: Predictions) -> dict[Path, OutputFile]:
    rows_by_path: dict[Path, list[Row]] = defaultdict(list)
    for key in sorted(predictions, key=lambda key: [part or "" for part in key]):
        key_columns = key._asdict()
        rows_by_path[_parquet_path(folder, key)] += [key_columns | row for row in predictions[key]]
    return {path: _parquet_file(rows) for path, rows in rows_by_path.items()}


def remove_legacy_files(folder: Path, scores: Iterable[Row]) -> None:
    """Finish a migration, once the files have been validated and rewritten as Parquet."""
    for key, path in _legacy_files(folder, scores).items():
        path.unlink()
        for parent in path.parents[: key.benchmark.count("/") + 1]:
            with suppress(OSError):  # it holds other files
                parent.rmdir()


def _read_rows(path: Path, is_valid: Callable[[Row], bool]) -> list[Row]:
    rows = _read_json_lines(path) if path.is_file() else []
    for row in rows:
        if not isinstance(row, dict) or not is_valid(check_format(row, FORMAT, path)):
            raise InputError(f"{path} has a line that is not a score, so nothing was merged.")
    return rows


def _read_json_lines(path: Path) -> list[Any]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
        return [json.loads(line) for line in lines if line.strip()]
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON Lines, so nothing was merged.") from None


def _is_score(row: Row) -> bool:
    is_complete = row.get("value") is None or all(row.get(key) is not None for key in _MEASUREMENT)
    return is_complete and all(isinstance(row.get(key), str) for key in _SCORE_KEY)


def _is_sweep_mean(row: Row) -> bool:
    return _is_score(row) and row.keys() >= set(_SWEEP_MEAN)


def _parquet_path(folder: Path, key: RunKey) -> Path:
    # Lower case, or two benchmarks could clash on a case-insensitive file system.
    return folder / "predictions" / f"{_quote(key.benchmark.partition('/')[0].lower())}.parquet"


def _parquet_file(rows: list[Row]) -> OutputFile:
    schema = _SCHEMA.with_metadata({_METADATA_KEY: json.dumps({"format": FORMAT})})
    sink = pa.BufferOutputStream()
    table = pa.Table.from_pylist(rows, schema)
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return OutputFile(sink.getvalue().to_pybytes(), _PARQUET)


def _read_parquet(path: Path) -> Predictions:
    check_replaceable(path, _PARQUET)
    if not (path.exists() and path.stat().st_size):
        return {}
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            metadata = parquet.schema_arrow.metadata or {}
            check_format(json.loads(metadata.get(_METADATA_KEY, "{}")), FORMAT, path)
            if parquet.schema_arrow.names != _SCHEMA.names:
                raise InputError(f"{path} has other columns than an export's: move it.")
            rows = parquet.read(use_threads=False).to_pylist()
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read, so nothing was merged: {error}") from None
    predictions = defaultdict(list)
    for row in rows:
        predictions[RunKey(*(row[name] for name in RunKey._fields))].append(without_text(row))
    return dict(predictions)


def _upgrade_format_1(score: Row) -> Row:
    if score["metric"] == "pairwise_accuracy":
        score.setdefault("chance", 50.0)  # the first reports stored none, and had only this metric
    return score | {"model": None, "run": None}


def _legacy_files(folder: Path, scores: Iterable[Row]) -> dict[RunKey, Path]:
    paths = {}
    for score in scores:
        if score["format"] >= _FIRST_PARQUET_FORMAT:
            continue
        key = RunKey.of(score)
        subfolders = [score["benchmark"]]
        if key.benchmark != score["benchmark"]:
            subfolders.append(score["subset"])
        name = ".".join(filter(None, (key.system, key.run, key.setting, "jsonl")))
        paths[key] = folder.joinpath("predictions", *map(_quote, [*subfolders, name]))
    return {key: path for key, path in paths.items() if path.is_file()}


def _read_legacy_file(path: Path) -> list[Row]:
    """Refuse a file that would not survive the migration exactly, such as one with added keys."""
    rows = _read_json_lines(path)
    with suppress(pa.ArrowException, AttributeError, OverflowError, TypeError):
        if [without_text(row) for row in pa.array(rows, _PREDICTION).to_pylist()] == rows:
            return rows
    raise InputError(f"{path} has a line that is not a prediction, so nothing was merged.")


def _quote(name: str) -> str:
    """Percent-encode a name so that it is one safe path component."""

    def encode(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    return re.sub(r"^\.|[^\w.+-]|\.$", encode, name)
