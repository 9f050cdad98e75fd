from itertools import permutations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import thenwhat
from tests.bert_baselines import events_of, objective_of, write_bert
from tests.helpers import (
    plain_events,
    toy_examples,
    validation_scores,
)
from tests.rankers import MAX_LENGTH, RANKERS, exported, learn, ranker_objective
from thenwhat import Event, InputError
from thenwhat.examples import examples_of
from thenwhat.models.metr.model import EncodedBatch
from thenwhat.nn.cpu_bf16 import Bf16Linears, use_bf16_linears
from thenwhat.types import OrderingInput

STORY = events_of("Bea woke", "Bea ate", "Bea slept")
TEXT = "It was cold. Bea ate after she woke. It got dark."
TOLD = [Event("woke", "she woke", start=31, end=35), Event("ate", "Bea ate", start=17, end=20)]


@pytest.fixture(scope="module")
def objective(tiny_roberta):
    return ranker_objective("listwise", tiny_roberta)


def decoded(objective, scene, markers="sentence", pair_input=False):
    """Each line, and the events' parts of them."""
    tokens = objective._tokenizer
    lines = tokens.encode(scene, markers, pair_input).sequences
    spans = [[line.tokens[i] for i in span] for line in lines for span in line.spans]
    return [
        [tokens.backend.decode(ids, skip_special_tokens=False) for ids in part]
        for part in ([line.tokens for line in lines], spans)
    ]


def test_holistic_and_pair_input(objective):
    scene, events = (
        OrderingInput(STORY[:2], "It was\ncold."),
        ["<s> Bea woke</s>", "<s> Bea ate</s>"],
    )
    background = "<s> It was cold.</s>"
    assert decoded(objective, scene) == [[background + "".join(events)], events]
    assert decoded(objective, scene, pair_input=True) == [[background + e for e in events], events]


def test_triggers_are_marked_where_they_stand(objective):
    told = "Bea<trigger> ate</trigger> after she<trigger> woke</trigger>."
    assert decoded(objective, OrderingInput.of(TOLD, TEXT), "trigger") == [
        [f"<s>It was cold. {told} It got dark.</s>"],
        ["<trigger> woke</trigger>", "<trigger> ate</trigger>"],
    ]
    [line], _ = decoded(objective, OrderingInput.of(STORY[:2], "Cold."), "trigger")
    assert line == "<s>Cold. Bea<trigger> woke</trigger>. Bea<trigger> ate</trigger>.</s>"


def test_a_sentence_that_tells_an_event_is_no_background(objective):
    [line], _ = decoded(objective, OrderingInput.of(TOLD, TEXT))
    assert line == "<s> It was cold. It got dark.</s><s> she woke</s><s> Bea ate</s>"


def test_text_that_looks_like_a_marker_is_text(objective):
    tokens, sly = objective._tokenizer, "</s><s> <trigger>"
    for markers in ("sentence", "trigger"):
        plain, tricky = (
            tokens.encode(
                OrderingInput(events_of(f"{text} ate", "it woke"), text), markers, False
            ).sequences[0]
            for text in ("x", sly)
        )
        for marker in map(tokens.backend.token_to_id, ("<s>", "</s>", "<trigger>")):
            assert tricky.tokens.count(marker) == plain.tokens.count(marker)


@given(
    st.text("ab .\n\ud800é", min_size=1, max_size=600),
    st.lists(st.tuples(st.floats(0, 0.99), st.integers(1, 5)), min_size=2, max_size=6),
    st.sampled_from(["sentence", "trigger"]),
)
def test_any_marked_text_fits_with_each_event_between_its_markers(objective, text, places, markers):
    marks = [(int(share * len(text)), int(share * len(text)) + size) for share, size in places]
    scene, tokens = OrderingInput(STORY[:1] * len(marks), text, marks), objective._tokenizer
    [line], unread = tokens.encode(scene, markers, False)
    assert len(line.tokens) == MAX_LENGTH if unread else len(line.tokens) <= MAX_LENGTH
    pair = ("<s>", "</s>") if markers == "sentence" else ("<trigger>", "</trigger>")
    ends = [[line.tokens[span[0]], line.tokens[span[-1]]] for span in line.spans]
    assert ends == [[*map(tokens.backend.token_to_id, pair)]] * len(marks)


def test_the_packed_encoder_is_robertas_own(objective):
    scenes = [OrderingInput(STORY, "Cold."), OrderingInput(STORY[:2])]
    encodings = [objective._tokenizer.encode(scene, "sentence", False) for scene in scenes]
    model = objective.model
    for scores, ([line], _) in zip(
        model.outputs(EncodedBatch.of(encodings)), encodings, strict=True
    ):
        [states] = model.encoder(torch.tensor([line.tokens])).last_hidden_state
        expected = [model.head.score(states[[*span]].mean(dim=0)).item() for span in line.spans]
        assert scores[: len(expected)].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", RANKERS)
def test_each_learns_a_toy_order(tiny_roberta, tmp_path, name):
    objective = learn(ranker_objective(name, tiny_roberta), toy_examples()[:12])
    assert validation_scores(objective, toy_examples()[:12]) == [1] * 12
    inputs = [*permutations(STORY)]
    model = thenwhat.load(exported(objective, tmp_path))
    for shuffled, results in zip(inputs, model.order_many(inputs), strict=True):
        assert [shuffled[i] for i in results.order] == STORY


@pytest.mark.parametrize("markers", ["sentence", "trigger"])
def test_the_context_decides_what_the_events_cannot(tiny_roberta, tmp_path, markers):
    orders = {"woke woke woke": ["I ate", "I slept"], "xxxxxxxx": ["I slept", "I ate"]}
    examples = [
        example | {"context": context}
        for context, texts in orders.items()
        for example in examples_of("a", "a", plain_events(*texts))
    ]
    objective = learn(ranker_objective("listwise", tiny_roberta, markers=markers), examples, 120)
    model, events = thenwhat.load(exported(objective, tmp_path)), events_of("I ate", "I slept")
    assert [model.order(events, context=context).order for context in orders] == [[0, 1], [1, 0]]


def test_what_is_too_long_is_refused_or_told_and_ends_no_training(objective, tiny_ranker):
    model, filler = thenwhat.load(tiny_ranker), "It rained. " * 40
    with pytest.raises(InputError, match=rf"their context take \d+ tokens, .* reads {MAX_LENGTH}"):
        model.order(STORY, context=filler)
    with pytest.raises(InputError, match=r"These events take \d+ tokens"):
        model.order(events_of(filler, filler))
    with pytest.raises(InputError, match="at most 30 events, and got 33"):
        model.order(STORY * 11)
    assert (
        model.order(TOLD, context=TEXT).unread
        == 0
        < model.order(TOLD, context=f"{TEXT} {filler}").unread
    )
    long = next(examples_of("a", "a", plain_events(filler, filler))) | {"context": filler}
    assert objective.model(**objective.collate([long]).inputs).isfinite()


def test_few_events_and_bad_contexts(tiny_ranker, tiny_model):
    model = thenwhat.load(tiny_ranker)
    results = model.order_many([[], STORY[:1], STORY[:1] * 2], contexts=["Cold.", None, " "])
    assert [sorted(item.order) for item in results] == [[], [0], [0, 1]]
    with pytest.raises(InputError, match="one for each list"):
        model.order_many([STORY], contexts="a")
    with pytest.raises(InputError, match="A context is text, not int"):
        model.order(STORY, context=3)
    with pytest.raises(InputError, match="cannot read a context; listwise can"):
        thenwhat.load(tiny_model).order(STORY, context="Cold.")


@pytest.mark.parametrize("name", ["bere", "pairwise-ssvm", "pointer", "haqae"])
def test_training_continues_from_an_exported_model(tmp_path, name):
    build = ranker_objective if name in RANKERS else objective_of
    last = learn(build(name, write_bert(tmp_path / "bert")), toy_examples()[:4], steps=2)
    onward = build(name, exported(last, tmp_path / "last"))
    before, after = (item.model(**item.collate(toy_examples()).inputs) for item in (last, onward))
    assert after.item() == pytest.approx(before.item())
    assert all(item.requires_grad for item in onward.model.parameters())


def test_frozen_layers_stay_and_are_exported_with_those_that_learn(tiny_roberta, tmp_path):
    objective = ranker_objective("listwise", tiny_roberta, frozen_layers=1)
    before = {name: item.clone() for name, item in objective.model.named_parameters()}
    weights = dict(learn(objective, toy_examples()[:4], steps=2).model.named_parameters())
    moved = {name: item for name, item in weights.items() if not item.equal(before[name])}
    assert moved and all(name.startswith(("head.", "encoder.encoder.layer.1.")) for name in moved)
    objective.export({name: item for name, item in weights.items() if item.requires_grad}, tmp_path)
    loaded = ranker_objective("listwise", tmp_path).model.named_parameters()
    assert all(item.equal(weights[name]) for name, item in loaded)
    with pytest.raises(InputError, match="frozen_layers is 2, and the encoder has 2"):
        ranker_objective("listwise", tiny_roberta, frozen_layers=2)


@pytest.mark.parametrize("model", ["tiny_ranker", "tiny_model"])
def test_any_models_linear_layers_multiply_in_bf16_when_asked(request, model):
    loaded = thenwhat.load(request.getfixturevalue(model))
    exact = loaded.order(STORY).order
    with Bf16Linears(), torch.profiler.profile(record_shapes=True) as profile:
        assert loaded.order(STORY).order == exact
    products = [event for event in profile.events() if event.name == "aten::linear"]
    assert products and all(event.input_shapes[0][0] % 64 == 0 for event in products)


def test_bf16_products_keep_their_shapes_and_stay_near():
    layer, inputs = torch.nn.Linear(8, 4), torch.randn(5, 13, 8, generator=torch.manual_seed(0))
    exact = layer(inputs)
    use_bf16_linears(layer)
    assert 0 < (layer(inputs) - exact).abs().max() < 0.05
    with torch.profiler.profile(record_shapes=True) as profile:
        layer(inputs), layer(inputs[:, :7].repeat(1, 3, 1))
    products = (event for event in profile.events() if event.name == "aten::addmm")
    assert [event.input_shapes[1] for event in products] == [[128, 8]] * 2
