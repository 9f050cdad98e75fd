import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import hyperparameters
from thenwhat.models.metr import losses
from thenwhat.models.metr.heads import Boxes, BoxRelations, OrderSequencer, PositionClassifier
from thenwhat.nn.tensors import padded

ON_SCORES = [
    losses.sequence_order_loss,
    losses.order_cross_entropy,
    losses.summed_order_losses,
    losses.listwise_loss,
]
# Their softmax is 1/2, 1/6 and 1/3, and the true order is the third, the first, the second.
SCORES, PLACES = [math.log(3), 0.0, math.log(2)], [1, 2, 0]


def loss_of(loss, outputs, places):
    mask = padded([[1] * len(item) for item in places]).bool()
    return loss(torch.as_tensor(outputs), padded(places), mask)


def test_sol_by_hand():
    # The negated chances step by (1/3, -1/6), and the places by (1, -2): the cosine is 4/5.
    assert loss_of(losses.sequence_order_loss, [SCORES], [PLACES]).item() == pytest.approx(0.2)


def test_oce_by_hand():
    # The targets are 2/3, 1/3 and 1.
    expected = math.log(2) + math.log(6) / 3 + 2 / 3 * math.log(6 / 5) + math.log(3)
    assert loss_of(losses.order_cross_entropy, [SCORES], [PLACES]).item() == pytest.approx(expected)
    both = loss_of(losses.summed_order_losses, [SCORES], [PLACES])
    assert both.item() == pytest.approx(expected + 0.2)


def test_the_listwise_loss_by_hand():
    rng = 2 / 6 * 3 / 4
    assert loss_of(losses.listwise_loss, [SCORES], [PLACES]).item() == pytest.approx(-math.log(rng))


def test_mcms_loss_knows_only_as_many_places_as_events():
    logits = [[[math.log(3), 0.0, 9.0], [0.0, 0.0, 9.0]]]
    assert loss_of(losses.position_loss, logits, [[0, 1]]).item() == pytest.approx(-math.log(3 / 8))


def test_beres_loss_by_hand():
    before = torch.tensor([[[1.0, 0.2], [0.9, 1.0]]]).log()
    assert loss_of(losses.box_loss, before, [[1, 0]]).item() == pytest.approx(-math.log(0.9 * 0.8))


def test_boxes_overlap_as_drawn():
    wide = Boxes(torch.tensor([0.0, 0.0]), torch.tensor([40.0, 20.0]))
    other = Boxes(torch.tensor([30.0, 5.0]), torch.tensor([50.0, 15.0]))
    assert ((wide & other).log_volume() - other.log_volume()).exp() == pytest.approx(1 / 2)
    assert ((wide & other).log_volume() - wide.log_volume()).exp() == pytest.approx(1 / 8)
    assert (wide & Boxes(other.low + 900, other.high + 900)).log_volume().isfinite()


@pytest.mark.parametrize("loss", ON_SCORES)
@given(places=st.lists(st.integers(2, 5).flatmap(lambda n: st.permutations(range(n))), min_size=1))
def test_padding_changes_no_loss(loss, places):
    scores = torch.randn(len(places), max(map(len, places)), generator=torch.manual_seed(0))
    alone = [
        loss_of(loss, row[None, : len(own)], [own]) for row, own in zip(scores, places, strict=True)
    ]
    assert loss_of(loss, scores, places).item() == pytest.approx(sum(alone).item(), abs=1e-3)


def minimised(loss, shape, places, through=lambda outputs: outputs):
    free = (0.1 * torch.randn(1, *shape, generator=torch.manual_seed(0))).requires_grad_()
    optimizer = torch.optim.Adam([free], 0.05)
    for _ in range(80):
        optimizer.zero_grad()
        loss_of(loss, through(free), [places]).backward()
        optimizer.step()
    return through(free)[0].detach()


@pytest.mark.parametrize("places", [[1, 2, 0], [3, 0, 2, 1], [2, 4, 0, 3, 1]])
def test_minimising_each_loss_gives_the_true_order(places):
    count, boxes = len(places), BoxRelations(16, 0.0)
    results = [(OrderSequencer(1, 0), minimised(loss, [count], places)) for loss in ON_SCORES]
    results += [(PositionClassifier(1, 0), minimised(losses.position_loss, [count, 30], places))]
    as_boxes = minimised(
        losses.box_loss, [count + 1, 16], places, lambda v: boxes(v[:, 0], v[:, 1:])
    )
    for head, outputs in [*results, (boxes, as_boxes)]:
        ranking = head.ranking(outputs, count)
        assert (ranking.places, ranking.is_invalid) == (places, False)
        assert [places[event] for event in ranking.order] == sorted(places)


def test_two_events_teach_sol_nothing_and_the_others_something():
    for loss in ON_SCORES:
        scores = torch.tensor([[1e-4, 0.0]], requires_grad=True)
        loss_of(loss, scores, [[1, 0]]).backward()
        assert scores.grad.any() == (loss is not losses.sequence_order_loss)


def test_tied_scores_give_sol_a_bounded_gradient():
    scores = torch.zeros(1, 3, requires_grad=True)
    loss_of(losses.sequence_order_loss, scores, [PLACES]).backward()
    assert 0 < scores.grad.abs().max() < 1e3


def test_a_repeated_place_and_a_cycle_are_told_and_still_give_an_order():
    repeated = PositionClassifier(1, 0).ranking(
        torch.tensor([[2.0, 1, 0], [5, 0, 0], [0, 0, 1]]), 3
    )
    assert repeated[:3] == ([1, 0, 2], [0, 0, 2], True)
    circle = torch.tensor([[1, 0.9, 0.4], [0.1, 1, 0.7], [0.5, 0.3, 1]]).log()
    assert BoxRelations(1, 0).ranking(circle, 3)[:3] == ([0, 2, 1], [0, 2, 1], True)


@pytest.mark.parametrize(
    ("model", "data_sets", "sizes", "rate"),
    [
        ("metr-sol", ["storycloze"], [2], 7e-7),
        ("metr-oce", ["storycommonsense"], [3], 7e-7),
        ("metr-pair-sol", ["storycloze"], [3], 4e-6),
        ("metr-sol", ["storycommonsense"], [5], 8e-7),
        ("metr-sol", ["storycommonsense"], [2, 3, 4, 5], 5e-6),
        ("metr-sol", ["esl"], [3], 5e-6),
        ("mcm", [], [], 5e-6),
    ],
)
def test_with_no_learning_rate_it_is_the_papers(model, data_sets, sizes, rate):
    for configured, expected in ((None, rate), (0.1, 0.1)):
        hparams = hyperparameters(model, {"learning_rate": configured})
        assert hparams.spec.for_dataset(hparams, data_sets, sizes).train.learning_rate == expected
