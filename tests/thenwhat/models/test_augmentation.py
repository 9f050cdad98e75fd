"""Rewording chains for training."""

import random

import pytest

from thenwhat import Event
from thenwhat.models.augmentation import as_steps, drop_auxiliaries, shuffle_subjects


def outcomes(reword, events):
    return {tuple(e.text for e in reword(events, random.Random(seed))) for seed in range(30)}


def test_events_become_bare_steps():
    told = [
        Event("poured", "Then She poured the tea"),
        Event("boiled", "The kettle boiled"),
        Event("sit", "Tom sat"),
    ]
    assert outcomes(as_steps, told) == {
        (first, "the kettle boil", "tom sat") for first in ("pour the tea", "pour tea")
    }


@pytest.mark.parametrize(
    ("predicate", "full", "paper"),
    [
        ("go", "She did not go to the fair", "She not go to the fair"),
        ("sold", "The boat had been sold", "The boat sold"),
        ("buy", "The way to town to buy a map", "The way to town buy a map"),
        ("was", "He was glad that it was over", "He was glad that it was over"),
    ],
)
def test_only_the_auxiliaries_before_the_verb_are_dropped(predicate, full, paper):
    assert drop_auxiliaries([Event(predicate, full)]) == [Event(predicate, paper)]


def test_a_name_moves_among_its_characters_mentions():
    told = [Event("baked", "Mia baked"), Event("rose", "It rose"), Event("ate", "she ate it")]
    assert outcomes(shuffle_subjects, told) == {
        ("Mia baked", "It rose", "she ate it"),
        ("she baked", "It rose", "Mia ate it"),
    }


def test_two_characters_keep_their_deeds():
    told = [Event("baked", "Mia baked"), Event("came", "Tom came"), Event("ate", "He ate")]
    assert outcomes(shuffle_subjects, told) == {("Mia baked", "Tom came", "He ate")}
