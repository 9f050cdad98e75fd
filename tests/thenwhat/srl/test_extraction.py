import itertools
import json
import shutil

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
    overlooked_verbs,
    with_particle_and_negation,
)
from thenwhat.srl.propbank import read_propbank, span_scores
from thenwhat.srl.score import score
from thenwhat.srl.tagger.head import best_paths


def texts(text, **options):
    return [event.text for event in thenwhat.events(text, **options)]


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
def test_the_papers_wording_drops_auxiliaries_and_keeps_particles_and_negation(sentence, event):
    assert texts(sentence, wording="paper") == [event]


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


def test_a_verb_needs_less_evidence_in_a_list_or_a_sentence_without_one():
    words, other, verb = ["cut", ",", "sanded", "and", "oiled"], WordKind.OTHER, WordKind.VERB
    probabilities = [0.3, 0, 0.2, 0, 0.2]
    assert overlooked_verbs(words, [verb, other, other, other, verb], probabilities) == [2]
    assert overlooked_verbs(words, [other] * 5, probabilities) == [0]
    assert overlooked_verbs(words, [other] * 5, [0.1] * 5) == []
    assert overlooked_verbs(words[:2], [other] * 2, probabilities[:2]) == []


@pytest.mark.parametrize(
    ("sentence", "predicate", "lemma"),
    [
        ("Ida re-opened the shop.", "re-opened", "re-open"),
        ("Otto co-wrote the play.", "co-wrote", "co-write"),
        ("Ida double-checked the sums.", "double-checked", "double-check"),
        ("Otto force-fed the goose.", "force-fed", "force-feed"),
    ],
)
def test_a_hyphenated_verb_is_one_predicate(sentence, predicate, lemma):
    [event] = thenwhat.events(sentence)
    assert (event.predicate, event.lemma, event.text) == (predicate, lemma, sentence[:-1])
    assert sentence[event.start : event.end] == predicate


def test_nouns_are_events_on_request_but_things_never_are():
    text = "After the collision, her dismissal raised the cost of the service at the fire station."
    assert [event.pos for event in thenwhat.events(text)] == ["verb"]
    nouns = [event for event in thenwhat.events(text, nouns=True) if event.pos == "noun"]
    assert [(noun.text, noun.lemma, noun.tense) for noun in nouns] == [
        ("the collision", "collision", None),
        ("her dismissal", "dismissal", None),
    ]


def test_a_batch_gives_what_each_text_gives_alone():
    batch = ["Ida woke. She left.", "", "The crash was reported."]
    expected = [thenwhat.events(text, nouns=True) for text in batch]
    assert thenwhat.events_many(iter(batch), nouns=True) == expected


@pytest.mark.parametrize(
    ("batch", "options", "message"),
    [
        ("Ida woke.", {}, "a list of strings, not str"),
        (["Ida woke.", None], {}, "Text 2 is NoneType"),
        ([], {"wording": "short"}, "no wording short"),
        ([], {"labeller": "tager"}, "no labeller tager"),
    ],
)
def test_a_bad_argument_is_named(batch, options, message):
    with pytest.raises(thenwhat.InputError, match=message):
        thenwhat.events_many(batch, **options)


def test_a_folder_that_holds_no_whole_tagger_is_refused(tmp_path):
    with pytest.raises(thenwhat.InputError, match="is no tagger in"):
        thenwhat.events("Ida woke.", labeller=tmp_path)
    shutil.copy(BACKENDS["tagger"].folder / "tagger.json", tmp_path)
    with pytest.raises(thenwhat.InputError, match="damaged or incomplete"):
        thenwhat.events("Ida woke.", labeller=tmp_path)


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
    assert measured["verbs_given"]["f1"] >= 84
