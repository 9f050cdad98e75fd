import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from flows.report import export as exporting
from flows.report.export import export, export_folder
from tests.flows.report.versions import INDEXED, every_task, prediction, score, version_of
from tests.helpers import json_lines
from thenwhat.errors import InputError


def written(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def only(store, system, value, **more):
    answer = prediction(system, "caters", "e", [0, 1], [0, 1], 1.0)
    return version_of(store, [score(system, "caters", value, **more)], [answer])


def test_every_benchmark_is_published_without_its_text(store, tmp_path):
    export(store, every_task(store), tmp_path / "out")
    files = written(tmp_path / "out")
    assert not any("Al " in text or "script>" in text for text in files.values())
    rows = {
        name.removeprefix("predictions/").removesuffix(f"/{INDEXED}.zero-shot.jsonl"): text
        for name, text in files.items()
        if name.startswith("predictions/")
    }
    assert json_lines(rows.pop("infilling")) == [
        {
            "example_id": "gap",
            "doc_id": "gap",
            "gold": [1],
            "rouge_l": 0.25,
            "same_verb": False,
            "novel": True,
        }
    ]
    assert rows.keys() == {"caters", "caters/authors_protocol", "mctaco", "insertion", "mine"}
    keys = {tuple(row) for text in rows.values() for row in json_lines(text)}
    assert keys == {("example_id", "doc_id", "gold", "predicted")}


def test_tables_are_of_the_merged_scores(store, tmp_path):
    out = tmp_path / "out"
    export(store, every_task(store), out, "ours")
    export(store, only(store, "pointer", 52.0, examples="bbbbbbbb2"), out)
    [note] = export(store, only(store, INDEXED, 58.0), out, "ours")
    assert note.startswith(f"Replaced the run ours of {INDEXED}")
    files = written(out)
    assert f"| {INDEXED} (ours) | Zero-shot | 58.0 (56.0–61.0) |  |  |" in files["tables.md"]
    assert f"| {INDEXED} | Zero-shot |  |  | 79.7 |" in files["tables.md"]
    assert "| pointer | Zero-shot |  | 52.0 (50.0–55.0) | 54.1 |" in files["tables.md"]
    assert r"{pointer} &  & 52.0 & 54.1 &  & 52.3 \\" in files["tables.tex"]
    # What the system's newer run did not run stays.
    assert "authors_protocol" in files["scores.jsonl"]
    assert f"predictions/caters/authors_protocol/{INDEXED}.ours.zero-shot.jsonl" in files
    assert f"predictions/mctaco/{INDEXED}.ours.zero-shot.jsonl" in files


def test_names_are_text(store, tmp_path):
    export(store, every_task(store, own="..", system=r"../é|\b*"), tmp_path / "a" / "out")
    files = written(tmp_path / "a")
    assert all(name.startswith("out/") for name in files)
    assert "out/predictions/%2E%2E/%2E.%2Fé%7C%5Cb%2A.zero-shot.jsonl" in files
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
    monkeypatch.setattr(exporting, "rated_scores", lambda _, one: [rating] * (one == rated))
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
    assert [len(own) for own in notes] == [0, 1, 0, 1] and "stands beside it" in notes[1][0]
    assert published(tmp_path / "out") == [(INDEXED, 58, False), (INDEXED, 70, True)]
    assert len([*tmp_path.glob("out/predictions/caters/*")]) == 2


def test_rows_with_no_model_stay_once_for_each_set_of_examples(store, tmp_path):
    for value, examples in [(50.0, "aaaaaaaa1"), (51.0, "bbbbbbbb2"), (50.0, "aaaaaaaa1")]:
        version = only(store, "random", value, examples=examples)
        export(store, version, tmp_path / "out", f"run-{value}")
    assert "| random | No model | 50.0 (48.0–53.0) | 51.0 (49.0–54.0) |" in (
        (tmp_path / "out/tables.md").read_text("utf-8")
    )
    assert len(published(tmp_path / "out")) == 2


def test_an_export_of_format_1_is_merged_into_and_from(store, tmp_path):
    export(store, only(store, INDEXED, 58.0), old := tmp_path / "old")
    [row] = json_lines((old / "scores.jsonl").read_text())
    del row["run"], row["model"]
    (old / "scores.jsonl").write_text(json.dumps(row | {"format": 1}))
    export_folder(old, out := tmp_path / "out", "gpu")
    assert published(out) == [(INDEXED, 58, True)]
    [before], [after] = (folder.glob("predictions/caters/*") for folder in (old, out))
    assert (after.name, after.read_text()) == (f"{INDEXED}.gpu.zero-shot.jsonl", before.read_text())
    export(store, only(store, "pointer", 52.0), old)
    assert len(json_lines((old / "scores.jsonl").read_text())) == 2


@pytest.mark.parametrize(
    "name", ["tables.md", "tables.tex", f"predictions/caters/{INDEXED}.zero-shot.jsonl"]
)
def test_a_file_of_the_users_stops_the_whole_export(store, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("# Scores of my own")
    with pytest.raises(InputError, match="would write over your file"):
        export(store, only(store, INDEXED, 58.0), tmp_path / "out")
    assert written(tmp_path / "out") == {name: "# Scores of my own"}


def test_exports_at_once_take_turns(store, tmp_path):
    versions = [only(store, f"system-{number}", 60.0) for number in range(6)]
    with ThreadPoolExecutor(6) as threads:
        [*threads.map(lambda version: export(store, version, tmp_path / "out"), versions)]
    assert len(published(tmp_path / "out")) == 6
