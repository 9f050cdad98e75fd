"""Each loss against the same model worked through slowly, one example at a time."""

import math
from itertools import combinations, permutations

import pytest
import torch
from torch import nn

from tests.bert_baselines import (
    BASELINES,
    MAX_LENGTH,
    TAG,
    events_of,
    ids_of,
    objective_of,
    weights_of,
    write_bert,
)
from tests.helpers import plain_events, validation_scores
from thenwhat.examples import undeleted
from thenwhat.models.bert_baselines.model import Pointer
from thenwhat.models.bert_baselines.objective import structured_svm_loss
from thenwhat.models.haqae import model as haqae

EXAMPLES = [
    {"events": plain_events("al woke", "al ate a b c", "slept", "x y"), "shown": [2, 0, 3, 1]},
    {"events": plain_events("bea woke", "di ate"), "shown": [1, 0]},
    {"events": plain_events("flo woke", "flo ate", "flo slept z"), "shown": [2]},
]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


def texts_of(example):
    return [event["text"] for event in example["events"]]


def loss_of(objective, examples):
    batch = objective.collate(examples)
    return objective.model(**batch.inputs) / batch.weight


def stock_vectors(model, example):
    """By transformers' own forward pass, in the order shown, and the true order of those."""
    shown = undeleted(example)
    ids = torch.tensor(ids_of([texts_of(example)[i] for i in shown]))
    states = model.bert(ids[None]).last_hidden_state[0]
    return states[ids == TAG], [shown.index(i) for i in range(len(shown))]


def test_the_svm_loss_of_a_table_worked_out_on_paper():
    # The truth scores 2 + 0 + 1. Its worst rival, 2 0 1, scores 3 + 0.5 + 2 with two pairs wrong.
    scores = torch.tensor([[[9, 2, 0], [0, 9, 1], [3, 0.5, 9]]], requires_grad=True)
    loss = structured_svm_loss(lambda table: table, scores, torch.ones(1, 3, dtype=torch.bool))
    loss.backward()
    assert loss.item() == pytest.approx((5.5 + 2 - 3) / 3)
    assert (3 * scores.grad).tolist() == [[[0, 0, -1], [0, 0, -1], [1, 1, 0]]]


@pytest.mark.parametrize(("lead", "loss"), [(1.5, 0), (0.75, 0.25), (-1, 2)])
def test_the_svm_wants_a_margin_of_one_a_pair(lead, loss):
    scores = torch.full((1, 9, 9), float(lead)).triu()
    mask = torch.ones(1, 9, dtype=torch.bool)
    assert structured_svm_loss(lambda table: table, scores, mask).item() == pytest.approx(loss)


@torch.no_grad()
def test_the_pairwise_loss_is_the_worst_violation_of_any_order(bert):
    objective, losses = objective_of("pairwise-ssvm", bert), []
    head = objective.model.head
    for example in EXAMPLES:
        u, truth = stock_vectors(objective.model, example)
        b = {
            (i, j): head.score(head.hidden(torch.cat([u[i], u[j], u[i] * u[j]])).tanh()).item()
            for i, j in permutations(truth, 2)
        }
        right = {*combinations(truth, 2)}
        rivals = ({*combinations(order, 2)} for order in permutations(truth))
        worst = max(sum(map(b.get, pairs)) + len(pairs - right) for pairs in rivals)
        losses.append((worst - sum(map(b.get, right))) / len(right))
    assert loss_of(objective, EXAMPLES).item() == pytest.approx(sum(losses) / 3, abs=1e-5)


def pointer_log_probability(head, u, order):
    total, previous, memory = 0.0, u.mean(dim=0), None
    for step, chosen in enumerate(order):
        state, memory = head.lstm(previous[None], memory)
        odds = {
            i: head.score((head.query(state[0]) + head.key(u[i])).tanh()).exp().item()
            for i in order[step:]
        }
        total, previous = total + math.log(odds[chosen] / sum(odds.values())), u[chosen]
    return total


@torch.no_grad()
def test_the_pointer_loss_is_the_nll_of_each_choice(bert):
    objective = objective_of("pointer", bert)
    model = objective.model
    each = [pointer_log_probability(model.head, *stock_vectors(model, item)) for item in EXAMPLES]
    assert loss_of(objective, EXAMPLES).item() == pytest.approx(-sum(each) / 3, abs=1e-5)


@torch.no_grad()
def test_a_full_beam_finds_the_likeliest_order_and_one_beam_may_not():
    torch.manual_seed(0)
    head, missed = Pointer(8, 0.0), 0
    for parameter in head.parameters():
        parameter.normal_(std=0.3)
    for u in torch.randn(4, 4, 8):
        probs = {item: pointer_log_probability(head, u, item) for item in permutations(range(4))}
        assert sum(map(math.exp, probs.values())) == pytest.approx(1)
        best = [*max(probs, key=probs.get)]
        assert head.order(u, beams=24) == best
        missed += head.order(u, beams=1) != best
    assert missed


def attend(layer, query, memory):
    shares = (memory @ (layer.ask @ query) / math.sqrt(memory.shape[1])).softmax(dim=0)
    return (layer.mix @ torch.cat([shares @ memory, query])).tanh()


def haqae_by_steps(model, source, target):
    """The target's negative log-likelihood, and the source's quantising terms."""
    both_ways = nn.GRU(24, 24, bidirectional=True)
    for suffix, gru in (("", model.encoder.onward), ("_reverse", model.encoder.back)):
        for name, parameter in gru.named_parameters():
            setattr(both_ways, name + suffix, parameter)
    memory, _ = both_ways(model.words.weight[source])
    query, parent_code, latents, quantising = memory.mean(dim=0), None, [], 0
    for latent in model.chain:
        results = attend(latent, query, memory)
        code = latent.codebook[(latent.codebook - results).norm(dim=1).argmin()]
        quantising += (code - results.detach()).square().sum() / 5
        quantising += 0.25 * (results - code.detach()).square().sum() / 5
        if parent_code is not None:
            again = attend(latent, parent_code, memory.detach())
            quantising += 0.15 * (again - code.detach()).square().sum() / 4
        query, parent_code = results + (code - results).detach(), code
        latents.append(query)
    state, fed, nll = model.first_state(latents[0]).tanh(), torch.zeros(24), 0
    for i, token in enumerate(target[1:]):
        read = torch.cat([model.words.weight[target[i]], fed])
        state = nn.GRUCell.forward(model.decoder, read, state)
        fed = attend(model.decoder, state, torch.stack(latents))
        nll -= model.vocabulary(fed).log_softmax(dim=0)[token]
    return nll, quantising


def test_haqae_has_the_loss_and_the_gradients_of_its_definition(bert):
    objective, chains = objective_of("haqae", bert), [ids_of(texts_of(item)) for item in EXAMPLES]
    model, expected = objective.model, 0
    for ids in chains:
        nll, quantising = haqae_by_steps(model, ids, ids)
        expected += (nll + quantising * len(ids[1:])) / sum(len(item[1:]) for item in chains)
    loss = loss_of(objective, EXAMPLES)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)
    gradients = (torch.autograd.grad(item, [*model.parameters()]) for item in (loss, expected))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


@torch.no_grad()
def test_haqae_scores_each_place_having_encoded_only_the_given_events(bert, tmp_path):
    objective, seeds = objective_of("haqae", bert), [["al woke", "di ate a b"], [], ["x"]]
    objective.export(weights_of(objective), tmp_path)
    questions = [(events_of(*seed), *events_of("flo slept")) for seed in seeds]
    for seed, scores in zip(seeds, haqae.load(tmp_path).place_scores(questions), strict=True):
        wholes = ([*seed[:i], "flo slept", *seed[i:]] for i in range(len(seed) + 1))
        slowly = (haqae_by_steps(objective.model, ids_of(seed), ids_of(item)) for item in wholes)
        assert scores == pytest.approx([-nll.item() for nll, _ in slowly], abs=1e-4)


@pytest.mark.parametrize("name", BASELINES)
def test_odd_examples_reach_every_weight_and_end_no_run(bert, name):
    objective = objective_of(name, bert, checkpoint_activations=True)
    alone = {"events": plain_events("woke"), "shown": [0]}
    wordy = {"events": plain_events("a " * 2000, "woke"), "shown": [1, 0]}
    for example in (alone, wordy):
        objective.model.zero_grad()
        loss_of(objective, [example]).backward()
        assert all(item.grad.isfinite().all() for item in objective.model.parameters())
    many = {"events": plain_events(*"a" * MAX_LENGTH), "shown": [*range(MAX_LENGTH)]}
    assert loss_of(objective, [many]).isfinite()
    assert len(validation_scores(objective, [wordy, *EXAMPLES[:2], many])) == 2


@pytest.mark.parametrize("name", BASELINES)
def test_dropout_is_the_configured_one_and_only_in_training(bert, name):
    plain, noisy = (objective_of(name, bert, dropout=share) for share in (0, 0.3))
    plain.model.train()
    noisy.model.train()
    assert loss_of(plain, EXAMPLES) == loss_of(plain, EXAMPLES) != loss_of(noisy, EXAMPLES)
    noisy.model.eval()
    assert loss_of(noisy, EXAMPLES) == loss_of(plain, EXAMPLES)
