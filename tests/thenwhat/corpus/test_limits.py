import bz2
import gzip
import lzma
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus_files import arrow, docx, epub, parquet, read, tarred, zipped, zstd
from thenwhat.corpus import limits, read_documents
from thenwhat.corpus.document import Document


def test_a_long_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    results = read(tmp_path, "a.csv", f"text\n{'a' * 21}\n{'b' * 20}\nc,\n")
    assert [result.text for result in results[:2]] == ["b" * 20, "c,"]
    assert (results[2].reason, results[2].place) == ("too large", "line 2")


def test_what_decompresses_to_too_much_is_refused_before_any_of_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MIN_BUDGET_BYTES", 10**6)
    text = b'{"text": "Al woke."}\n' * 10**5
    for name, content in (
        ("a.jsonl.gz", gzip.compress(text)),
        ("a.jsonl.bz2", bz2.compress(text, 1)),
        ("a.jsonl.xz", lzma.compress(text, preset=0)),
        ("a.jsonl.zst", zstd(text)),
        ("a.zip", zipped({"a.jsonl": text})),
        ("a.tgz", tarred({"a.jsonl": text}, "w:gz")),
        ("a.docx", docx(text.decode())),
    ):
        assert [problem.reason for problem in read(tmp_path, name, content)] == ["too large"]


def test_an_archive_has_one_budget_for_all_its_members_and_layers(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MIN_BUDGET_BYTES", 2 * 10**6)
    text = "Al woke. " * 10**5
    for suffix, member in (
        ("txt.gz", gzip.compress(text.encode())),
        ("epub", epub({"a": text}, ['idref="a"'])),
        ("parquet", parquet(text=[text[:9000]] * 100)),
        ("tgz", tarred({"a.txt": text}, "w:gz")),
    ):
        two, five = (zipped({f"{n}.{suffix}": member for n in range(count)}) for count in (2, 5))
        assert {type(result) for result in read(tmp_path, "a.zip", two)} == {Document}
        *before, last = read(tmp_path, "a.zip", five)
        assert last.reason == "too large"
        assert sum(len(getattr(result, "text", "")) for result in before) < 2 * 10**6
        assert not before or suffix != "txt.gz"


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array(["Al woke. " * 5000] * 64), {}),
        (pa.array(["Al woke. " * 5000] * 64).dictionary_encode(), {}),
        (pa.array([["Al woke. " * 5000] * 64]), {}),
        (pa.array([b"Al woke. " * 5000] * 64, pa.binary(45_000)), {}),
        (pa.nulls(10**6, pa.string()), {}),
        (
            pa.array(["Al woke. " * 5000] * 64),
            {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        ),
    ],
    ids=["dictionary", "categorical", "list", "fixed length", "nulls", "delta"],
)
def test_parquet_is_measured_as_it_decodes(tmp_path, monkeypatch, column, options):
    monkeypatch.setattr(limits, "MIN_BUDGET_BYTES", 10**6)
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": column}), path, compression="zstd", **options)
    assert pq.read_metadata(path).row_group(0).total_byte_size < 10**6
    assert [problem.reason for problem in read_documents(path)] == ["too large"]


@pytest.mark.parametrize(
    ("column", "compression"),
    [
        (pa.array(["Al woke. " * 5000] * 64), "zstd"),
        (pa.array(["Al woke. " * 500_000]).dictionary_encode(), "zstd"),
        (pa.array(["Al woke. " * 5000] * 64).dictionary_encode(), None),
        (pa.repeat(pa.scalar("Al woke. " * 5000, pa.string_view()), 64), None),
        (pa.ListArray.from_arrays([0, 10**7], pa.nulls(10**7)), None),
    ],
    ids=["compressed", "compressed dictionary", "dictionary", "views", "nulls"],
)
def test_arrow_is_measured_before_it_is_decoded(tmp_path, monkeypatch, column, compression):
    monkeypatch.setattr(limits, "MIN_BUDGET_BYTES", 10**6)
    monkeypatch.setattr(limits, "COMPRESSION_RATIO", 10)
    # A compressed column takes memory even if it is not the text.
    table = {"text": ["Al woke."] * len(column), "x": column} if compression else {"text": column}
    for new in (pa.ipc.new_stream, pa.ipc.new_file):
        [problem] = read(tmp_path, "a.arrow", arrow(table, new, compression))
        assert problem.reason == "too large"


def test_a_tars_sparse_member_is_charged_and_a_huge_header_is_refused(tmp_path):
    sparse = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(10**10)}
    [problem] = read(tmp_path, "a.tar", tarred({"a.txt": {"pax_headers": sparse}}))
    assert problem.reason == "too large"
    [problem] = read(tmp_path, "a.tar", tarred({f"{'a' * 10**5}.txt": "Al woke."}))
    assert "corrupt" in problem.detail


def test_markup_is_parsed_only_up_to_a_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MARKUP_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "MARKDOWN_CHARACTERS", 1000)
    text = "Al woke. " * 200
    for name, content in (("a.html", text), ("a.md", text), ("a.docx", docx(text))):
        assert [problem.reason for problem in read(tmp_path, name, content)] == ["too large"]


def test_markup_is_parsed_only_up_to_a_count(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MARKUP_TAGS", 1000)
    monkeypatch.setattr(limits, "MARKDOWN_MARKS", 1000)
    padded_table = "|a" * 30 + "\n" + "|-" * 30 + "\n" + "a\n" * 30 + "\n"
    files = {"a.html": "<p>" * 1001, "a.docx": docx("<w:p/>" * 1001), "a.md": "[" * 1001}
    for name, content in (files | {"b.md": padded_table * 2}).items():
        [problem] = read(tmp_path, name, content)
        assert "1,000 pieces of markup" in problem.detail


def test_a_huge_file_is_refused_unread(tmp_path):
    for name, limit in (("a.txt", limits.FILE_BYTES), ("a.pkl", limits.PICKLE_BYTES)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, limit + 1)
        assert [problem.reason for problem in read_documents(tmp_path / name)] == ["too large"]
        (tmp_path / name).unlink()
