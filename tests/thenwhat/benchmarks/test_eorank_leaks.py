"""On the real sets, nothing but the words tells a ranker the answer."""

from collections import Counter
from types import SimpleNamespace

import pytest
from scipy.stats import chisquare

from tests.rankers import ranker_objective
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.examples import examples_in, shown_input

pytestmark = pytest.mark.slow

_NO_VERBS = SimpleNamespace(
    uses_pins=False, frames=lambda sentences, nouns: [[] for _ in sentences]
)
_EORANK = [name for name, spec in BENCHMARKS.items() if spec.task.name in ("ranking", "ending")]
_STORIES = [name for name in _EORANK if name.startswith("story")]


@pytest.fixture(scope="module")
def tokenizer(tiny_roberta):
    return ranker_objective("listwise", tiny_roberta)._tokenizer


@pytest.fixture
def examples(name, shared_data):
    dataset = BENCHMARKS[name].dataset
    stories = dataset.read(shared_data / dataset.folder, _NO_VERBS, Counter())
    return list(BENCHMARKS[name].examples(examples_in(stories)))


@pytest.mark.parametrize("name", _EORANK)
def test_the_earliest_event_is_as_often_in_each_slot(examples):
    slots = Counter(example["shown"].index(0) for example in examples)
    assert len(slots) == len(examples[0]["events"])
    assert chisquare(list(slots.values())).pvalue > 0.001


@pytest.mark.parametrize("name", _STORIES)
def test_no_background_contains_one_of_its_events(examples):
    leaked = [
        event["text"]
        for example in examples
        for event in example["events"]
        if f". {event['text']}." in f". {example['context']}"
    ]
    assert leaked == []


@pytest.mark.parametrize("name", _STORIES)
def test_a_story_in_another_true_order_is_encoded_the_same(examples, tokenizer):
    for example in examples[::20]:
        last = len(example["events"]) - 1
        backwards = example | {
            "events": example["events"][::-1],
            "shown": [last - place for place in example["shown"]],
        }
        first, second = (shown_input(row) for row in (example, backwards))
        assert tokenizer.encode_truncated(first, "sentence", True) == tokenizer.encode_truncated(
            second, "sentence", True
        )


@pytest.mark.parametrize("name", ["esl/3_events"])
def test_trigger_markers_show_only_where_events_stand(examples, tokenizer):
    for example in examples:
        in_time, shuffled = (
            tokenizer.encode_truncated(
                shown_input(example | {"shown": shown}), "trigger", False
            ).sequences[0]
            for shown in ([0, 1, 2], example["shown"])
        )
        assert in_time.tokens == shuffled.tokens
        assert shuffled.spans == [in_time.spans[place] for place in example["shown"]]
