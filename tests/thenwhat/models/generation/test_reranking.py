import random

import pytest

from thenwhat import Event
from thenwhat.models.generation.reranking import best_infills
from thenwhat.protocols import Gap, Sampling

GAP = Gap([Event("woke", "Al woke at dawn"), Event("left", "Al left the house")], 1)


class Scripted:
    """Writes these texts, and is the surer of a text's place the higher its value."""

    def __init__(self, values):
        self.values = values

    def fill(self, gaps, sampling):
        rng = random.Random(sampling.seed)
        texts = rng.sample([*self.values], min(sampling.samples, len(self.values)))
        return [texts for _ in gaps]

    def place_scores(self, batch):
        return [[-20.0, -20.0 + self.values[event.text], -20.0] for _, event in batch]


def infills(values, samples, seed=0):
    model = Scripted(values)
    return best_infills(model, model, [GAP], Sampling(samples, seed))[0]


def test_the_best_placed_come_first_and_copies_never():
    values = {"Al dressed": 2, "Al died": -3, "Al shaved": 4, "al left the house.": 9, "…": 9}
    assert infills(values, 1) == ["Al shaved"]
    assert infills(values, 9) == ["Al shaved", "Al dressed", "Al died"]


def test_near_repeats_count_once():
    values = {"Al put on his old coat": 1, "Al put on his coat": 1, "Al ate": 0}
    assert sorted(text.split()[1] for text in infills(values, 3)) == ["ate", "put"]


@pytest.mark.parametrize("seed", range(3))
def test_asking_for_more_keeps_the_first(seed):
    values = {f"Al saw {number}": number * 7 % 10 for number in range(40)}
    many = infills(values, 7, seed)
    assert len({*many}) == 7
    assert [infills(values, count, seed) for count in (1, 4)] == [many[:1], many[:4]]
