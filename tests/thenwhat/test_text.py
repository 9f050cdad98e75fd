from hypothesis import given
from hypothesis import strategies as st

from thenwhat.sentences import split_sentences
from thenwhat.text import clean, split_words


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
