import glob
import gzip
import os
import re
import textwrap
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.discovery import find_files
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.encoding import read_text
from thenwhat.corpus.readers import text as books
from thenwhat.corpus.segmentation import passages, sentences_of
from thenwhat.errors import InputError

STORY = "Zoë didn’t wait.\nShe left the café.\n"
BOOK = """The Project Gutenberg eBook of Rafts. Anyone may copy it. Many do.

Title: Rafts

{start}

Produced by Somebody. Thanks are due.

CHAPTER I. The Raft. Its Making.

Ned cut six logs. He tied them
with _old_ rope.[1]

[Illustration: Ned worked. The logs [sic] rolled.]

"Will it float?" asked Sal. "I doubt it. I do."

The raft floated. Sal's dog barked.

    The river runs. It runs
    all day. It never stops.

They sailed away.

THE END

Read the next book. It is even better.

{end}

This licence is long. It goes on.
"""


def read(tmp_path, content, name="story.txt"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_documents(path))


def narration(document):
    return [passage.text for passage in passages(document, document.is_book, Counter())]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_story_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end, pack):
    [document] = read(tmp_path, pack(STORY.replace("\n", line_end).encode(encoding)))
    assert document.text == STORY


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (
            "*** START OF THIS PROJECT GUTENBERG EBOOK RAFTS ***",
            "*** END OF THIS PROJECT GUTENBERG",
        ),
        ("***START OF THE PROJECT GUTENBERG EBOOK\nRAFTS***", "End of Project Gutenberg's Rafts"),
        (
            "*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*END*",
            "*Project Gutenberg Etext of Rafts*",
        ),
    ],
)
def test_a_book_loses_boilerplate_headings_verse_and_dialogue(tmp_path, start, end):
    [book] = read(tmp_path, BOOK.format(start=start, end=end))
    assert book.name == "Rafts"
    assert narration(book) == [
        "Ned cut six logs. He tied them with old rope.",
        "The raft floated. Sal's dog barked.",
    ]
    assert read(tmp_path, BOOK.format(start=start, end=end) * 2) == [book, book]


@pytest.mark.parametrize(
    "speech",
    [
        "Tom said, 'I walked. I ate.",
        "''Tis late. I ate,' he said.",
        "'Well,' said Tom. 'I walked. I ate. I slept.",
        "I walked. I ate.'",
        *(f"{dash}I walked. I ate." for dash in ("—", "-- ", "– ", "―", "- ")),
    ],
)
def test_speech_without_a_pair_of_quotes_is_dialogue_too(speech):
    assert narration(Document(speech, is_book=True)) == []


def test_line_layouts():
    def cut(text):
        return narration(Document(text, is_book=True))

    story = "Al woke. Al rose. Al ate an egg. Al left. Al ran. Al sat."
    assert cut(story.replace(". ", ".\n")) == [story]
    assert cut(story.replace(" ate", "\n\nate").replace(" egg", "\n\negg")) == [story]
    assert cut(f"{story}\n{story}") == [story, story]
    assert cut(f"A Good Day\n{story}") == [story]
    wrapped = textwrap.fill(story, 30, initial_indent="  ")
    assert cut(f"{wrapped}\n{wrapped}") == [story, story]
    long = " ".join([story] * 9)
    assert cut(textwrap.fill(long, 215)) == [long]


_SENTENCES = [
    "Zoë didn't wait for Mr. Lee or for Ann Marie.",
    "She _really_ left the café at 5 a.m. on Monday.",
    '"Stop!" cried Tom.',
    "'Don't go,' said Ann.",
    "The boys' raft sank... Nobody drowned.",
    "Ned cut six logs.",
]


@given(
    paragraphs=st.lists(st.lists(st.sampled_from(_SENTENCES), min_size=1, max_size=9), max_size=4),
    width=st.integers(30, 250),
    line_end=st.sampled_from(["\n", "\r\n", " \n"]),
    is_book=st.booleans(),
)
def test_typography_and_wrapping_change_no_passage(paragraphs, width, line_end, is_book):
    def cut(text):
        return list(passages(Document(text), is_book, Counter()))

    plain = "\n\n".join(map(" ".join, paragraphs))
    curly = re.sub(r"(?<!\S)'", "‘", re.sub(r'(?<!\S)"', "“", plain))
    curly = curly.replace('"', "”").replace("'", "’").replace("...", "…")
    wrapped = "\n\n".join(textwrap.fill(one, width) for one in curly.split("\n\n"))
    assert cut(wrapped.replace("\n", line_end)) == cut(plain.replace("_", ""))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", ["{1}", "{0}. {1}", " {0}) {1}", "• {1}", "{0}. {1}."])
@pytest.mark.parametrize("case", [str.lower, str.capitalize])
def test_each_step_of_a_list_is_a_sentence(case, form, line_end):
    steps = [*map(case, ["boil water", "pour the tea", "drink it"])]
    document = Document("".join(form.format(*one) + line_end for one in enumerate(steps, 1)))
    [passage] = passages(document, False, Counter())
    for text, sentences in (passage, (document.text, sentences_of(document))):
        assert [text[start:end].rstrip(".") for start, end in sentences] == steps


def test_a_number_that_begins_a_wrapped_line_is_no_list():
    [passage] = passages(Document("Al left when he was\n12. He came back."), False, Counter())
    assert passage.text == "Al left when he was 12. He came back."


def test_a_file_that_has_no_setting_is_read_as_a_mac_saved_it(tmp_path):
    (tmp_path / "lines").write_bytes(STORY.encode("mac-roman"))
    assert read_text(tmp_path / "lines") == STORY


def test_small_print_at_the_end_is_no_second_book(tmp_path):
    text = BOOK.format(
        start="*** START OF THE PROJECT GUTENBERG EBOOK ***", end="END OF PROJECT GUTENBERG"
    )
    [book] = read(tmp_path, text)
    closed = f"{text}*END THE SMALL PRINT! FOR PUBLIC DOMAIN EBOOKS*Ver.02/11/02*END*\n"
    assert read(tmp_path, closed * 2) == [book, book]
    *_, stray = read(tmp_path, text + "Al woke. Al left.\n" * 5000)
    assert stray.reason == "text outside a book"


def test_a_long_text_is_read_in_parts_that_an_edit_does_not_move(tmp_path, monkeypatch):
    monkeypatch.setattr(books, "_LONGEST_DOCUMENT", 2000)
    text = "".join(f"Ann counted to {number}. Ann stopped.\n\n" for number in range(3000))
    before = [part.text for part in read(tmp_path, text)]
    after = [part.text for part in read(tmp_path, f"Bo woke. Bo left.\n\n{text}")]
    assert ("".join(before), max(map(len, before)) <= 2000) == (text, True)
    assert 1 <= len(set(after) - set(before)) <= 3


def test_another_encoding_is_asked_for_and_then_read(tmp_path):
    [problem] = read(tmp_path, STORY.encode("mac-roman"))
    assert "ingest.encoding=mac-roman" in problem.detail
    [document] = read_documents(tmp_path / "story.txt", ReadingConfig(encoding="mac-roman"))
    assert document.text == STORY
    for name in ("utf-8", "shift-jis", "rot13", "klingon"):
        with pytest.raises(ValueError, match="one-byte"):
            ReadingConfig(encoding=name)


def test_padding_and_colours_are_not_text(tmp_path):
    [document] = read(tmp_path, "\x1b[31mAl woke.\x1b[0m Al left.\0\x1a")
    assert document.text == "Al woke. Al left."


@pytest.mark.parametrize(
    "speech",
    [
        '"Come in. Sit down," she said.',
        "“Come in!” Ada cried.",
        "'Come in. Don't stand there,' she said.",
        "She said, ‘Come in. It’s late.’",
    ],
)
def test_dialogue_parts_passages(speech):
    text = f"The boys' boat sank. They swam. {speech} Both went in. They dried 'em off."
    assert narration(Document(text, is_book=True)) == [
        "The boys' boat sank. They swam.",
        "Both went in. They dried 'em off.",
    ]


@pytest.mark.parametrize("name", ["stories.jsonl", "stories.txt"])
def test_json_lines_keep_their_dialogue_and_survive_bad_records(tmp_path, name):
    lines = ['{"id": 7, "text": "\\"Hi,\\" I said. I left."}', "", "{oops", '{"tale": "x"}', "[1]"]
    document, *problems = read(tmp_path, "\n".join(lines), name)
    assert (document.name, narration(document)) == ("7", ['"Hi," I said. I left.'])
    assert [problem.detail[:6] for problem in problems] == ["line 3", "line 4", "line 5"]


def test_events_narratives(tmp_path):
    text = (
        "<doc_id> A1\n\n<word> Mr. Lee -LRB- 41 -RRB- did n't stay\n<pos> NNP NNP\n"
        "<word> He said , `` Go . ''\n<doc_id> empty\n<doc_id> A2\n<word> Ann 's dog ran .\n"
    )
    first, second = read(tmp_path, text, "news")
    assert [first.text[a:b] for a, b in first.sentences] == [
        "Mr. Lee (41) didn't stay",
        'He said, "Go."',
    ]
    assert (first.name, second.name, second.text) == ("A1", "A2", "Ann's dog ran.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(gzip.compress(STORY.encode())[:-9], "cut short"), (b"\x89PNG\0\0\0\1", "not a text file")],
)
def test_an_unreadable_file_names_its_cause(tmp_path, content, cause):
    [problem] = read(tmp_path, content)
    assert isinstance(problem, Problem)
    assert cause in problem.detail


def test_files_folders_and_globs(tmp_path):
    for name in ("a[1].txt", "deep/b.TXT.gz", "NOTES.md", "LICENSE", ".hidden.txt", "out/c.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(STORY)
    (tmp_path / "deep" / "loop").symlink_to(tmp_path / "deep")

    def names(*corpus):
        listing = find_files([*map(str, corpus)], exclude=lambda folder: folder.name == "out")
        return [path.name for path in listing.files]

    assert names(tmp_path, tmp_path / "a[1].txt") == ["a[1].txt", "b.TXT.gz"]
    assert names(tmp_path / "*") == ["LICENSE", "a[1].txt", "b.TXT.gz"]
    assert names(tmp_path / "d*" / "*.gz") == ["b.TXT.gz"]
    with pytest.raises(InputError, match="No file or folder matches"):
        names(tmp_path, tmp_path / "gone.txt")
    assert names(tmp_path / "NOTES.md") == []


@pytest.mark.parametrize(
    "pattern", ["", "**", "**/*.jsonl", "**/**/*.jsonl", "*/" * 30 + "*.jsonl"]
)
def test_a_symlink_loop_gives_each_file_once(tmp_path, pattern):
    (tmp_path / "x.jsonl").touch()
    for name in "ab":
        (tmp_path / name).symlink_to(".")
    assert [path.name for path in find_files([str(tmp_path / pattern)]).files] == ["x.jsonl"]


@pytest.mark.parametrize("pattern", ["**/*.txt", "*/*/*", "a/**/c.txt", "[ab]/*.txt", "*/../d.txt"])
def test_a_glob_matches_what_pythons_does(tmp_path, monkeypatch, pattern):
    for name in ("d.txt", "a/c.txt", "a/b/c.txt", "a/.b/c.txt", "b/.c.txt", "b/e.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    expected = {os.path.abspath(path) for path in glob.glob(pattern, recursive=True)}
    assert [str(path) for path in find_files([pattern]).files] == sorted(expected)


def test_deep_json_costs_only_its_line(tmp_path):
    depths = [*range(800, 1001), 100_000]
    lines = [f'{{"text": "Al woke.", "id": {"[" * depth}{"]" * depth}}}' for depth in depths]
    *_, problem, last = read(tmp_path, "\n".join([*lines, '{"text": "Bo woke."}']), "a.jsonl")
    assert (problem.place, last.text) == (f"line {len(lines)}", "Bo woke.")


@pytest.mark.slow
def test_no_real_book_leaks_boilerplate(shared_data):
    for path in find_files([str(shared_data / "novels" / "*.txt.gz")]).files:
        [book] = read_documents(path)
        text = " ".join(narration(book))
        text = text.replace("Gutenberg Bible", "")  # a collector in one novel owns one
        assert len(text) > 5000, path
        leaks = ("* * * a", '"', "Gutenberg", "[Illustration", "Transcriber's", "\ufffd")
        assert [leak for leak in leaks if leak in text] == [], path
