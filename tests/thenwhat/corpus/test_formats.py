import bz2
import gzip
import lzma
import os
import pickle
import random
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest

from tests.corpus_files import arrow, docx, epub, parquet, read, ready_chain, tarred, zipped, zstd
from thenwhat.corpus import FORMATS, Format, reader_version
from thenwhat.corpus.discovery import find_files
from thenwhat.corpus.document import Document, Problem

DAY = ["Al woke", "Al ate eggs", "Al left"]


SAMPLES = {
    "a.txt": b"Al woke.",
    "a.log": b"Al woke.",
    "a.md": b"Al *woke*.",
    "a.html": b"<!DOCTYPE html><p>Al woke.",
    "a.json": b'[{"text": "Al woke."}]',
    "a.wp_target": b"Al woke . <newline>",
    "a.docx": docx("<w:p><w:r><w:t>Al woke.</w:t></w:r></w:p>"),
    "a.arrow": arrow({"text": ["Al woke."]}),
    "a.tar": tarred({"b.txt": "Al woke."}),
    "a.tgz": tarred({"b.txt": "Al woke."}, "w:gz"),
}
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_reads_the_same_however_it_is_packed(tmp_path, name):
    content = SAMPLES[name]
    files = {name: content, name.upper(): content}
    if name != "a.tgz":
        files |= {name + suffix: compress(content) for suffix, compress in COMPRESSORS.items()}
    files |= {"all.zip": zipped(files), "all.tar.zst": zstd(tarred(files))}
    if name != "a.md":
        files["no suffix"] = content
    for file, data in files.items():
        assert {result.text for result in read(tmp_path, file, data)} == {"Al woke."}, file


@pytest.mark.parametrize("name", ["a.log", "a.md", "a.html", "a.json", "a.wp_target"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_in_any_encoding(tmp_path, name, encoding):
    text = SAMPLES[name].decode().replace("Al", "Zoë") + "\r\n"
    assert [result.text.strip() for result in read(tmp_path, name, text.encode(encoding))] == [
        "Zoë woke."
    ]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_every_frame_is_read_and_a_truncated_one_is_reported(tmp_path, suffix):
    content = b"".join(COMPRESSORS[suffix](b'{"text": "Al %d."}\n' % n) for n in range(3))
    assert len(read(tmp_path, f"a.json{suffix}", content)) == 3
    assert "truncated" in read(tmp_path, f"a.json{suffix}", content[:-3])[-1].detail


def test_zstd_may_have_a_skippable_frame_and_a_long_window(tmp_path):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0abcd"
    header_with_2_gb_window, last_raw_block = b"\x28\xb5\x2f\xfd\0\xa8", b"\x41\0\0Al woke."
    [document] = read(tmp_path, "a.txt.zst", skippable + header_with_2_gb_window + last_raw_block)
    assert document.text == "Al woke."


def test_a_tars_links_and_devices_are_not_followed(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("Unread.")
    members = {
        "soft.txt": {"type": tarfile.SYMTYPE, "linkname": str(outside)},
        "hard.txt": {"type": tarfile.LNKTYPE, "linkname": str(outside)},
        "device.txt": {"type": tarfile.CHRTYPE},
        "pipe.txt": {"type": tarfile.FIFOTYPE},
        "folder.txt": {"type": tarfile.DIRTYPE},
        str(outside): "Al woke.",
    }
    *problems, document = read(tmp_path, "a.tar", tarred(members))
    assert [problem.detail.endswith("not a regular file") for problem in problems] == [True] * 4
    assert (document.text, outside.read_text()) == ("Al woke.", "Unread.")


@pytest.mark.parametrize("size", [1024, 1100, 1540])
def test_a_truncated_tar_keeps_its_whole_members_and_says_so(tmp_path, size):
    content = tarred({"a.txt": "Al woke.", "b.txt": "Bo woke."})[:size]
    document, problem = read(tmp_path, "a.tar", content)
    assert (document.text, "truncated" in problem.detail) == ("Al woke.", True)


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tar", tarred)])
def test_an_archive_is_read_as_a_folder(tmp_path, name, pack):
    members = {
        "../one.txt": "Al woke.".encode("utf-16"),
        "b/two.csv.gz": gzip.compress(b"text\nBo woke.\n"),
        "c.parquet": parquet(text=["Cy woke."]),
        "d.pkl": pickle.dumps([ready_chain(DAY, [0, 1, 2])]),
        "e.epub": epub({"a": "Ed woke."}, ['idref="a"']),
        "f.jsonl": "{oops",
        "g.png": "",
        "h.zip": zipped({"i.zip": zipped({"j.zip": zipped({"a.txt": "Hal woke."})})}),
        "k/README.md": "Unread.",
        "__MACOSX/one.txt": "\0",
        "b/.hidden.txt": "Unread.",
    }
    *documents, bad, unknown, nested, readme = read(tmp_path, name, pack(members))
    assert readme.reason == "side file"
    assert [result.text.split()[0] for result in documents] == ["Al", "Bo", "Cy", "Al", "Ed"]
    assert (bad.place, unknown.reason) == ("f.jsonl, line 1", "file in no known format")
    assert "unpack the outer one" in nested.detail
    assert os.listdir(tmp_path) == [name]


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
        *((name, SAMPLES[name]) for name in ("a.json", "a.html", "a.docx", "a.arrow")),
        ("a.tar", tarred({"é.txt": "Al woke."})[:2560]),
        ("a.feather", arrow({"text": [["Al woke."]]}, pa.ipc.new_file, "lz4")),
        ("a.txt.zst", zstd(b"Al woke.")),
        ("a.csv.gz", gzip.compress(b'id,text\n1,"Al woke."\n', mtime=0)),
        ("a.csv", b'Title\nid,text\n1,"Al woke."\n2,"Bo woke,\nand left."\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_corruption_escapes_as_an_exception(tmp_path, name, content):
    rng, kinds = random.Random(0), set()
    for _ in range(200):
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
