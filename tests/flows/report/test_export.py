import json

import pytest

from flows import export as exporting
from flows.export import export
from tests.flows.report.versions import INDEXED, every_task, prediction, score, version_of
from tests.helpers import json_lines
from thenwhat.errors import InputError


def written(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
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
    export(store, every_task(store), out)
    export(store, only(store, "pointer", 52.0, examples="bbbbbbbb2"), out)
    export(store, only(store, INDEXED, 58.0), out)
    files = written(out)
    assert f"| {INDEXED} | Zero-shot | 58.0 (56.0–61.0) |  | 79.7 |" in files["tables.md"]
    assert "| pointer | Zero-shot |  | 52.0 (50.0–55.0) | 54.1 |" in files["tables.md"]
    assert r"{pointer} &  & 52.0 & 54.1 &  & 52.3 \\" in files["tables.tex"]
    # What the system's newer run did not run stays.
    assert "authors_protocol" in files["scores.jsonl"]
    assert f"predictions/caters/authors_protocol/{INDEXED}.zero-shot.jsonl" in files
    assert f"predictions/mctaco/{INDEXED}.zero-shot.jsonl" in files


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
        export(store, version, out)
    assert len(json_lines(written(out)["ratings.jsonl"])) == 1
    assert "| 1.25 (1.00–1.50) | 1.50 |" in written(out)["tables.md"]
    export(store, every_task(store, own="another"), out)
    assert "1.25" not in written(out)["tables.md"] + written(out)["ratings.jsonl"]


@pytest.mark.parametrize("line", ["{", "[]", json.dumps({"format": 1, "system": "x"})])
def test_nothing_is_merged_into_another_kind_of_file(store, tmp_path, line):
    (out := tmp_path / "out").mkdir()
    (out / "scores.jsonl").write_text(line)
    with pytest.raises(InputError, match="nothing was merged"):
        export(store, only(store, INDEXED, 58.0), out)
    assert written(out) == {"scores.jsonl": line}
