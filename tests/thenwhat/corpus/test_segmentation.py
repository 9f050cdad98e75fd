import re
import textwrap
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.corpus_files import narration
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import passages, sentences_of


@pytest.mark.parametrize(
    "speech",
    [
        "Tom said, 'I walked. I ate.",
        "''Tis late. I ate,' he said.",
        "'Well,' said Tom. 'I walked. I ate. I slept.",
        "I walked. I ate.'",
        *(f"{dash}I walked. I ate." for dash in ("—", "-- ", "– ", "―", "-")),
        "- I walked. I ate, said Tom.",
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
    wrapped = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in curly.split("\n\n"))
    for paragraph in wrapped.split("\n\n"):
        # Lines that mostly end at a stop cannot be told from a paragraph on each line.
        stops = len(re.findall(r"[.!…][”’]?\n", paragraph))
        assume(not stops or stops < 0.75 * paragraph.count("\n"))
    assert cut(wrapped.replace("\n", line_end)) == cut(plain.replace("_", ""))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", ["{1}", "{0}. {1}", " {0}) {1}", "• {1}", "{0}. {1}."])
@pytest.mark.parametrize("case", [str.lower, str.capitalize])
def test_each_step_of_a_list_is_a_sentence(case, form, line_end):
    steps = [case(step) for step in ("boil water", "pour the tea", "drink it")]
    document = Document("".join(form.format(*step) + line_end for step in enumerate(steps, 1)))
    [passage] = passages(document, False, Counter())
    for text, sentences in (passage, (document.text, sentences_of(document))):
        assert [text[start:end].rstrip(".") for start, end in sentences] == steps


def test_a_number_that_begins_a_wrapped_line_is_no_list():
    [passage] = passages(Document("Al left when he was\n12. He came back."), False, Counter())
    assert passage.text == "Al left when he was 12. He came back."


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


def test_the_entries_of_a_log_are_no_headings():
    lines = ["2031-07-09 the disk filled", "2031-07-10 Noor emptied it"]
    assert narration(Document("\n".join(lines), is_book=True)) == [" ".join(lines)]
