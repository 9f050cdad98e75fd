import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from thenwhat.sentences import split_sentences
from thenwhat.text import clean, split_words, words_of


def test_words_are_cut_as_in_the_treebank():
    text = "Mr. O'Hara's _well-fed_ cat didn’t--and cannot--pay 1,200."
    words = [text[start:end] for start, end in split_words(text, (0, len(text)))]
    assert " ".join(words) == "Mr. O'Hara 's well - fed cat did n’t -- and can not -- pay 1,200 ."


@pytest.mark.parametrize(
    "stamp",
    ["2031-07-09T23:10:05Z", "2031-07-09T23:10:05.25+02:00", "2031-07-09 23:10", "7/9/2031"],
)
def test_a_time_stamp_is_one_word_and_a_bullet_is_none(stamp):
    text = f"- {stamp} failed."
    words = [text[start:end] for start, end in split_words(text, (0, len(text)))]
    assert words == [stamp, "failed", "."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("didnt DIDN`T did'nt doesn´t cant wont", "did n't DID n't did n't does n't ca n't wo n't"),
        ("im youre theyve thats", "i 'm you 're they 've that 's"),
        ("as was his wont , we were well in Windows NT", None),
        ("re-enter co-founder red-hot", "re-enter co-founder red - hot"),
    ],
)
def test_contractions_and_prefixes_however_they_are_typed(text, expected):
    assert " ".join(words_of(text, (0, len(text)))[1]) == (expected or text)


def test_clean_gives_one_spelling():
    assert clean("“She _can’t_”\r\n  see  cafe\u0301 a_b") == '"She can\'t" see café a_b'


@given(st.text(st.sampled_from("aIB n't.!?\"'_\n-1é🙂")))
def test_no_letter_is_lost_or_doubled(text):
    assume(not re.search(r"[1a][.]\s", text))  # a list item's number is left out
    words = (text[a:b] for span in split_sentences(text) for a, b in split_words(text, span))
    assert [c for c in "".join(words) if c.isalnum()] == [c for c in text if c.isalnum()]


def test_a_wrap_after_a_hyphen_or_dash_adds_no_space():
    assert clean("a well-\r\nknown man—\nor not -\nhe") == "a well-known man--or not - he"
