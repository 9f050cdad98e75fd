"""Text that breaks other taggers."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thenwhat
from thenwhat.text import clean


def predicates(text):
    extracted = thenwhat.events(text)
    for event in extracted:
        assert event.predicate and clean(text[event.start : event.end])
        assert all(
            clean(text[argument.start : argument.end]) == argument.text
            for argument in event.arguments
        )
    return [event.predicate for event in extracted]


@pytest.mark.parametrize(
    ("text", "verbs"),
    [
        ("The soup was cold.", ["was"]),
        ("Ida got a letter.", ["got"]),
        ("Ida has two brothers.", ["has"]),
        ("Ida did the dishes.", ["did"]),
        ("Ida had had a bad day.", ["had"]),
        ("Ida 😀 baked 🎂 a cake 👩‍👩‍👧.", ["baked"]),
        ("Ida ba\u00adked a cake.", ["baked"]),
        ("Иван opened the 門 for محمد.", ["opened"]),
        ("Zoe\u0308 closed the cafe\u0301.", ["closed"]),
        ("Ida\x00 waved\u200b at \ud83d him.", ["waved"]),
    ],
)
def test_the_verbs_are_found(text, verbs):
    assert predicates(text) == verbs


def test_a_title_and_a_time_end_no_sentence():
    [event] = thenwhat.events("Mr. Hale left at 9 a.m. on Monday.")
    assert event.text == "Mr. Hale left at 9 a.m. on Monday"


@pytest.mark.parametrize(
    "dateline",
    ["LONDON (Reuters) - ", "LEEDS, March 5, 2024 - ", "NEW YORK—", "Rome, June 3 (AFP) -- "],
)
def test_a_dateline_is_no_part_of_an_event(dateline):
    text = f"Mill lost\n\n{dateline}A storm destroyed the mill, police said."
    said = thenwhat.events(text)[-1]
    assert said.text == "A storm destroyed the mill police said"
    assert all(text[a.start : a.end] == a.text for a in said.arguments)


@pytest.mark.parametrize("aside", [" - America's space agency - ", "—America's space agency—"])
def test_a_subject_in_capitals_is_no_dateline(aside):
    assert thenwhat.events(f"NASA{aside}launched a probe.")[-1].text.startswith("NASA")


def test_a_word_of_5000_letters_stays_whole():
    word = "".join(random.Random(0).choices("abcdefgh", k=5000))
    first, second = thenwhat.events(f"Ida painted the {word} red. Then she slept.")
    assert word in first.text
    assert second.predicate == "slept"


@pytest.mark.parametrize("joint", [", ", " and "])
def test_a_sentence_of_2000_words_is_read_to_its_end(joint):
    extracted = predicates(f"the dog chased a cat{joint}" * 400 + "Ida opened the gate.")
    assert extracted[-1] == "opened"
    assert extracted.count("chased") == 400


@pytest.mark.parametrize("tag", ["<EVENT0>", "<ARGS>", "[SEP]", "[PAD]", "</s>"])
def test_text_that_looks_like_a_tag_is_text(tag):
    [event] = thenwhat.events(f"Ida wrote the word {tag} on the wall.")
    assert event.predicate == "wrote"
    assert tag in event.text


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["Ida ", "ran ", "didn’t ", "_saw_ ", ". "]) | st.text(max_size=4)))
def test_spans_point_back_into_any_text(pieces):
    text = "".join(pieces) + "\n\nAl slept."
    assert predicates(text)[-1] == "slept"
