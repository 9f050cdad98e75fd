import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest

from flows.report.export import export, export_folder
from tests.flows.report.versions import (
    INDEXED,
    every_task,
    exported_predictions,
    prediction,
    score,
    version_of,
)
from tests.helpers import json_lines
from thenwhat.errors import InputError


def written(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {
        path.relative_to(folder).as_posix(): path.read_bytes().decode(errors="backslashreplace")
        for path in files
    }


def only(store, system, value, **more):
    answer = prediction(system, "caters", "e", [0, 1], [0, 1], 1.0)
    return version_of(store, [score(system, "caters", value, **more)], [answer])


def test_every_benchmark_is_published_without_its_text(store, tmp_path):
    export(store, every_task(store), tmp_path / "out")
    predictions = exported_predictions(tmp_path / "out")
    published_text = str([written(tmp_path / "out"), predictions])
    assert "Al " not in published_text and "script>" not in published_text
    assert {key[1:] for key in predictions} == {(INDEXED, None, "zero-shot")}
    rows = {key[0]: run for key, run in predictions.items()}
    assert rows.pop("infilling") == [
        {
            "example_id": "gap",
            "doc_id": "gap",
            "gold": [1],
            "predicted": [],
            "rouge_l": 0.25,
            "same_verb": False,
            "novel": True,
        }
    ]
    assert rows.keys() == {"caters", "caters/authors_protocol", "mctaco", "insertion", "mine"}
    keys = {tuple(row) for run in rows.values() for row in run}
    assert keys == {("example_id", "doc_id", "gold", "predicted")}


def test_tables_are_of_the_merged_scores(store, tmp_path):
    out = tmp_path / "out"
    export(store, every_task(store), out, "ours")
    export(store, only(store, "pointer", 52.0, examples="bbbbbbbb2"), out)
    [note] = export(store, only(store, INDEXED, 58.0), out, "ours")
    assert note.startswith(f"Replaced the run ours of {INDEXED}")
    files = written(out)
    assert f"| {INDEXED} (ours) | Zero-shot | 58.0 (56.0–61.0) |  | 79.7 |" in files["tables.md"]
    assert "| pointer | Zero-shot |  | 52.0 (50.0–55.0) | 54.1 |" in files["tables.md"]
    assert r"{pointer} &  & 52.0 & 54.1 &  & 52.3 \\" in files["tables.tex"]
    # What the system's newer run did not run stays.
    assert "authors_protocol" in files["scores.jsonl"]
    predictions = exported_predictions(out)
    assert ("caters/authors_protocol", INDEXED, "ours", "zero-shot") in predictions
    assert ("mctaco", INDEXED, "ours", "zero-shot") in predictions
    assert [row["example_id"] for row in predictions["caters", INDEXED, "ours", "zero-shot"]] == [
        "e"
    ]


def test_names_are_text(store, tmp_path):
    export(store, every_task(store, own="..", system=r"../é|\b*"), tmp_path / "a" / "out")
    files = written(tmp_path / "a")
    assert all(name.startswith("out/") for name in files)
    assert "out/predictions/%2E%2E.parquet" in files
    assert ("..", r"../é|\b*", None, "zero-shot") in exported_predictions(tmp_path / "a/out")
    assert r"| ../é\|\\b\* | Zero-shot |" in files["out/tables.md"]
    assert r"{../é\textbar{}\textbackslash{}b{*}} &" in files["out/tables.tex"]


def test_ratings_stay_for_as_long_as_the_events_that_were_rated(store, tmp_path, monkeypatch):
    out, rated = tmp_path / "out", every_task(store)
    rating = {
        "system": INDEXED,
        "metric": "coherence",
        "value": 1.25,
        "low": 1,
        "high": 1.5,
        "n": 30,
        "raters": 5,
    }
    monkeypatch.setattr(
        "flows.report.export.rated_scores", lambda _, version: [rating] if version == rated else []
    )
    for version in (rated, rated, only(store, "pointer", 52.0)):
        export(store, version, out, "ours")
    assert len(json_lines(written(out)["ratings.jsonl"])) == 1
    assert "| 1.25 (1.00–1.50) |" in written(out)["tables.md"]
    export(store, every_task(store, own="another"), out, "ours")
    assert "1.25" not in written(out)["tables.md"] + written(out)["ratings.jsonl"]


@pytest.mark.parametrize("line", ["{", "[]", json.dumps({"format": 1, "system": "x"})])
def test_nothing_is_merged_into_another_kind_of_file(store, tmp_path, line):
    (out := tmp_path / "out").mkdir()
    (out / "scores.jsonl").write_text(line)
    with pytest.raises(InputError, match="nothing was merged"):
        export(store, only(store, INDEXED, 58.0), out)
    assert written(out) == {"scores.jsonl": line}


def published(folder):
    rows = json_lines((folder / "scores.jsonl").read_text())
    return sorted((row["system"], row["value"], bool(row["run"])) for row in rows)


def test_no_export_replaces_another_runs_rows(store, tmp_path):
    first, second = only(store, INDEXED, 58.0), only(store, INDEXED, 70.0)
    notes = [export(store, version, tmp_path / "out") for version in (first, second, first, second)]
    assert [len(note) for note in notes] == [0, 1, 0, 1] and "stands beside it" in notes[1][0]
    assert published(tmp_path / "out") == [(INDEXED, 58, False), (INDEXED, 70, True)]
    assert len(exported_predictions(tmp_path / "out")) == 2


def test_rows_with_no_model_stay_once_for_each_set_of_examples(store, tmp_path):
    for value, examples in [(50.0, "aaaaaaaa1"), (51.0, "bbbbbbbb2"), (50.0, "aaaaaaaa1")]:
        version = only(store, "random", value, examples=examples)
        export(store, version, tmp_path / "out", f"run-{value}")
    assert "| random | No model | 50.0 (48.0–53.0) | 51.0 (49.0–54.0) |" in (
        (tmp_path / "out/tables.md").read_text("utf-8")
    )
    assert len(published(tmp_path / "out")) == 2


@pytest.mark.parametrize("name", ["tables.md", "tables.tex", "predictions/caters.parquet"])
def test_a_file_of_the_users_stops_the_whole_export(store, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("# Scores of my own")
    with pytest.raises(InputError, match="would write over your file"):
        export(store, only(store, INDEXED, 58.0), tmp_path / "out")
    assert written(tmp_path / "out") == {name: "# Scores of my own"}


def test_exports_at_once_take_turns(store, tmp_path):
    versions = [only(store, f"system-{number}", 60.0) for number in range(6)]
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda version: export(store, version, tmp_path / "out"), versions))
    assert len(published(tmp_path / "out")) == len(exported_predictions(tmp_path / "out")) == 6


@pytest.fixture
def old_export(tmp_path):
    """Written by the last release that kept predictions as JSON Lines."""
    with tarfile.open(Path(__file__).with_name("export-format-2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "export"


def old_predictions(folder):
    runs = {}
    for path in folder.glob("predictions/**/*.jsonl"):
        benchmark = unquote(path.parent.relative_to(folder / "predictions").as_posix())
        system, *run, setting = path.stem.split(".")
        runs[benchmark, system, ".".join(run) or None, setting] = json_lines(path.read_text())
    assert len(runs) == 7
    return runs


def test_an_old_export_is_migrated_by_the_first_export_into_it(store, old_export):
    before, old_scores = old_predictions(old_export), published(old_export)
    (old_export / "predictions/caters/notes.jsonl").write_text("Mine")
    export(store, only(store, "pointer", 52.0), old_export)
    after = exported_predictions(old_export)
    assert after.pop(("caters", "pointer", None, "zero-shot"))
    assert after == before
    assert published(old_export) == sorted([*old_scores, ("pointer", 52.0, False)])
    assert {row["format"] for row in json_lines(written(old_export)["scores.jsonl"])} == {3}
    left = {path.name for path in old_export.glob("predictions/**/*") if path.suffix != ".parquet"}
    assert left == {"caters", "notes.jsonl"}


def test_an_old_export_is_read_and_left_unchanged(old_export, tmp_path):
    before = written(old_export)
    export_folder(old_export, out := tmp_path / "out")
    assert exported_predictions(out) == old_predictions(old_export)
    assert written(old_export) == before
    export_folder(out, again := tmp_path / "again")
    assert written(again) == written(out)


def test_an_export_of_format_1_is_merged_into_and_from(store, old_export, tmp_path):
    rows = [row for row in json_lines(written(old_export)["scores.jsonl"]) if not row.pop("run")]
    for row in rows:
        del row["model"], row["chance"]
    lines = (json.dumps(row | {"format": 1}) + "\n" for row in rows)
    (old_export / "scores.jsonl").write_text("".join(lines))
    export_folder(old_export, out := tmp_path / "out", "gpu")
    assert published(out) == sorted((INDEXED, row["value"], True) for row in rows)
    assert "| Chance | No model | 50.0 |" in written(out)["tables.md"]
    assert exported_predictions(out) == {
        (benchmark, system, "gpu", setting): run
        for (benchmark, system, _, setting), run in old_predictions(old_export).items()
        if system == INDEXED
    }
    export(store, only(store, "pointer", 52.0), old_export)
    assert len(published(old_export)) == len(rows) + 1


@pytest.mark.parametrize("files_replaced", [0, 3, 6, 7])
def test_an_interrupted_migration_loses_nothing(old_export, monkeypatch, files_replaced):
    before, replace, calls = old_predictions(old_export), Path.replace, count()

    def interrupted_replace(source, target):
        if next(calls) == files_replaced:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted_replace)
    with pytest.raises(KeyboardInterrupt):
        export_folder(old_export, old_export)
    export_folder(old_export, old_export)
    assert exported_predictions(old_export) == before


@pytest.mark.parametrize("line", ["{", "7", "null", '{"gold": [1], "note": "mine"}', '{"gold": 1}'])
def test_an_edited_old_file_stops_the_migration(store, old_export, line):
    (old_export / f"predictions/mctaco/{INDEXED}.zero-shot.jsonl").write_text(line)
    before = written(old_export)
    with pytest.raises(InputError, match=r"zero-shot\.jsonl .* nothing was merged"):
        export(store, only(store, "pointer", 52.0), old_export)
    assert written(old_export) == before


def rewritten(path, metadata):
    pq.write_table(pq.read_table(path).replace_schema_metadata(metadata), path)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"caters")] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda path: rewritten(path, {}), "not written by thenwhat"),
        (lambda path: rewritten(path, {"thenwhat.predictions": '{"format": 4}'}), "upgrade"),
        (lambda path: path.write_bytes(path.read_bytes()[:100]), "cannot be read"),
        (flip_a_bit, "cannot be read"),
    ],
)
def test_a_foreign_newer_or_corrupt_parquet_file_is_kept(store, tmp_path, change, message):
    export(store, only(store, INDEXED, 58.0), out := tmp_path / "out")
    change(out / "predictions/caters.parquet")
    before = written(out)
    with pytest.raises(InputError, match=message):
        export(store, only(store, "pointer", 52.0), out)
    assert written(out) == before


def test_an_export_without_its_predictions_is_no_source(store, tmp_path):
    export(store, only(store, INDEXED, 58.0), source := tmp_path / "source")
    (source / "predictions/caters.parquet").unlink()
    with pytest.raises(InputError, match=f"lacks the predictions of {INDEXED} on caters"):
        export_folder(source, tmp_path / "out")
