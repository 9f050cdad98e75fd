from collections import Counter

import pytest

from tests.corpus_files import epub, read, zipped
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
        assert [
            type(result) for result in read(tmp_path, "a.epub", epub(CHAPTERS, SPINE, listed))
        ] == [kind]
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
