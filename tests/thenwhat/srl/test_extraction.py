import itertools
import json

import numpy as np
import pytest
import torch

import thenwhat
from tests.helpers import ROOT
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.frames import (
    Frame,
    Span,
    WordKind,
    drop_unlikely_spans,
    with_particle_and_negation,
)
from thenwhat.srl.propbank import read_propbank, span_scores
from thenwhat.srl.score import score
from thenwhat.srl.tagger.head import best_paths


def texts(text):
    return [event.text for event in thenwhat.events(text)]


def test_events_point_back_into_the_text():
    text = "Mia baked a cake.\r\nShe ate it."
    baked, ate = thenwhat.events(text)
    assert (baked.sentence, baked.predicate, baked.text) == (0, "baked", "Mia baked a cake")
    assert (ate.sentence, text[ate.start : ate.end]) == (1, "ate")
    assert [(a.role, text[a.start : a.end]) for a in ate.arguments] == [
        ("ARG0", "She"),
        ("ARG1", "it"),
    ]


@pytest.mark.parametrize(
    ("sentence", "event"),
    [
        ("Tom has been painting the fence.", "Tom painting the fence"),
        ("Tom didn’t open the door.", "Tom not open the door"),
        ("Tom won't open the door.", "Tom will not open the door"),
        ("Tom picked up the box.", "Tom picked up the box"),
        ("Tom turned the lamp off.", "Tom turned the lamp off"),
        ("Tom had a dog.", "Tom had a dog"),
    ],
)
def test_auxiliaries_go_and_particles_and_negation_stay(sentence, event):
    assert texts(sentence) == [event]


@pytest.mark.parametrize("text", ["", " \n", "...", "A red door."])
def test_no_verb_no_event(text):
    assert texts(text) == []


def test_the_encoder_runs_once_for_a_sentence_of_many_verbs(monkeypatch):
    tagger, rows = load_labeller(), []
    encoder = tagger._encoder
    monkeypatch.setattr(tagger, "_encoder", lambda ids: rows.append(len(ids)) or encoder(ids))
    assert len(thenwhat.events("Ida woke, dressed, ate an egg and left.")) > 2
    assert rows == [1]


def test_an_untagged_particle_and_negation_are_added():
    words = ["never", "been", "shut", "it", "off"]
    kinds = [WordKind.OTHER, WordKind.AUXILIARY, WordKind.VERB, WordKind.OTHER, WordKind.PARTICLE]
    frame = Frame(2, (Span("V", 2, 3), Span("ARG1", 3, 4)))
    roles = [span.role for span in with_particle_and_negation(frame, words, kinds).spans]
    assert roles == ["ARGM-NEG", "V", "ARG1", "C-V"]


def test_an_unlikely_modifier_and_a_second_subject_go_but_an_unlikely_object_stays():
    roles = ["ARG0", "ARG0", "ARGM-NEG", "V", "ARG1", "ARGM-TMP", "ARGM-LOC"]
    spans = [Span(role, i, i + 1) for i, role in enumerate(roles)]
    kept = drop_unlikely_spans(spans, [0.6, 0.9, 0.3, 0.3, 0.2, 0.4, 0.7])
    assert [span.start for span in kept] == [1, 2, 3, 4, 6]


def test_viterbi_equals_brute_force():
    tags = ["O", "B-A", "I-A", "B-V", "I-V"]
    scores = np.random.default_rng(0).normal(size=(24, 4, 5)).astype(np.float32)
    lengths = [2 + row % 3 for row in range(24)]
    verbs = [row % length for row, length in enumerate(lengths)]
    for row, decoded in enumerate(best_paths(torch.tensor(scores), lengths, verbs, tags)):
        valid = [
            path
            for path in itertools.product(tags, repeat=lengths[row])
            if [i for i, tag in enumerate(path) if tag == "B-V"] == [verbs[row]]
            and all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(("O", *path)))
        ]
        totals = [sum(scores[row, i, tags.index(tag)] for i, tag in enumerate(p)) for p in valid]
        assert [tags[tag] for tag in decoded[: lengths[row]]] == list(valid[np.argmax(totals)])


def test_propbank_keeps_verbs_but_not_auxiliaries_or_nouns():
    [sentence, _] = read_propbank(ROOT / "tests/thenwhat/srl/tiny.conll")
    assert sentence.frames == [Frame(2, (Span("ARG0", 0, 1), Span("V", 2, 4), Span("ARG1", 4, 6)))]
    assert sentence.kinds[1:4] == [WordKind.AUXILIARY, WordKind.VERB, WordKind.PARTICLE]


def test_span_scores_need_exact_spans_and_ignore_the_verb():
    gold = Frame(1, (Span("ARG0", 0, 1), Span("V", 1, 2), Span("ARG1", 2, 4), Span("ARG2", 4, 5)))
    predicted = Frame(1, (Span("ARG0", 0, 1), Span("V", 1, 2), Span("ARG1", 2, 5)))
    expected = {"precision": 50, "recall": 100 / 3, "f1": 40}
    assert span_scores([[gold]], [[predicted]]) == pytest.approx(expected)


def test_the_tagger_ships_small_and_with_its_notice():
    folder = BACKENDS["tagger"].folder
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 25_000_000
    assert "CC BY-SA 4.0" in (folder / "README.md").read_text()


@pytest.mark.slow
def test_the_shipped_weights_score_what_is_published(shared_data):
    measured = score(load_labeller(), read_propbank(shared_data / "propbank" / "ewt.test.conll"))
    published = json.loads((ROOT / "results" / "tagger.json").read_text())
    for condition in ("verbs_given", "end_to_end"):
        assert measured[condition] == pytest.approx(published[condition], abs=0.1)
    assert measured["verbs_given"]["f1"] >= 81
