"""The papers' datasets give the same examples whichever splitter, tokenizer and tagger ship."""

import json
from collections import Counter
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest

from storage.identity import digest_of
from tasks.prepare import write_examples
from tests.helpers import ROOT
from thenwhat.benchmarks import evaluation_sets, pinned, training_sets
from thenwhat.examples import chains_in, examples_in
from thenwhat.srl import load_labeller

# Recorded with the splitter, tokenizer and tagger of 5c22529. Never change one.
_DIGESTS = json.loads(Path(__file__).with_name("pinned_digests.json").read_text())
_BLIND = SimpleNamespace(uses_pins=True, frames=lambda sentences, nouns: [[] for _ in sentences])


def read(shared_data, name):
    dataset = (evaluation_sets() | training_sets())[name]
    return dataset.read(shared_data / dataset.folder, _BLIND, Counter())


@pytest.mark.slow
@pytest.mark.parametrize("name", _DIGESTS)
def test_a_dataset_keeps_its_examples_and_chains(shared_data, name):
    stories = read(shared_data, name)
    rows = json.dumps([list(examples_in(stories)), list(chains_in(stories, name))])
    assert sha256(rows.encode()).hexdigest()[:12] == _DIGESTS[name]


@pytest.mark.parametrize("name", ["caters", "mctaco"])
def test_any_machine_has_the_examples_of_the_published_scores(shared_data, store, name):
    files = write_examples(store, examples_in(read(shared_data, name)))
    scores = map(json.loads, (ROOT / "results/scores.jsonl").read_text().splitlines())
    published = {s["examples"] for s in scores if (s["benchmark"], s["subset"]) == (name, "all")}
    assert published == {digest_of(list(store.read_rows(files)))[:16]}


def test_text_without_a_pin_is_tagged_and_has_the_papers_wording():
    text = "Ida sang. Otto was arrested."
    [[_, event]] = pinned.events(load_labeller(), [(text, [(0, 9), (10, len(text))])])
    assert (event.text, event.sentence) == ("Otto arrested", 1)
    assert [text[span.start : span.end] for span in (*event.arguments, event)] == [
        "Otto",
        "arrested",
    ]
