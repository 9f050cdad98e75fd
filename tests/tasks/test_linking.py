"""Protagonist linking and the filter, on sentences with their roles marked: [ARG0 Mia] *ran*."""

import random
import re
from itertools import pairwise

import pytest

from storage import schemas
from tasks.chain import chain_shard
from thenwhat.linking.config import ChainConfig
from thenwhat.linking.factuality import doubts

_MARK = re.compile(r"\[(\S+) ([^]]+)\]|\*(\w+)\*|([^[*]+)")


def events_of(*sentences, doc_id="d"):
    """A sentence with several events is a tuple of its markings."""
    events = []
    for number, markings in enumerate(sentences):
        for marking in [markings] if isinstance(markings, str) else markings:
            event = {"doc_id": doc_id, "source_id": "s", "event": len(events), "sentence": number}
            at, arguments, words = 1000 * number, [], []
            for role, argument, verb, other in _MARK.findall(marking):
                text = argument or verb or other
                span = {"start": at, "end": (at := at + len(text))}
                arguments += [{"role": role, "text": text, **span}] if role else []
                event |= {"predicate": verb, **span} if verb else {}
                words += [] if other else [text]
            events.append(event | {"arguments": arguments, "text": " ".join(words)})
    return events


def chained(store, events, **settings):
    [shard] = store.write_rows(events, schemas.EVENTS)
    output = chain_shard(store, shard, ChainConfig(**{"linking": "protagonist", **settings}))
    return list(store.read_rows(output.files.get("chains", []))), output


def verbs(store, story, **settings):
    chains, _ = chained(store, events_of(*re.split(r"\. (?=\[)", story)), **settings)
    return {" ".join(event["predicate"] for event in chain["events"]) for chain in chains}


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


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("[ARG0 Al] *ran*", None),
        ("[ARG0 Al] did [ARGM-NEG not] *run*", "negated"),
        ("[ARG0 Nobody] *ran*", "negated"),
        ("[ARG0 Nora] *ran*", None),
        ("[ARG0 Al] [ARGM-ADV nearly] *fell*", "negated"),
        ("[ARG0 Al] [ARGM-MOD might] *run*", "modal"),
        ("[ARG0 Al] [ARGM-MOD could] *hear* [ARG1 it]", None),
        (("[ARG0 Al] *left* [ARGM-MNR without paying]", "Al left without *paying*"), "negated"),
        (("[ARG0 Al] *pays* [ARGM-ADV if he wins]", "Al pays if he *wins*"), "hypothetical"),
        (("[ARG0 Al] *hoped* [ARG1 Bo won]", "Al hoped Bo *won*"), "hypothetical"),
        (("[ARG0 Al] *knew* [ARG1 Bo won]", "Al knew Bo *won*"), None),
        (("Al *tried* [ARG1 to stop and rest]", "Al tried to stop and *rest*"), "hypothetical"),
        (("Al *began* [ARG1 to run]", "Al began to *run*"), None),
        (("Al [ARGM-NEG never] *let* [ARG1 Bo run]", "Al never let Bo *run*"), "negated"),
    ],
)
def test_what_did_not_happen_is_known_by_its_reason(store, sentence, expected):
    [shard] = store.write_rows(events_of(sentence), schemas.EVENTS)
    assert doubts(store.read_table(shard))[-1] == expected


@pytest.mark.parametrize("linking", ["shared-token", "protagonist"])
def test_a_chain_goes_on_past_what_did_not_happen(store, linking):
    story = "[ARG0 Al] *woke*. [ARG0 Al] [ARGM-NEG never] *ate*. [ARG0 Al] *left*"
    assert verbs(store, story, linking=linking) == {"woke ate left"}
    assert verbs(store, story, linking=linking, keep="happened") == {"woke left"}


def test_a_dropped_event_still_introduces_its_character(store):
    story = "[ARG0 Al] [ARGM-NEG never] *ate*. [ARG0 He] *left*. [ARG0 Al] *slept*"
    assert verbs(store, story, keep="happened") == {"left slept"}


def test_nobody_and_nothing_that_happened_is_no_fault(store):
    assert (
        verbs(store, "[ARG0 Nothing] *stirred*. [ARGM-NEG Never] *mind*", keep="happened") == set()
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_chain_is_of_one_character_and_of_what_happened(store, seed):
    chance = random.Random(seed)
    people = {"Mr Lee": "he", "He": "he", "Miss Fox": "she", "She": "she", "I": "I", "It": None}
    modes = ["", "", "", "[ARGM-NEG never] ", "[ARGM-MOD may] "]
    told = [("Mr Lee", ""), ("Miss Fox", "")]
    told += [(chance.choice([*people]), chance.choice(modes)) for _ in range(40)]
    sentences = [f"[ARG0 {who}] {mode}*ran*" for who, mode in told]
    events = [*events_of(*sentences), *events_of(*sentences, doc_id="copy")]
    chains, output = chained(store, events, keep="happened", max_events=5)

    paths = {name: [] for name in ("d", "copy")}
    for chain in chains:
        paths[chain["doc_id"]].append([event["event"] for event in chain["events"]])
    assert paths["d"] == paths["copy"] != []
    assert len({chain["chain_id"] for chain in chains}) == len(chains)
    for path in paths["d"]:
        assert 2 <= len(path) <= 5 and all(a < b for a, b in pairwise(path))
        assert {(people[told[at][0]], told[at][1]) for at in path} in (
            [{(who, "")} for who in ("he", "she", "I")]
        )
    for reason, word in (("negated event", "never"), ("modal event", "may")):
        assert output.drops.get(reason, 0) == 2 * sum(word in mode for _, mode in told)
