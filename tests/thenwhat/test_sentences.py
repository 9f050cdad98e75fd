import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.sentences import split_sentences
from thenwhat.sentences.pinned import split_pinned_sentences
from thenwhat.text import clean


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


# A bar marks each end.
_PROSE = [
    "The map is in vol. 3, pp. 10-12, as Fig. B shows. | It weighs approx. two lbs. at most.",
    "Ruiz et al. (2019) left the hosp. on Mar. 3 for No. 9. | Ada said no. | 4 friends agreed.",
    "The clerk sat. | 3 men paid 5s. 6d. each. | The elev. of the mtn. rose.",
    "Gov. Reed met Lt. Col. Moss, Sr. Agnes and Supt. Vale. | Al phoned the rep. | Bo answered.",
    "She lives on Quay St. | Ned lives near St. Ives. | They climbed up Mount St. Helens.",
    "We boarded at gate D. | Fog delayed us. | Roast it at 400 F. | Baste often.",
    "Ida B. Wells wrote to Henry I. Cole and J. A. Finch. | So did I. | Nell did not.",
    "He joined the U.N. Security Council. | She left the U.K. | Her son stayed.",
    "It shut at 9 p.m. Friday. | It opened at 7 a.m. EST. | Al came at 8 a.m. | Bo left.",
    "By 6 a.m. Dr. Voss was up. | She rang Bolt Inc. | Nobody answered.",
    "He knocked . . . and knocked. | Well... I gave up. | It was over . . . . | We left.",
    'He wrote of "storms [...] and floods (!) at sea" for years.[2] | Few read it.',
    '"Duck!" Old Mrs. Pike yelled. | "Why?" I asked. | "Now!" | Ben ducked.',
    '"Go!" | He shouted it twice. | "We must." | Ann said nothing. | "Fine." Bo said.',
    "Alas! the ship was gone. | Where was it? | i never knew.",
    "we won! | mum cheered. | was it luck? she asked. | we watched tv. | dr. ito left.",
    "`` who is there ? '' she asked . | `` a friend . '' | the door opened .",
    '" sit down . " | he sat . | " thanks . "',
    "She sold it (she had two.) to a friend. | Write to Bo.Lund@mail.test today.",
    "1) Rinse the rice | 2) Boil it | 3) Serve it",
    "a. Rinse the rice. | b. Boil it.",
    "1. Turn the dial to 2. | Nothing else is needed.",
    "Do this: 1. Rinse the rice. | 2. Boil it.",
]


@pytest.mark.parametrize("marked", _PROSE)
def test_sentences_end_where_a_reader_would_end_them(marked):
    assert sentences(marked.replace(" | ", " ")) == marked.split(" | ")


@pytest.mark.parametrize("width", [45, 72, 210, 300])
def test_wrapping_moves_no_end(width):
    expected = [sentence for marked in _PROSE[:14] for sentence in marked.split(" | ")]
    for shift in range(width // 2):
        first = f"It rained{' so' * (shift // 3)} ha{'a' * (shift % 3)}rd."
        wrapped = textwrap.fill(" ".join([first, *expected]), width, break_on_hyphens=False)
        assert [clean(sentence) for sentence in sentences(wrapped)] == [first, *expected]


def test_a_wide_wrap_after_a_title_ends_nothing():
    text = f"They walked {'on and ' * 30}on with Mr.\nGray to the mill."
    assert sentences(text) == [text]


_ENTRIES = [
    "the nightly backup filled the disk on the second database host and stopped there",
    "Noor freed some space.",
    "backup resumed",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("heading", [[], ["What happened"], ["We saw this:"]])
@pytest.mark.parametrize(
    "prefix",
    [
        *("- ", "* ", "+ ", "– ", "- [x] ", "ERROR ", "Noor: ", "23:10 ", "[23:10] ", "9pm "),
        *("2031-07-09T23:10:05Z ", "2031-07-09 23:10:05,120 ", "7/9/2031 ", "Jul  9 23:10:05 "),
        *("9 July 2031: ", "1987: ", "db2 [09/Jul/2031:23:10:05 +0000] "),
    ],
)
def test_each_entry_of_a_log_or_list_is_a_sentence(prefix, heading, line_end):
    lines = [*heading, *(prefix + entry for entry in _ENTRIES)]
    assert sentences(line_end.join(lines)) == lines


def test_a_wrapped_item_joins_and_the_text_after_a_list_does_not():
    lines = ["- Noor rang the office in\n  Oslo", "- she left\nat noon", "Work went on."]
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("markers", ["9. 10.", "(a) (b)", "i. ii.", "1.) 2.)"])
def test_an_item_leaves_out_its_number(markers, gap):
    text = gap.join(f"{marker} Stir the pot." for marker in markers.split())
    assert sentences(text) == ["Stir the pot."] * 2


def test_lines_of_uneven_length_with_no_stops_are_entries():
    lines = [entry.lower().rstrip(".") for entry in _ENTRIES]
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "text",
    [
        "The ferry that we meant to take left at\n10:15 and the next one was not due until\n11:40.",
        "The ferry that we had meant to take home\n- the last of the day, as it turned out\n"
        "in the end, though nobody had told us so\n- left without us.",
        "The ferry that we had meant to take home to the\n\nisland left without us.",
    ],
)
def test_wrapped_prose_that_looks_like_a_list_joins(text):
    assert sentences(text) == [text]


_PIECES = [*"aIB1 .!?…\"'“(-•:_\n\r\f", "Mr", "1. ", "a) ", "\n- ", "\n10:15 ", " said", "p.m"]


@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_sentences_are_trimmed_and_in_order(text):
    offsets = [offset for sentence in split_sentences(text) for offset in sentence]
    assert offsets == sorted(offsets)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences(text))
    assert "".join(sentences(text)).count("B") == text.count("B")


def test_the_pinned_splitter_keeps_its_ends():
    text = 'Bolt Corp. sold it. "Run!" Mr. Lee cried.\n\nwhy? nobody knew'
    assert [text[start:end] for start, end in split_pinned_sentences(text)] == [
        *("Bolt Corp.", "sold it.", '"Run!"', "Mr. Lee cried.", "why? nobody knew")
    ]
