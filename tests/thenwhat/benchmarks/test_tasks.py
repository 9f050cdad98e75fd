"""Each task's answers and scores, against values worked out separately."""

from collections import Counter

import pytest

from tasks.report.scores import score_predictions
from tests.helpers import plain_events
from thenwhat import Event, InputError
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.examples import BeforeOrAfter, Story, examples_in
from thenwhat.models.heuristics import Majority, Random, UnchangedInput

EVENTS = [Event(verb, f"Al {verb}") for verb in ("woke", "ate", "left", "slept")]


def predictions(name, system, examples):
    task = BENCHMARKS[name].task
    return [
        {"system": "s", "benchmark": name, "length": len(example["events"]), **example, **answer}
        for example, answer in zip(examples, task.answers(system, examples), strict=True)
    ]


def scores(name, system, examples, field="value"):
    results = score_predictions(predictions(name, system, examples))
    return {(score["subset"], score["metric"]): score[field] for score in results}


def examples_for(name, stories):
    return list(BENCHMARKS[name].examples(examples_in(stories)))


def stories(count, chains=1):
    """Each has distinct texts, since those seed the random baseline."""
    return [
        Story(f"s{i}", "", [[Event(e.predicate, f"{e.text} {i}") for e in EVENTS]] * chains)
        for i in range(count)
    ]


def questions(*are_after):
    asked = (BeforeOrAfter(EVENTS[:3], 1, EVENTS[3], is_after) for is_after in are_after)
    return [Story(f"s{i}", "", [], [question]) for i, question in enumerate(asked)]


def test_the_majority_gets_the_papers_scores_on_the_papers_shares():
    examples = examples_for("mctaco", questions(*[True] * 530, *[False] * 55))
    results = scores("mctaco", Majority(), examples)
    assert results == {("all", "accuracy"): 90.6, ("all", "macro_f1"): 47.53}


def test_macro_f1_counts_a_pair_that_was_left_out_against_its_true_class():
    after, before = [0, 1], [1, 0]
    pairs = [(after, after)] * 3 + [
        (after, before),
        (after, [0]),
        (before, before),
        (before, after),
    ]
    rows = (
        {"system": "s", "benchmark": "mctaco", "doc_id": "d", "gold": gold, "predicted": predicted}
        | {"pairwise_accuracy": gold == predicted}
        for gold, predicted in pairs
    )
    # After: precision 3/4 and recall 3/5. Before: 1/2 and 1/2.
    assert [score["value"] for score in score_predictions(rows)] == [57.14, 58.33]


def test_only_the_asked_pair_is_judged():
    [example, _] = examples_for("mctaco", questions(False))
    shown = [[3, 2, 1, 0], [0, 2, 1, 3], [0, 3, 1, 2]]
    rows = predictions("mctaco", UnchangedInput(), [example | {"shown": order} for order in shown])
    assert [row["pairwise_accuracy"] for row in rows] == [1, 0, 1]


def test_the_authors_protocols_give_away_what_uniform_shuffles_do_not():
    def copying(name, given, metric):
        results = scores(name, UnchangedInput(), examples_for(name, given))
        return results[name.partition("/")[2] or "all", metric]

    assert copying("caters", stories(400), "pairwise_accuracy") == pytest.approx(50, abs=2)
    # Half are right, and the other 23 orders have 11/23 of their pairs right.
    authors = copying("caters/authors_protocol", stories(400), "pairwise_accuracy")
    assert authors == pytest.approx(50 + 50 * 11 / 23, abs=2)
    mostly_after = questions(*[True] * 360, *[False] * 40)
    assert copying("mctaco", mostly_after, "accuracy") == pytest.approx(50, abs=4)
    assert copying("mctaco/authors_protocol", mostly_after, "accuracy") == 90


def test_any_event_may_be_removed_and_the_rest_are_in_order():
    examples = examples_for("insertion", stories(400))
    unseen = Counter(({0, 1, 2, 3} - set(example["shown"])).pop() for example in examples)
    assert len(examples) == 400 and all(75 < unseen[place] < 125 for place in range(4))
    assert all(
        example["shown"] == sorted(example["shown"]) and example["shown"][2:]
        for example in examples
    )
    at_random = scores("insertion", Random(), examples)
    assert scores("insertion", Random(), examples, "chance") == pytest.approx(at_random, abs=5)
    assert at_random["all", "top_2"] == pytest.approx(50, abs=5)


def test_places_are_ranked_by_their_scores():
    class LaterIsLikelier:
        def place_scores(self, batch):
            return [list(range(len(events) + 1)) for events, _ in batch]

    three, two = plain_events("a woke", "a ate", "a slept"), plain_events("b woke", "b ate")
    shown = [(three, [0, 1]), (three, [0, 2]), (three, [1, 2]), (two, [1])]
    examples = [{"doc_id": "d", "events": events, "shown": order} for events, order in shown]
    assert scores("insertion", LaterIsLikelier(), examples) == {
        ("all", "exact_match"): 25,
        ("all", "top_2"): 75,
        ("3_or_more", "exact_match"): 33.33,
        ("3_or_more", "top_2"): 66.67,
        ("first", "exact_match"): 0,
        ("first", "top_2"): 50,
        ("middle", "exact_match"): 0,
        ("middle", "top_2"): 100,
        ("last", "exact_match"): 100,
        ("last", "top_2"): 100,
    }
    chance = scores("insertion", LaterIsLikelier(), examples, "chance")
    assert (chance["first", "exact_match"], chance["middle", "exact_match"]) == (41.67, 33.33)


def test_generated_events_are_measured_against_the_removed_one_and_the_input():
    class Writer:
        def fill(self, gaps, sampling):
            assert {(gap.place, len(gap.events)) for gap in gaps} == {(1, 2)}
            return [["Al ATE the pie."], ["al woke"], [""]]

    events = plain_events("Al woke", "Al ate", "Al slept")
    examples = [{"doc_id": "d", "events": events, "shown": [0, 2]}] * 3
    assert scores("infilling", Writer(), examples) == {
        ("all", "rouge_l"): round(100 * (2 / 3 + 1 / 2) / 3, 2),
        ("all", "same_verb"): 33.33,
        ("all", "novel"): 33.33,
    }
    assert [example["doc_id"] for example in examples_for("infilling", stories(2, chains=3))] == [
        "s0",
        "s1",
    ]


def test_timex_is_scored_by_kind_and_copying_is_at_chance():
    examples = examples_for("timex", BENCHMARKS["timex"].dataset.generate())
    assert set(scores("timex", UnchangedInput(), examples, "n").values()) == {100}
    results = scores("timex", UnchangedInput(), examples)
    assert len(results) == 10
    assert results == pytest.approx(scores("timex", UnchangedInput(), examples, "chance"), abs=12)


def test_an_example_that_a_model_refuses_is_wrong_and_costs_no_other():
    class Short(UnchangedInput):
        def order_many(self, batch):
            if any(len(events) > 2 for events in batch):
                raise InputError("Too long.")
            return super().order_many(batch)

    examples = [
        {"doc_id": "d", "events": plain_events(*"abc"[:count]), "shown": list(range(count))}
        for count in (2, 3, 2)
    ]
    assert scores("caters", Short(), examples)["all", "pairwise_accuracy"] == 66.67
    assert scores("caters", Short(), examples, "refused")["all", "pairwise_accuracy"] == 1
