"""EPUB, zip and pickles, and the limits on size."""

import collections
import gzip
import os
import pickle
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus_files import epub, parquet, read, ready_chain, zipped
from thenwhat.corpus import limits, read_documents
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import passages

CHAPTERS = {
    "a.xhtml": "<h2>The Raft Sinks.</h2><p>The raft sank.<a href='n'>3</a></p>"
    '<p class="pagebreak">They <span class="pagenum">7</span>swam.</p>',
    "b c.xhtml": (
        '<p><span class="big">N</span>ed cut\n six <i>oak</i> logs.<a epub:type="noteref">1</a> '
        "He didn&#8217;t&nbsp;rest.<sup>2</sup></p><aside><p>A note. Unread.</p></aside>"
    ),
    "notes.xhtml": "<p>A note is here. It is unread.</p>",
}
SPINE = ['idref="b c.xhtml"', 'idref="notes.xhtml" linear="no"', 'idref="a.xhtml"']
DAY = ["Al woke", "Al ate eggs", "Al left"]


@pytest.mark.parametrize("name", ["a.epub", "a"])
def test_an_epub_is_read_in_the_order_of_its_spine(tmp_path, name):
    [book] = read(tmp_path, name, epub(CHAPTERS, SPINE))
    assert book.name == "Rafts"
    assert [passage.text for passage in passages(book, True, Counter())] == [
        "Ned cut six oak logs. He didn't rest.",
        "The raft sank. They swam.",
    ]


def test_what_an_epub_lacks_or_locks_is_named(tmp_path):
    book, problem = read(tmp_path, "a.epub", epub(CHAPTERS | {"a.xhtml": None}, SPINE))
    assert ("Ned cut" in book.text, problem.place) == (True, "OPS/a.xhtml")
    for path, kind in (("OPS/a.xhtml", Problem), ("OPS/font.otf", Document)):
        listed = {"META-INF/encryption.xml": f'<encryption><Reference URI="{path}"/></encryption>'}
        assert [type(one) for one in read(tmp_path, "a.epub", epub(CHAPTERS, SPINE, listed))] == [
            kind
        ]
    assert "not an EPUB" in read(tmp_path, "a.epub", zipped({"a": "b"}))[0].detail


def chapter_text(tmp_path, page):
    [book] = read(tmp_path, "a.epub", epub({"a": None}, ['idref="a"'], {"OPS/a": page}))
    return " ".join(book.text.split())


@pytest.mark.parametrize(
    "page",
    [
        '<html><head><title>Unread.</title><body><p>Al woke.<p class="caption">Al<p>Al left.',
        '<head><title>Unread.<body><p>Al woke.<span class="pagenum">7</p><p>Al left.</p>',
        "<head><title/><script/></head><body><p>Al <![CDATA[woke.]]><!-- no --><br/>Al left.</p>",
        '<?xml version="1.0" encoding="koi8-r"?><p>Al <?page 7?>woke.<a id="b"/> Al&nbsp;left.</p>',
        "<div>" * 1500 + "Al woke. Al left.",
    ],
    ids=["unclosed block", "unclosed inline", "XHTML", "instructions", "deep"],
)
def test_a_chapter_reads_whole_whether_or_not_it_is_well_formed(tmp_path, page):
    assert chapter_text(tmp_path, page) == "Al woke. Al left."


def test_cdata_is_text_and_an_external_entity_is_not_loaded(tmp_path):
    assert chapter_text(tmp_path, "<p><![CDATA[1 < 2 &amp; <b>]]></p>") == "1 < 2 &amp; <b>"
    (other := tmp_path / "other.txt").write_text("Unread.")
    doctype = f'<!DOCTYPE html [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    assert chapter_text(tmp_path, f"{doctype}<body>Al &other;</body>") == "Al &other;"


def test_a_chapter_that_is_too_deep_to_parse_is_reported(tmp_path):
    chapters = {"a": "<div>" * 100_000 + "Al woke.", "b": "Bo woke."}
    book, problem = read(tmp_path, "a.epub", epub(chapters, ['idref="a"', 'idref="b"']))
    assert (book.text.strip(), problem.place) == ("Bo woke.", "OPS/a")


@pytest.mark.parametrize(
    ("folder", "full_path"),
    [
        ("My Book", "My%20Book/book.opf"),
        ("My%20Book", "My%20Book/book.opf"),
        ("OEBPS", "./OEBPS/book.opf"),
        ("OEBPS", "/OEBPS/book.opf"),
        ("./OEBPS", "OEBPS\\book.opf"),
        ("cafe\u0301", "caf%C3%A9/book.opf"),
    ],
)
def test_paths_in_an_epub_are_urls(tmp_path, folder, full_path):
    content = epub({"a": "Al woke."}, ['idref="a"'], folder=folder, full_path=full_path)
    assert [book.text.strip() for book in read(tmp_path, "a.epub", content)] == ["Al woke."]


def test_a_utf8_name_is_found_where_the_zip_does_not_flag_it(tmp_path):
    def unflagged(content):
        return content.replace(b"/__.", "/é.".encode())

    content = epub({"é.xhtml": None}, ['idref="é.xhtml"'], {"OPS/__.xhtml": "Al woke."})
    assert [book.text.strip() for book in read(tmp_path, "a.epub", unflagged(content))] == [
        "Al woke."
    ]
    [problem] = read(tmp_path, "a.zip", unflagged(zipped({"a/__.txt": ""})))
    assert problem.place == "a/é.txt"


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
    assert [one.text.split()[0] for one in documents] == ["Al", "Bo", "Cy", "Al", "Ed"]
    assert (bad.place, unknown.reason) == ("f.jsonl, line 1", "file in no known format")
    assert "unpack the outer one" in nested.detail
    assert os.listdir(tmp_path) == ["a.zip"]


def test_a_damaged_member_costs_only_itself(tmp_path):
    content = zipped({"a.txt": "Al woke.", "b.txt": "Bo woke."}, 0).replace(b"Al", b"Ab")
    problem, document = read(tmp_path, "a.zip", content)
    assert ("damaged" in problem.detail, document.text) == (True, "Bo woke.")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped({"a.txt": "Al woke. " * 9, "b.csv": "text\nBo woke."})),
        ("a.epub", epub(CHAPTERS, SPINE)),
        ("a.parquet", parquet(text=["Al woke.", "Bo woke."], id=[1, 2])),
        ("a.csv.gz", gzip.compress(b'id,text\n1,"Al woke."\n', mtime=0)),
        ("a.csv", b'Title\nid,text\n1,"Al woke."\n2,"Bo woke,\nand left."\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_damage_gets_out_as_an_exception(tmp_path, name, content):
    chance, kinds = random.Random(0), set()
    for _ in range(300):
        damaged = bytearray(content)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        kinds |= {type(one) for one in read(tmp_path, name, bytes(damaged))}
    assert kinds == {Document, Problem}


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickled_chain_is_put_in_its_gold_order(tmp_path, protocol):
    record = ready_chain(DAY, (2, 0, 1), _id="novel7_#3_neg")
    [document] = read(tmp_path, "a.pkl", pickle.dumps([record], protocol))
    assert [(event.predicate, event.text) for event in document.chain] == [
        ("woke", "Al woke"),
        ("ate", "Al ate eggs"),
        ("left", "Al left"),
    ]
    assert document.name == "novel7"


def test_an_event_of_spans_is_worded_as_our_own_are(tmp_path):
    record = ready_chain(DAY[:2], [0, 1])
    record["varg_seq"][1] = {
        "V_toks": ["open"],
        "V_span": [3, 3],
        "ARGS_toks": [["Bo", "'s", "door"], ["Al"], ["n't"]],
        "ARGS_span": [(4, 6), (0, 0), (2, 2)],
        "ARGS_type": ["ARG1", "ARG0", "ARGM-NEG"],
        "sent_toks": ["Al", "did", "n't", "open", "Bo", "'s", "door", "."],
    }
    [document] = read(tmp_path, "a.pkl", pickle.dumps([record]))
    assert document.chain[1].text == "Al not open Bo's door"
    assert document.text == "Al woke Al didn't open Bo's door."


def test_a_bad_chain_costs_only_itself(tmp_path):
    records = [7, {"varg_seq": []}, ready_chain(DAY, [0, 0, 1]), ready_chain(DAY, [0]), loop := []]
    loop.append(loop)
    *problems, good = read(tmp_path, "a.pkl", pickle.dumps([*records, ready_chain(DAY, [1, 0])]))
    assert [problem.place for problem in problems] == [f"record {n}" for n in range(1, 6)]
    assert len(good.chain) == 2


def test_a_pickle_that_names_anything_is_refused_and_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for named in (MakesAFolder(), collections.OrderedDict(), len):
        [problem] = read(tmp_path, "a.pkl", pickle.dumps([ready_chain(DAY, [0, 1]), named]))
        assert (problem.reason, "only plain data" in problem.detail) == ("refused pickle", True)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps([DAY])[:-5], "damaged"),
        (pickle.dumps({"woke": 3}), "holds a dict"),
        (b"\x80\x04]r\xff\xff\xff\x7f.", "too much memory"),
    ],
)
def test_a_pickle_that_does_not_load_says_why(tmp_path, content, cause):
    [problem] = read(tmp_path, "a.pkl", content)
    assert cause in problem.detail


def test_a_long_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 20)
    found = read(tmp_path, "a.csv", f"text\n{'a' * 21}\n{'b' * 20}\nc,\n")
    assert [one.text for one in found[:2]] == ["b" * 20, "c,"]
    assert (found[2].reason, found[2].place) == ("too large", "line 2")


def test_what_unpacks_to_too_much_is_refused_before_any_of_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 10**6)
    text = b'{"text": "Al woke."}\n' * 10**6
    for name, content in (
        ("a.jsonl.gz", gzip.compress(text)),
        ("a.zip", zipped({"a.jsonl": text})),
    ):
        assert [problem.reason for problem in read(tmp_path, name, content)] == ["too large"]


def test_an_archive_has_one_budget_for_all_its_members_and_layers(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2 * 10**6)
    text = "Al woke. " * 10**5
    for suffix, member in (
        ("txt.gz", gzip.compress(text.encode())),
        ("epub", epub({"a": text}, ['idref="a"'])),
        ("parquet", parquet(text=[text[:9000]] * 100)),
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
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 10**6)
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": column}), path, compression="zstd", **options)
    assert pq.read_metadata(path).row_group(0).total_byte_size < 10**6
    assert [problem.reason for problem in read_documents(path)] == ["too large"]


def test_a_huge_file_is_refused_unread(tmp_path):
    for name, limit in (("a.txt", limits.FILE_BYTES), ("a.pkl", limits.PICKLE_BYTES)):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, limit + 1)
        assert [problem.reason for problem in read_documents(tmp_path / name)] == ["too large"]
        (tmp_path / name).unlink()
