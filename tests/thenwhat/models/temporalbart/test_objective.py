"""The loss without padding is that of transformers' own forward pass."""

from collections import Counter, defaultdict
from itertools import permutations, product

import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoTokenizer, BartForConditionalGeneration

from flows.config import resolve
from tests.helpers import (
    bart_objective,
    build_objective,
    hyperparameters,
    plain_events,
    stock_logits,
    toy_examples,
    validation_scores,
)
from thenwhat.examples import undeleted
from thenwhat.models.temporalbart.tokenization import ARGUMENTS_TAG, EVENT_TAG, INDEXED_TAGS
from thenwhat.nn.packed import dropout

EXAMPLES = [*toy_examples()[::7], toy_examples()[0] | {"shown": [2]}]


def gradients(model, loss):
    return torch.autograd.grad(loss, [*model.parameters()])


# The second drops nothing either, but takes the path that dropout does.
@pytest.mark.parametrize("share", [0, 1e-12])
def test_the_loss_and_its_gradients_are_the_stock_ones(tiny_bart, share):
    objective = bart_objective(tiny_bart, dropout=share, order_weight=3)
    model, batch = objective.model.train(), objective.collate(EXAMPLES)
    expected = sum(
        cross_entropy(
            stock_logits(model.bart, source, target), torch.tensor(target[1:]), reduction="none"
        )
        @ torch.tensor(weights)
        for source, target, weights in map(objective.encode, EXAMPLES)
    )
    loss = model(**batch.inputs)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    ours, stock = (gradients(model, item / batch.weight) for item in (loss, expected))
    torch.testing.assert_close(ours, stock)


@pytest.mark.parametrize("name", ["temporalbart", "temporalbart-indexed"])
@pytest.mark.parametrize("preset", ["demo", "cpu"])
def test_a_tokens_weight_does_not_depend_on_which_it_is(tiny_bart, name, preset):
    """Or the model learns skewed odds, and puts an unseen event last."""
    objective = build_objective(resolve(preset).hyperparameters(name), tiny_bart)
    given, weights_after = ["Al woke", "Bo ate", "Cy slept"], defaultdict(set)
    for order, place in product(permutations(given), range(4)):
        for texts in (order, [*order[:place], "Di ran", *order[place:]]):
            row = {"events": plain_events(*texts), "shown": [*map(texts.index, given)]}
            _, target, weights = objective.encode(row)
            for length, weight in enumerate(weights, start=1):
                weights_after[*target[:length]].add(weight)
    assert {(*weights,) for weights in weights_after.values()} == {(1,), (10,)}


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(999, 301)
    torch.manual_seed(0)
    first, second = dropout(ones, 0.1, True), dropout(ones, 0.1, True)
    assert (first == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert first.mean().item() == pytest.approx(1, abs=0.003)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.01, abs=0.001)
    torch.manual_seed(0)
    assert dropout(ones, 0.1, True).equal(first)
    assert dropout(ones, 0.1, False).equal(ones)


def test_the_export_has_the_tags_and_gives_the_same_logits(tiny_bart, tmp_path):
    objective, seen = bart_objective(tiny_bart), []
    model = objective.model.eval()
    model.bart.lm_head.register_forward_hook(lambda *call: seen.append(call[-1]))
    model(**objective.collate(EXAMPLES).inputs)
    objective.export(dict(model.named_parameters()), tmp_path)

    bart = BartForConditionalGeneration.from_pretrained(tmp_path)
    logits = [stock_logits(bart, *objective.encode(example)[:2]) for example in EXAMPLES]
    torch.testing.assert_close(torch.cat(logits), seen[0])
    tags = [EVENT_TAG, ARGUMENTS_TAG, *INDEXED_TAGS]
    ids = AutoTokenizer.from_pretrained(tmp_path)(" ".join(tags))["input_ids"][1:-1]
    assert ids == [*range(bart.config.vocab_size - len(tags), bart.config.vocab_size)]


def test_validation_skips_what_the_model_cannot_read(tiny_bart):
    objective = bart_objective(tiny_bart)
    long = EXAMPLES[0] | {"events": [{"predicate": "ran", "text": "far " * 200}] * 3}
    assert len(validation_scores(objective, [EXAMPLES[0], long])) == 1
    assert validation_scores(objective, []) == []


def test_without_deletion_every_event_is_shown_in_a_uniform_order(tiny_bart):
    examples = [
        {"events": plain_events(f"{who} woke", "a ate", "a slept"), "shown": shown}
        for who in range(600)
        for shown in ([0, 2], [2, 0])
    ]
    orders = Counter((*undeleted(example),) for example in examples)
    assert len(orders) == 6 and all(160 < count < 240 for count in orders.values())
    name = "temporalbart-indexed-no-deletion"
    whole = examples[0] | {"shown": undeleted(examples[0])}
    encoded = build_objective(hyperparameters(name), tiny_bart).encode(examples[0])
    assert encoded == bart_objective(tiny_bart).encode(whole)
