"""CSV, TSV, Parquet and JSON Lines: the formats that have columns."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus_files import parquet, read
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document

TEXTS = ['Zoë left, at last; Al stayed. "Go," he said.', "Bo woke.\n\nBo left | ran."]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def texts(results):
    return [result.text if isinstance(result, Document) else result.detail for result in results]


def sentences(document):
    return [document.text[start:end] for start, end in document.sentences]


@given(
    delimiter=st.sampled_from(",;\t|"),
    header=st.sampled_from(["text", "TEXT", " Text ", "Story", "story_text"]),
    above=st.sampled_from(
        [[], [[]], [["Stories"]], [["Story", "", ""], []], [["Tales, as told."]]]
    ),
    blank=st.sampled_from([[], [[]], [["", "", ""]]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    name=st.sampled_from(["a.csv", "a.TSV"]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, delimiter, header, above, blank, encoding, line_end, quoting, name
):
    rows = [
        *above,
        ["ID", "kind", header],
        *blank,
        [1, "story", TEXTS[0]],
        *blank,
        [2, "", TEXTS[1]],
    ]
    text = table(rows, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    results = read(tmp_path_factory.getbasetemp(), name, text.encode(encoding))
    assert [(result.name, result.text) for result in results] == [("1", TEXTS[0]), ("2", TEXTS[1])]


def test_sentence_columns_go_by_their_numbers(tmp_path):
    text = "storyid,Sentence 10,sentence2,sentence1\nx,Al slept,,Al woke. Al rose.\n"
    [story] = read(tmp_path, "a.csv", text)
    assert (story.name, sentences(story)) == ("x", ["Al woke. Al rose.", "Al slept"])


def test_story_cloze_takes_its_right_ending(tmp_path):
    header = [f"InputSentence{number}" for number in range(1, 5)]
    header += ["RandomFifthSentenceQuiz1", "RandomFifthSentenceQuiz2", "AnswerRightEnding"]
    rows = [[*"abcd", "first", "second", answer] for answer in (2, 1, "")]
    assert texts(read(tmp_path, "a.csv", table([header, *rows]))) == [
        "a b c d second",
        "a b c d first",
        "line 4 does not say which ending is right",
    ]


def test_a_bad_row_costs_only_itself(tmp_path):
    text = (
        'id,text\n1,"Al woke.\n2,Bo woke.\n3,"Cy woke,\nand rose."\n4,Di, too.\n5,\nid,text\n6,"Ed'
    )
    assert texts(read(tmp_path, "a.csv", text)) == [
        "line 2 has a quotation mark that is not closed or not doubled",
        "Bo woke.",
        "Cy woke,\nand rose.",
        "line 6 has 3 cells, not 2: quote the text",
        'line 7 has no text in "text"',
        "line 9 has a quotation mark that is not closed or not doubled",
    ]


def test_unquoted_tabs_and_single_columns_keep_their_quotes_and_commas(tmp_path):
    stories = ['"Run!" cried Al, and ran.', '"Wait. Bo woke.', 'Cy said "no" twice.']
    assert texts(read(tmp_path, "a.csv", "\n".join(["text", *stories]))) == stories
    assert texts(read(tmp_path, "a.txt", "\n1\t".join(["id\ttext", *stories]))) == stories


def test_prose_is_not_taken_for_a_table(tmp_path):
    for text in ("Story\nAl woke. Al left.", "It hurt his\nbody, his mind\nand more, he said."):
        assert texts(read(tmp_path, "a.txt", text)) == [text]


@pytest.mark.parametrize(
    ("text", "message", "settings"),
    [
        ("id,tale\n1,Al woke up.", '"id", "tale": choose with --set ingest.text_columns', "tale"),
        ("story,body\nx,Al woke up.", 'either "story" or "body"', "Body"),
        ("1,Al woke up.\n2,Al woke up.", "no header: give the text's column by its number", "2"),
        (",0\n0,Al woke up.", "ingest.text_columns", "0"),  # a pandas Series
        ("Al woke up.\nAl woke up.", "no header", "1"),
    ],
)
def test_what_is_ambiguous_names_the_key_that_settles_it(tmp_path, text, message, settings):
    [problem] = read(tmp_path, "a.csv", text)
    assert (problem.reason, message in problem.detail) == ("ambiguous file", True)
    assert set(texts(read(tmp_path, "a.csv", text, text_columns=[settings]))) == {"Al woke up."}


def test_with_no_header_the_delimiter_may_be_ambiguous(tmp_path):
    text = "1;Al woke, at last.\n2;Bo woke, too.\n"
    [problem] = read(tmp_path, "a.csv", text, text_columns=["2"])
    assert "ingest.delimiter" in problem.detail
    results = read(tmp_path, "a.csv", text, text_columns=["2"], delimiter="semicolon")
    assert texts(results) == ["Al woke, at last.", "Bo woke, too."]


def test_a_column_that_was_asked_for_is_never_replaced_by_another(tmp_path):
    [problem] = read(tmp_path, "a.csv", "id,text\n1,Al woke.", text_columns=["tale"])
    assert 'has only "id", "text"' in problem.detail


@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gz", "a"])
def test_parquet(tmp_path, name):
    content = parquet(score=[1, 2, 3], Text=[*TEXTS, None], id=[7, 8, 9])
    results = read(tmp_path, name, gzip.compress(content) if name.endswith("gz") else content)
    assert texts(results) == [*TEXTS, 'row 3 has no text in "Text"']
    assert (results[0].name, results[2].place) == ("7", "row 3")


def test_parquet_that_cannot_be_read_says_why(tmp_path):
    assert "or is corrupt" in read(tmp_path, "a.parquet", parquet(text=TEXTS)[:-9])[0].detail
    assert "ingest.text_columns" in read(tmp_path, "a.parquet", parquet(tale=TEXTS))[0].detail
    assert "other than text" in read(tmp_path, "a.parquet", parquet(text=[1]))[0].detail


def test_a_list_is_the_sentences_of_a_story(tmp_path):
    given = ["Al woke", "Al left"]
    [row] = read(tmp_path, "a.parquet", parquet(sentences=[given]))
    [line] = read(tmp_path, "a.jsonl", json.dumps({"sentences": given}))
    assert sentences(row) == sentences(line) == given


@pytest.mark.parametrize("cell", ["['Al woke', \"Al didn't\"]", "['Al woke'\n 'Al didn\\'t']"])
def test_a_list_in_a_cell_is_sentences_too(tmp_path, cell):
    given, text = ["Al woke", "Al didn't"], "['Tis true] Al woke."
    *lists, other = read(tmp_path, "a.csv", table([["text"], [cell], [json.dumps(given)], [text]]))
    assert ([sentences(result) for result in lists], other.text) == ([given, given], text)


def test_of_two_like_names_the_exact_one_is_taken(tmp_path):
    line = json.dumps({"_id": "x", "id": "a", "#text": "Al woke.", "Text": "", "text": "Bo woke."})
    assert [(result.name, result.text) for result in read(tmp_path, "a.jsonl", line)] == [
        ("a", "Bo woke.")
    ]
    assert texts(read(tmp_path, "a.jsonl", line, text_columns=["#text"])) == ["Al woke."]
    assert "two columns" in read(tmp_path, "a.csv", "text,text\na,b")[0].detail


@pytest.mark.parametrize("top", ["Contents\tPage\nOne\t1", "Story,Author", '{"title": "Rafts"}'])
def test_a_book_may_begin_like_a_table(tmp_path, top):
    text = f"{top}\n\nAl woke, rose, and ate.\nAl left.\n"
    assert texts(read(tmp_path, "a.txt", text)) == [text]


def test_quotes_in_unquoted_tabs_do_not_join_rows(tmp_path):
    stories = ['"Run, said Al.', "Bo woke.", 'It was 6"']
    assert texts(read(tmp_path, "a.tsv", "\n1\t".join(["id\ttext", *stories]))) == stories
    indented = "Al woke.\n\tAl left."
    text = table([["id", "text"], [1, indented]], delimiter="\t")
    assert texts(read(tmp_path, "a.tsv", text)) == [indented]


def test_neither_a_title_nor_a_row_is_taken_for_the_header(tmp_path):
    text = "Stories, as told, 1920\nid,story\n1,Al woke up."
    assert texts(read(tmp_path, "a.csv", text)) == ["Al woke up."]
    results = read(tmp_path, "a.csv", "1,al woke up\n2,bo woke up\n", text_columns=["2"])
    assert texts(results) == ["al woke up", "bo woke up"]


@pytest.mark.slow
def test_every_row_of_the_real_rocstories_has_five_sentences(shared_data):
    [path] = (shared_data / "rocstories").glob("*.csv")
    assert [len(story.sentences) for story in read_documents(path)] == [5] * 45_000
