"""Lists in the formats that are cut like books."""

import pytest

from tests.corpus_files import docx, narration, read
from tests.thenwhat.corpus.readers.test_docx import paragraph, run

STEPS = [
    "Boil the water",
    "Warm the pot",
    'Open the tin marked "Assam"',
    "Pour",
    "Wait",
    "Serve it",
]
MARKERS = ["- ", "* ", "+ ", "• ", "◦ ", "▪ ", "→ ", "- [ ] ", "[x] ", "  - "]
MARKERS += ["{number}. ", "{number}) ", "({number}) ", "1.{number}. ", "{letter}) ", "{letter}. "]


def passages_of(tmp_path, content, name="notes.txt"):
    [document] = read(tmp_path, name, content)
    return narration(document)


def listed(marker, steps):
    return [
        marker.format(number=number, letter="abcdef"[number - 1]) + step
        for number, step in enumerate(steps, start=1)
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("stop", ["", "."])
@pytest.mark.parametrize("marker", MARKERS)
def test_a_list_is_one_passage_without_its_markers(tmp_path, marker, stop, line_end):
    steps = [step + stop for step in STEPS]
    text = f"Making Tea{line_end * 2}{line_end.join(listed(marker, steps))}"
    assert passages_of(tmp_path, text) == [" ".join(steps)]


@pytest.mark.parametrize("marker", ["", "– ", "— ", "-"])
def test_lines_without_stops_are_a_list_after_any_dash_or_none(tmp_path, marker):
    assert passages_of(tmp_path, "\n".join(listed(marker, STEPS))) == [" ".join(STEPS)]


def test_bullets_stay_with_the_prose_around_them(tmp_path):
    text = "The pump failed.\n\n- Noor shut the valve\n\nIt held.\n\n- - -\n\nWe left. We ate."
    assert passages_of(tmp_path, text) == [
        "The pump failed. Noor shut the valve It held.",
        "We left. We ate.",
    ]


def test_nested_and_wrapped_items(tmp_path):
    text = "1. Drain the tank\n   - open the tap that is\n     behind it\n   - wait\n2. Refill it"
    assert passages_of(tmp_path, text) == [
        "Drain the tank open the tap that is behind it wait Refill it"
    ]


@pytest.mark.parametrize(
    "not_a_list",
    [
        "1. The Raft",
        "Contents\n\n1. Down the river\n2. Home again",
        "Contents\nDown the river\nOver the falls\nHome again",
        "The Voyage of the Raft\nBy Ann Lee\nLondon",
        "- Where is the raft?\n- It sank, said Al.",
        "— It sank.\n— We must swim.",
    ],
)
def test_headings_and_dashed_speech_are_still_cut(tmp_path, not_a_list):
    assert passages_of(tmp_path, f"{not_a_list}\n\nAl swam. Al rested.") == ["Al swam. Al rested."]


def test_a_gutenberg_book_has_no_lists(tmp_path):
    start = "*** START OF THE PROJECT GUTENBERG EBOOK RAFTS ***"
    text = (
        f"{start}\n\n1. Down the river\n2. Home again\n\n- I swam. I sank.\n\nAl swam. Al rested."
    )
    assert passages_of(tmp_path, text) == ["Al swam. Al rested."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Tea\n\n- Boil it\n- Pour it\n"),
        ("a.md", "1. Boil it\n\n2. **Pour** it\n"),
        ("a.html", "<ul><li><a href='#tea'>Our tea</a></ul><ol><li> Boil it<li><p>Pour it</ol>"),
        (
            "a.docx",
            docx(
                paragraph(run("Our tea"), properties="<w:numPr><w:numId w:val='0'/></w:numPr>")
                + paragraph(run("Boil it"), properties="<w:numPr><w:numId w:val='3'/></w:numPr>")
                + paragraph(run("Pour it"), properties="<w:pStyle w:val='ListBullet'/>")
            ),
        ),
    ],
    ids=["bullets", "numbers", "html", "word"],
)
def test_marked_up_lists_are_kept(tmp_path, name, content):
    assert passages_of(tmp_path, content, name) == ["Boil it Pour it"]
