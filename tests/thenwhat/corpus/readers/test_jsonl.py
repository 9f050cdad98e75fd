import json

import pytest

from tests.corpus_files import narration, read
from thenwhat.corpus import limits
from thenwhat.corpus.readers import json_stream


@pytest.mark.parametrize("name", ["stories.jsonl", "stories.txt"])
def test_json_lines_keep_their_dialogue_and_survive_bad_records(tmp_path, name):
    lines = ['{"id": 7, "text": "\\"Hi,\\" I said. I left."}', "", "{oops", '{"tale": "x"}', "[1]"]
    document, *problems = read(tmp_path, name, "\n".join(lines))
    assert (document.name, narration(document)) == ("7", ['"Hi," I said. I left.'])
    assert [problem.detail[:6] for problem in problems] == ["line 3", "line 4", "line 5"]


def test_deep_json_costs_only_its_line(tmp_path):
    depths = [*range(800, 1001), 100_000]
    lines = [f'{{"text": "Al woke.", "id": {"[" * depth}{"]" * depth}}}' for depth in depths]
    *_, problem, last = read(tmp_path, "a.jsonl", "\n".join([*lines, '{"text": "Bo woke."}']))
    assert (problem.place, last.text) == (f"line {len(lines)}", "Bo woke.")


STORIES = ['Zoë said "no" \U0001f600.', "Bo left, [sic] {twice}."]
RECORDS = [{"id": -1.5e10, "text": text, "score": float("nan"), "ok": True} for text in STORIES]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps(STORIES)),
        ("a.json", json.dumps({"authors": [{"name": "Cy"}], "data": RECORDS}, indent=1)),
        ("a.json", "\n".join(json.dumps(record) for record in RECORDS)),
        ("a.json", "\n".join(json.dumps(record, indent=1) for record in RECORDS)),
        ("a.jsonl", json.dumps(RECORDS, indent=1)),
        ("a.txt", json.dumps(RECORDS, indent=1)),
        ("a.log", "\n".join(json.dumps(record) for record in RECORDS)),
    ],
)
def test_json_reads_the_same_wherever_its_window_ends(tmp_path, monkeypatch, name, content):
    for size in range(1, 40):
        monkeypatch.setattr(json_stream, "_READ_CHARACTERS", size)
        assert [document.text for document in read(tmp_path, name, content)] == STORIES


def test_an_array_may_be_longer_than_a_line_but_its_record_may_not(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 100)
    *documents, problem = read(tmp_path, "a.json", json.dumps(["Al woke."] * 500 + ["a" * 500]))
    assert (len(documents), problem.reason) == (500, "too large")


@pytest.mark.parametrize("rest", ["", ',{"te', ",oops]", '"Bo"]', "," + "[" * 100_000])
def test_a_broken_array_keeps_the_records_before_the_fault(tmp_path, rest):
    bad, document, problem = read(tmp_path, "a.json", f'[7, {{"text": "Al woke."}}\n{rest}')
    assert (bad.place, document.text) == ("record 1", "Al woke.")
    assert problem.detail.endswith("line 2)")
