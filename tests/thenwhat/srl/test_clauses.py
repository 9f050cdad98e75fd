"""An event's lemma, tense, aspect, voice and negation."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import thenwhat
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Frame, Span


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Ida found a coin.", ("find", "past", "simple", "active")),
        ("Ida put the cup down.", ("put", "past", "simple", "active")),
        ("Ida writes poems.", ("write", "present", "simple", "active")),
        ("Ida will found a club.", ("found", "future", "simple", "active")),
        ("Ida is going to resign.", ("resign", "future", "simple", "active")),
        ("Ida had left.", ("leave", "past", "perfect", "active")),
        ("Ida has been running.", ("run", "present", "perfect progressive", "active")),
        ("The road was being paved.", ("pave", "past", "progressive", "passive")),
        ("The road will have been paved.", ("pave", "future", "perfect", "passive")),
        ("Did Ida sing?", ("sing", "past", "simple", "active")),
        ("Ida might sing.", ("sing", None, "simple", "active")),
        ("Ida met a man bitten by a dog.", ("bite", None, "simple", "passive")),
        ("Two injured in blaze", ("injure", "past", "simple", "passive")),
        ("Rebooted the router", ("reboot", "past", "simple", "active")),
    ],
)
def test_the_last_event_has(sentence, expected):
    event = thenwhat.events(sentence)[-1]
    assert (event.lemma, event.tense, event.aspect, event.voice) == expected


@pytest.mark.parametrize(
    ("sentence", "is_negated"),
    [
        ("Ida never called.", True),
        ("No guest came.", True),
        ("Ida ate nothing.", True),
        ("Ida left without eating.", True),
        ("Ida not only won the race.", False),
        ("Ida did not call but wrote a letter.", False),
    ],
)
def test_negation(sentence, is_negated):
    assert thenwhat.events(sentence)[-1].negated is is_negated


_WORDS = "if to and not no had was got going used put seen go is of without ? , - \" I'd it's ain't"


class AnyFrames:
    """A labeller that returns whatever valid frames it is drawn."""

    def __init__(self, draw):
        self._draw = draw

    def frames(self, sentences, nouns):
        return [self._frames_of(len(words)) for words in sentences]

    def _frames_of(self, length):
        positions = st.integers(0, length - 1)
        roles = st.sampled_from(["ARG0", "ARG1", "ARGM-TMP", "ARGM-NEG", "R-ARG0", None])
        frames = []
        for verb in sorted(self._draw(st.sets(positions))):
            edges = sorted(self._draw(st.sets(positions)) | {verb, verb + 1, length})
            spans = [
                Span("V" if start == verb else self._draw(roles), start, end)
                for start, end in pairwise(edges)
            ]
            frames.append(Frame(verb, tuple(span for span in spans if span.role)))
        return frames


@given(st.lists(st.sampled_from([*_WORDS.split(), "put-seen"]), min_size=2, max_size=7), st.data())
def test_any_frames_give_events(words, data):
    text = " ".join(["go", *words])
    [events] = extract_events(AnyFrames(data.draw), [(text, [(0, len(text))])])
    assert all(event.text and event.factuality for event in events)
