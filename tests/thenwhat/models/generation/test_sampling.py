"""The sampler, against models that are small tables of chances."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat import Event
from thenwhat.models.generation.sampling import Sampler, Vocabulary, banned_words

PIECES = ["", " a", " b", " c", " ran", " Ran", " r", "an", "som", " un", "did", "done", "n't"]
PIECES += [" did", ",", " ", "\n", "<", "\N{REPLACEMENT CHARACTER}"]
END = ""
VOCABULARY = Vocabulary(PIECES, [PIECES.index(END)])


def written(model, banned=(), top_p=1.0, seed=0, start=(), limit=20):
    """`model` gives logits from the pieces written so far."""
    sampler = Sampler(frozenset(banned), top_p, np.random.default_rng(seed))
    writing = sampler.generate(tuple(map(PIECES.index, start)), VOCABULARY, limit)
    output = next(writing)
    try:
        while True:
            output = writing.send(model([PIECES[token] for token in output[len(start) :]]))
    except StopIteration as end:
        return [PIECES[token] for token in end.value]


def table(probs):
    """The chances of pieces after each text. Any other text ends."""

    def model(pieces):
        after = probs.get("".join(pieces), {END: 1})
        return np.log([after.get(piece, 1e-30) for piece in PIECES]).astype(np.float32)

    return model


def shares(model, draws=600, **options):
    texts = Counter("".join(written(model, seed=seed, **options)) for seed in range(draws))
    return {text.strip(): count / draws for text, count in texts.items()}


@pytest.mark.parametrize(
    ("top_p", "expected"),
    [
        (0.4, {"a": 1}),
        (0.8, {"a": 0.5 / 0.85, "b": 0.35 / 0.85}),
        (1, {"a": 0.5, "b": 0.35, "c": 0.15}),
    ],
)
def test_the_nucleus_is_the_fewest_tokens_that_reach_top_p(top_p, expected):
    model = table({"": {" a": 0.5, " b": 0.35, " c": 0.15}})
    assert shares(model, top_p=top_p) == pytest.approx(expected, abs=0.06)


def test_a_banned_word_is_not_written_in_any_case_or_any_pieces():
    first = {" ran": 0.4, " Ran": 0.3, " r": 0.2, " did": 0.09, " a": 0.01}
    model = table({"": first, " r": {"an": 1}, " Ran": {",": 1}, " did": {"n't": 1}})
    assert shares(model, 30, banned={"ran", "did"}, top_p=0.8) == {"a": 1}


def test_words_that_only_begin_like_a_banned_one_keep_their_chances():
    model = table({"": {" un": 0.8, " a": 0.2}, " un": {"did": 0.75, "done": 0.25}})
    assert shares(model, banned={"undid"}) == pytest.approx({"undone": 0.5, "a": 0.5}, abs=0.06)
    assert written(table({"": {" ran": 1}, " ran": {"som": 1}}), {"ran"}) == [" ran", "som"]


def test_a_text_can_be_kept_from_running_on_from_its_prefix():
    allowed = Vocabulary(["", " a", "s", " "], [0], prefix=" ").allowed_after
    assert allowed([]).tolist() == [False, True, False, True]
    assert allowed([1]).all()


def test_the_limit_does_not_cut_a_word_down_to_a_banned_one():
    model = table({"": {" ran": 0.9, " a": 0.1}, " ran": {"som": 1}})
    assert written(model, {"ran"}, top_p=0.5, limit=1) == [" a"]


def test_a_trigram_may_come_from_the_prefix_but_not_twice():
    def stammers(_):
        return table({"": {" a": 0.9, END: 0.1}})([])

    assert written(stammers, top_p=0.5, start=[" a"] * 3) == [" a"] * 3


@given(st.integers(0, 10**6), st.sampled_from([0.1, 1, 30, np.nan]), st.integers(3, 12))
def test_any_model_writes_a_well_formed_text(seed, sharpness, limit):
    def model(pieces):
        random = np.random.default_rng([seed, *map(PIECES.index, pieces)])
        return (random.normal(size=len(PIECES)) * sharpness).astype(np.float32)

    pieces = written(model, {"ran", "a"}, 0.8, seed, limit=limit)
    text, trigrams = "".join(pieces), [*zip(pieces, pieces[1:], pieces[2:], strict=False)]
    assert len(pieces) <= limit and any(map(str.isalpha, text))
    assert not {*text} & {*"\n<\N{REPLACEMENT CHARACTER}"}
    assert not {"ran", "a"} & {*text.lower().replace(",", " ").split()}
    assert len(trigrams) == len({*trigrams})


@pytest.mark.parametrize(
    ("predicate", "forms", "others"),
    [
        ("Went", "go goes going gone went", "good goer"),
        ("baked", "bake bakes baking baked", "baker bakery"),
        ("stopping", "stop stops stopped", "stopper"),
        ("was", "be am is are was were been being", "bee"),
        ("found", "find finds found founded", "founder"),
        ("picked up", "pick picks picked picking", "up"),
        ("re-read", "read reads reading", "re"),
        ("glorped", "glorp glorps glorping glorped", "glory"),
    ],
)
def test_every_form_of_a_predicate_is_banned(predicate, forms, others):
    banned = banned_words([Event(predicate, "")])
    assert {*forms.split()} <= banned
    assert not {*others.split()} & banned


@pytest.mark.parametrize("predicate", ["", " ", "-", "🙂", "42", "'s", "a", "Ünd", "x" * 500])
def test_a_predicate_that_is_no_verb_spoils_no_other(predicate):
    assert "eaten" in banned_words([Event(predicate, ""), Event("ate", "")])
