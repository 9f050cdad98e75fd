import json
from collections import Counter
from types import SimpleNamespace

import pytest

from storage.identity import digest_of
from tasks.prepare import write_examples
from tests.helpers import ROOT
from thenwhat.benchmarks import evaluation_sets
from thenwhat.benchmarks.pinned import Pinned, pins_from, shipped_pins
from thenwhat.examples import examples_in


@pytest.mark.parametrize(
    "name", [name for name, data in evaluation_sets().items() if data.has_pinned_frames]
)
def test_any_machine_has_the_examples_of_the_published_scores(shared_data, store, name):
    blind = SimpleNamespace(frames=lambda sentences: [[] for _ in sentences])
    stories = evaluation_sets()[name].read(
        shared_data / name, Pinned(blind, shipped_pins()), Counter()
    )
    digest = digest_of(list(store.read_rows(write_examples(store, examples_in(stories)))))[:16]
    scores = map(json.loads, (ROOT / "results/scores.jsonl").read_text().splitlines())
    assert {s["examples"] for s in scores if (s["benchmark"], s["subset"]) == (name, "all")} == {
        digest
    }


@pytest.mark.slow
def test_the_pins_are_the_bundled_taggers_frames_but_for_rounding(shared_data):
    fresh, shipped = pins_from(shared_data), shipped_pins()
    assert sum(shipped.get(key) == frames for key, frames in fresh.items()) > 0.95 * len(fresh)
