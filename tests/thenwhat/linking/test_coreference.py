"""Protagonist linking follows each character."""

import random
from itertools import pairwise

import pytest

from tests.thenwhat.linking.marked_events import chained, events_of, verbs


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("[ARG0 Mia] *baked*. [ARG0 She] *ate*. [ARG0 Mia] *slept*", {"baked ate slept"}),
        (
            "[ARG0 Mr. Lee] *met* [ARG1 Mrs. Lee]. [ARG0 She] *waved*. [ARG0 He] *bowed*",
            {"met waved", "met bowed"},
        ),
        (
            "[ARG0 Tom] *met* [ARG1 the boy]. [ARG0 He] *hit* [ARG1 him]. [ARG0 The boy] *cried*",
            {"met hit", "met hit cried"},
        ),
        ("[ARG0 Tom] *fell*. [ARG0 He] *hurt* [ARG1 himself]", {"fell hurt"}),
        ("[ARG0 Tom and Ann] *came*. [ARG0 Ann] *sang*", {"came sang"}),
        ("[ARG0 Tom Lee] *came*. [ARG0 Tom] *sang*", {"came sang"}),
        ("[ARG0 He] *came*. [ARG0 She] *left*. [ARG0 He] *sang*", {"came sang"}),
        ("[ARG0 I] *woke*. [ARG0 Rain] *hit* [ARG1 me]. [ARG0 We] *ran*", {"woke hit ran"}),
        ("[ARG0 Zoë] *came*. [ARG1 Zoë's kite] *tore*. [ARG0 She] *wept*", {"came wept"}),
        ("[ARG1 Night] *fell*. [ARG0 He] *slept*", set()),
        ("[ARG0 A man] *came*. [ARG0 A man] *left*", set()),
        ("[ARG0 They] *reached* [ARG1 Leeds]. [ARG0 He] *slept*", set()),
        ("[ARG0 Miss Lee] *came*. [ARG0 Professor Lee] *left*", set()),
        ("[ARG1 I won], *said* [ARG0 Al]. [ARG0 I] *won*. [ARG0 I] *lost*", set()),
    ],
)
def test_a_character_is_followed(store, story, expected):
    assert verbs(store, story) == expected


@pytest.mark.parametrize("seed", range(8))
def test_every_chain_is_of_one_character_and_of_what_happened(store, seed):
    rng = random.Random(seed)
    people = {"Mr Lee": "he", "He": "he", "Miss Fox": "she", "She": "she", "I": "I", "It": None}
    modes = ["", "", "", "[ARGM-NEG never] ", "[ARGM-MOD may] "]
    story = [("Mr Lee", ""), ("Miss Fox", "")]
    story += [(rng.choice([*people]), rng.choice(modes)) for _ in range(40)]
    sentences = [f"[ARG0 {who}] {mode}*ran*" for who, mode in story]
    events = [*events_of(*sentences), *events_of(*sentences, doc_id="copy")]
    chains, output = chained(store, events, keep="happened", max_events=5)

    paths = {name: [] for name in ("d", "copy")}
    for chain in chains:
        paths[chain["doc_id"]].append([event["event"] for event in chain["events"]])
    assert paths["d"] == paths["copy"] != []
    assert len({chain["chain_id"] for chain in chains}) == len(chains)
    for path in paths["d"]:
        assert 2 <= len(path) <= 5 and all(a < b for a, b in pairwise(path))
        assert {(people[story[i][0]], story[i][1]) for i in path} in (
            [{(who, "")} for who in ("he", "she", "I")]
        )
    for reason, word in (("negated event", "never"), ("modal event", "may")):
        assert output.drops.get(reason, 0) == 2 * sum(word in mode for _, mode in story)
