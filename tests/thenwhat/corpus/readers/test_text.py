import pytest

from tests.corpus_files import narration, read
from thenwhat.corpus import read_documents
from thenwhat.corpus.discovery import find_files
from thenwhat.corpus.readers import text as text_reader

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
    [book] = read(tmp_path, "story.txt", BOOK.format(start=start, end=end))
    assert book.name == "Rafts"
    assert narration(book) == [
        "Ned cut six logs. He tied them with old rope.",
        "The raft floated. Sal's dog barked.",
    ]
    assert read(tmp_path, "story.txt", BOOK.format(start=start, end=end) * 2) == [book, book]


def test_small_print_at_the_end_is_no_second_book(tmp_path):
    text = BOOK.format(
        start="*** START OF THE PROJECT GUTENBERG EBOOK ***", end="END OF PROJECT GUTENBERG"
    )
    [book] = read(tmp_path, "story.txt", text)
    closed = f"{text}*END THE SMALL PRINT! FOR PUBLIC DOMAIN EBOOKS*Ver.02/11/02*END*\n"
    assert read(tmp_path, "story.txt", closed * 2) == [book, book]
    *_, stray = read(tmp_path, "story.txt", text + "Al woke. Al left.\n" * 5000)
    assert stray.reason == "text outside a book"


def gutenberg_book(tmp_path, *paragraphs):
    markers = [f"*** {word} OF THE PROJECT GUTENBERG EBOOK X ***" for word in ("START", "END")]
    [book] = read(tmp_path, "a.txt", "\n\n".join([markers[0], *paragraphs, markers[1]]))
    return book.text


@pytest.mark.parametrize(
    "paragraph",
    [
        "The heirs fought over the copyright for years.",
        "A moth had eaten the frontispiece.",
        "The transcriber dipped a pen and began.",
        "Produced by the frost, a crack ran across the pond.",
        "I downloaded an ebook from Project Gutenberg and read it in bed.",
        "She opened https://example.org and typed her name.",
        "We sent the parcel postpaid.",
        "The dealer paid a shilling per volume.",
        "Ann took down a cloth-bound atlas.",
        "They found three typos and hyphenated the name.",
    ],
)
def test_narration_stays_though_it_has_a_word_of_boilerplate(tmp_path, paragraph):
    paragraphs = [paragraph, "Al rowed on. " * 200, paragraph, "Al came home."]
    assert gutenberg_book(tmp_path, *paragraphs).strip() == "\n\n".join(paragraphs)


@pytest.mark.parametrize(
    "paragraph",
    [
        "Copyright, 1901, by the author and her heirs.",
        "All rights reserved",
        "Transcriber's note: the old spelling stays.",
        "Some typographical slips have been silently corrected.",
        "Scans of this book are available at https://example.org/rafts.",
        "He leapt for the raft      _Frontispiece_",
        "Rafts and How to Make Them. 12mo, cloth, with a map.",
    ],
)
def test_credits_notes_and_advertisements_are_removed(tmp_path, paragraph):
    story = "Al rowed on. " * 200
    assert gutenberg_book(tmp_path, paragraph, story).strip() == f"* * *\n\n{story.strip()}"


def test_advertisements_end_a_book_but_a_chapter_called_the_end_does_not(tmp_path):
    text = gutenberg_book(
        tmp_path,
        "Al rowed on. " * 200,
        *("CHAPTER IX", "THE END", "Al came home."),
        *("Cloth Bound. Price, 50c.", "Bo finds a cave."),
    )
    assert ("Al came home." in text, "Bo finds" in text) == (True, False)


@pytest.mark.parametrize("separator", ["<|endoftext|>", "\r\n<|endoftext|>\r\n", " <|ENDOFTEXT|> "])
def test_a_separator_token_parts_stories(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(text_reader, "_MAX_DOCUMENT_CHARACTERS", 800)  # many blocks
    stories = [f'Al counted {number}.\n"Done," he said.' for number in range(30)]
    documents = read(tmp_path, "a.txt", separator.join(["", *stories, ""]))
    assert [document.text for document in documents] == stories
    assert narration(documents[0]) == ['Al counted 0. "Done," he said.']


def test_books_between_separators_are_still_cut(tmp_path):
    documents = read(tmp_path, "a.txt", "Al rowed on. " * 2000 + "<|endoftext|>Bo woke.")
    assert [document.is_book for document in documents] == [True, False]


@pytest.mark.parametrize("name", ["train.wp_target", "TRAIN.WP_TARGET", "train.txt"])
def test_writing_prompts_are_one_story_a_line(tmp_path, name):
    text = (
        "`` Go , '' Al said . <newline> <newline> Bo did n't . <newline> He sat .\n"
        "“ I ’ m gon na stay , ” Cy said .\n"
    )
    assert [document.text for document in read(tmp_path, name, text)] == [
        '"Go," Al said.\n\nBo didn\'t.\n\nHe sat.',
        '"I\'m gonna stay," Cy said.',
    ]


def test_a_long_text_is_read_in_parts_that_an_edit_does_not_move(tmp_path, monkeypatch):
    monkeypatch.setattr(text_reader, "_MAX_DOCUMENT_CHARACTERS", 2000)
    text = "".join(f"Ann counted to {number}. Ann stopped.\n\n" for number in range(3000))
    before = [part.text for part in read(tmp_path, "story.txt", text)]
    after = [part.text for part in read(tmp_path, "story.txt", f"Bo woke. Bo left.\n\n{text}")]
    assert ("".join(before), max(map(len, before)) <= 2000) == (text, True)
    assert 1 <= len(set(after) - set(before)) <= 3


def test_events_narratives(tmp_path):
    text = (
        "<doc_id> A1\n\n<word> Mr. Lee -LRB- 41 -RRB- did n't stay\n<pos> NNP NNP\n"
        "<word> He said , `` Go . ''\n<doc_id> empty\n<doc_id> A2\n<word> Ann 's dog ran .\n"
    )
    first, second = read(tmp_path, "news", text)
    assert [first.text[a:b] for a, b in first.sentences] == [
        "Mr. Lee (41) didn't stay",
        'He said, "Go."',
    ]
    assert (first.name, second.name, second.text) == ("A1", "A2", "Ann's dog ran.")


@pytest.mark.slow
def test_no_real_book_leaks_boilerplate(shared_data):
    for path in find_files([str(shared_data / "novels" / "*.txt.gz")]).files:
        [book] = read_documents(path)
        text = " ".join(narration(book))
        text = text.replace("Gutenberg Bible", "")  # a collector in one novel owns one
        assert len(text) > 5000, path
        leaks = ("* * * a", '"', "Gutenberg", "[Illustration", "Transcriber's", "\ufffd")
        assert [leak for leak in leaks if leak in text] == [], path


def test_a_log_is_not_cut_and_a_long_one_is_read_in_parts(tmp_path):
    text = "".join(f"09:00:00 INFO worker {number} started\n" for number in range(1500))
    parts = read(tmp_path, "a.log", text)
    assert [part.is_book for part in parts] == [False, False]
    assert "".join(part.text for part in parts) == text
