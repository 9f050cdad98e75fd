"""The orderer that ships."""

import json
import os
from statistics import fmean

import pytest

import thenwhat
from infra.bundle import Chain, measured
from tests.helpers import ROOT, json_lines, offline_and_light
from tests.helpers import thenwhat as run
from tests.speed.ordering import caters
from thenwhat import Ordering
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models import BUNDLED

CAKE = ["She ate the cake", "Mia baked a cake"]


@pytest.fixture(scope="module")
def model():
    return thenwhat.load()


def test_it_is_small():
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) <= 25_000_000


@pytest.mark.parametrize(
    "events",
    [
        CAKE[::-1],
        ["boil water", "pour the tea"],
        ["Boil water.", "Pour the tea."],
        ["she baked a cake", "Mia ate the cake."],
    ],
)
def test_it_orders_stories_and_bare_steps(model, events):
    results = model.order(events[::-1])
    assert results.order == [*range(len(events))][::-1]
    assert len(results.confidences) == len(events) - 1


def test_it_has_most_pairs_of_short_lists_in_order(model):
    """Not all: the first two are known misses."""
    lists = [
        "plant a seed, water it, pick the tomatoes",
        "buy a gift, wrap the gift, give the gift",
        "write a letter, seal the envelope, mail the letter",
        "crack the eggs, whisk them, cook the omelette, eat it",
        "apply for a job, go to the interview, get an offer, start work",
        "wash the clothes, dry the clothes, fold the clothes",
        "buy a ticket, board the train, get off the train",
        "feel sick, see a doctor, take medicine, get better",
        "study for the exam, take the exam, get the results",
        "bait the hook, cast the line, catch a fish, cook the fish",
    ]
    orders = [model.order(steps.split(", ")).order for steps in lists]
    assert fmean(pairwise_accuracy(sorted(order), order) for order in orders) > 0.75


def test_a_capital_changes_no_answer(model):
    steps = ["unlock the door", "open the door", "close the door"]
    for i, step in enumerate(steps):
        assert model.order([*steps[:i], step.capitalize(), *steps[i + 1 :]]) == model.order(steps)


def test_what_is_no_list_of_events_is_named(model):
    with pytest.raises(thenwhat.InputError, match="not NoneType"):
        model.order(None)


def test_the_library_finds_an_event_in_each_step_of_a_list():
    results = thenwhat.events("1. Boil water\n2. Pour the tea\n3. Drink the tea")
    assert [event.text for event in results] == ["Boil water", "Pour the tea", "Drink the tea"]


def test_every_line_has_its_own_confidences(tmp_path):
    lines = [{"events": ["Al ran"]}, {"events": ["Al ran"], "order": [0], "confidences": [0.9]}]
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, lines)))
    results = json_lines(run("order", "--input=lines", cwd=tmp_path).stdout)
    assert [line["confidences"] for line in results] == [[], []]


def test_a_letter_that_the_terminal_lacks_is_spelt_out(tmp_path):
    done = run(
        "order", "米 baked", *CAKE, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, "\\u7c73 baked" in done.stdout) == (0, True)


@pytest.mark.slow
def test_it_gives_the_answers_that_were_published(model, shared_data):
    published = json.loads((ROOT / "results/bundled.json").read_text())["caters, as told"]
    results = measured(model, [Chain.of(example) for example in caters()[::2]])
    assert results["accuracy"] == pytest.approx(published["accuracy"], abs=0.5)


def test_the_command_needs_no_store_network_or_heavy_library(tmp_path):
    [results] = json_lines(offline_and_light("order", *CAKE, "--json", cwd=tmp_path))
    assert (results["order"], len(results["confidences"])) == ([1, 0], 1)
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize("option", ["--store=elsewhere", "--model=latest"])
def test_it_does_not_stand_in_for_a_model_that_was_asked_for(tmp_path, option):
    done = run("order", *CAKE, option, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "There is no store" in done.stderr and "--model bundled" in done.stderr


def test_calibration_counts_neighbours_by_their_confidence():
    class Fixed:
        def order_many(self, chains):
            return [
                Ordering([0, 2, 1], confidences=[1.0, 0.6]),
                Ordering([0, 1], confidences=[0.9]),
                Ordering([0, 2, 1], confidences=[0.7, 0.7]),  # neither pair has a known order
            ]

    chains = [Chain("abc", [(0, 1), (0, 2), (1, 2)]), Chain("ab", [(0, 1)]), Chain("abc", [(0, 1)])]
    results = measured(Fixed(), chains)
    assert results["accuracy"] == 88.9
    assert results["calibration"] == [
        {"pairs": 1, "confidence": 60, "right": 0},
        {"pairs": 2, "confidence": 95, "right": 100},
    ]
