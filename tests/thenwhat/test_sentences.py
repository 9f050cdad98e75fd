import pytest

from thenwhat.sentences import split_sentences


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
