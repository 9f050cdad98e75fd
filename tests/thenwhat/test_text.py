import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.text import clean, split_sentences, split_words


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Gray met Dr. J. K. Lowe.", "They left."],
        ["We met at 9 a.m. on Monday.", "It cost $3.50."],
        ["We left at 5 p.m.", "Rain fell."],
        ['"Run!" she cried.', "So did I.", "Nobody followed."],
        ["mia baked a cake.", "she ate it."],
        ["She said, “Go.”", "He went."],
        ["A line\r\nwrapped here.", "_Then_ another."],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


@pytest.mark.parametrize("blank", ["\n\n", "\r\n\r\n", "\r\r", "\n  \n"])
def test_a_blank_line_ends_a_sentence(blank):
    assert sentences(f"A title{blank}It began.") == ["A title", "It began."]


def test_a_missing_space_still_ends_a_sentence():
    assert sentences("I ate lunch.Then I left.") == ["I ate lunch.", "Then I left."]


def test_words_are_cut_as_in_the_treebank():
    text = "Mr. O'Hara's _well-fed_ cat didn’t--and cannot--pay 1,200."
    words = [text[start:end] for start, end in split_words(text, (0, len(text)))]
    assert " ".join(words) == "Mr. O'Hara 's well - fed cat did n’t -- and can not -- pay 1,200 ."


def test_clean_gives_one_spelling():
    assert clean("“She _can’t_”\r\n  see  cafe\u0301 a_b") == '"She can\'t" see café a_b'


@given(st.text(st.sampled_from("aIB n't.!?\"'_\n-1é🙂")))
def test_no_letter_is_lost_or_doubled(text):
    words = (text[a:b] for one in split_sentences(text) for a, b in split_words(text, one))
    assert [c for c in "".join(words) if c.isalnum()] == [c for c in text if c.isalnum()]


def test_a_wrap_after_a_hyphen_or_dash_adds_no_space():
    assert clean("a well-\r\nknown man—\nor not -\nhe") == "a well-known man--or not - he"
