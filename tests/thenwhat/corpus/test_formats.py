import gzip
import os
import pickle
import random
from pathlib import Path

import pytest

from tests.corpus_files import epub, parquet, read, ready_chain, zipped
from thenwhat.corpus import FORMATS, Format, reader_version
from thenwhat.corpus.discovery import find_files
from thenwhat.corpus.document import Document, Problem

DAY = ["Al woke", "Al ate eggs", "Al left"]


def test_a_zip_is_read_as_a_folder(tmp_path):
    members = {
        "b/two.csv.gz": gzip.compress(b"text\nBo woke.\n"),
        "../one.txt": "Al woke.".encode("utf-16"),
        "c.parquet": parquet(text=["Cy woke."]),
        "d.pkl": pickle.dumps([ready_chain(DAY, [0, 1, 2])]),
        "e.epub": epub({"a": "Ed woke."}, ['idref="a"']),
        "f.jsonl": "{oops",
        "g.png": "",
        "h.zip": zipped({"a.txt": "Hal woke."}),
        "__MACOSX/one.txt": "\0",
        "b/.hidden.txt": "Unread.",
    }
    *documents, bad, unknown, nested = read(tmp_path, "a.zip", zipped(members))
    assert [result.text.split()[0] for result in documents] == ["Al", "Bo", "Cy", "Al", "Ed"]
    assert (bad.place, unknown.reason) == ("f.jsonl, line 1", "file in no known format")
    assert "unpack the outer one" in nested.detail
    assert os.listdir(tmp_path) == ["a.zip"]


def test_a_corrupt_member_costs_only_itself(tmp_path):
    content = zipped({"a.txt": "Al woke.", "b.txt": "Bo woke."}, 0).replace(b"Al", b"Ab")
    problem, document = read(tmp_path, "a.zip", content)
    assert ("corrupt" in problem.detail, document.text) == (True, "Bo woke.")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped({"a.txt": "Al woke. " * 9, "b.csv": "text\nBo woke."})),
        (
            "a.epub",
            epub({"a": "<h2>One</h2><p>Al woke.</p>", "b": "Bo woke."}, ['idref="a"', 'idref="b"']),
        ),
        ("a.parquet", parquet(text=["Al woke.", "Bo woke."], id=[1, 2])),
        ("a.csv.gz", gzip.compress(b'id,text\n1,"Al woke."\n', mtime=0)),
        ("a.csv", b'Title\nid,text\n1,"Al woke."\n2,"Bo woke,\nand left."\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_corruption_escapes_as_an_exception(tmp_path, name, content):
    rng, kinds = random.Random(0), set()
    for _ in range(300):
        corrupt = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            corrupt[rng.randrange(len(corrupt))] = rng.randrange(256)
        kinds |= {type(result) for result in read(tmp_path, name, bytes(corrupt))}
    assert kinds == {Document, Problem}


def test_a_format_is_added_by_one_line_of_the_table(tmp_path, monkeypatch):
    def read_lines(file):
        return (Document(line.strip(), read_as="one story a line") for line in file.lines())

    monkeypatch.setitem(FORMATS, "lines", Format((".lines",), read_lines, lambda file: False))
    content = "Al woke.\r\nBo woke.".encode("utf-16")
    files = {"a.lines": content, "a.lines.gz": gzip.compress(content)}
    files["a.zip"] = zipped(files)
    for name, data in files.items():
        assert {result.text for result in read(tmp_path, name, data)} == {"Al woke.", "Bo woke."}
    assert [path.name for path in find_files([str(tmp_path)]).files] == list(files)


@pytest.mark.parametrize(
    ("name", "affected"),
    [
        ("parquet", {"a.parquet", "a.zip"}),
        ("delimited", {"a.csv.gz", "a.txt", "a.zip"}),
        ("events-narratives", {"a.txt", "a.zip"}),
    ],
)
def test_a_readers_new_version_reaches_each_file_that_may_hold_its_format(
    monkeypatch, name, affected
):
    before = {"a.parquet": 1, "a.csv.gz": 1, "a.txt": 2, "a.epub": 3, "a.zip": 4}
    assert {file: reader_version(Path(file)) for file in before} == before
    monkeypatch.setitem(FORMATS, name, FORMATS[name]._replace(version=2))
    assert {file for file in before if reader_version(Path(file)) > before[file]} == affected
