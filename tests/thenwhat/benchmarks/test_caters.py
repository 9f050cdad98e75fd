from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import write_caters
from thenwhat.benchmarks import caters
from thenwhat.benchmarks.caters import read_brat
from thenwhat.errors import InputError
from thenwhat.examples import distinct_shuffles
from thenwhat.metrics import bootstrap_mean, pairwise_accuracy
from thenwhat.srl import load_labeller

SENTENCES = [
    "Ida [sold] the car.",
    "Ida [bought] the car in May.",
    "Ida [washed] the car.",
    "The [storm] came.",
    "Ida [picked up] a hat.",
]


def chains(folder, relations):
    write_caters(folder, [(["Nobody [moved]."], []), (SENTENCES, relations)])
    drops = Counter()
    _, story = caters.read(folder, load_labeller(), drops)
    return [[event.predicate for event in chain] for chain in story.chains], drops


def test_chains_are_source_to_sink_paths_of_before_links(tmp_path):
    relations = [
        ("bought", "BEFORE", "washed"),
        ("washed", "CAUSE_OVERLAPS", "sold"),
        ("bought", "ENABLE_BEFORE", "picked up"),
        ("storm", "BEFORE", "sold"),
        *[
            ("sold", kind, "bought")
            for kind in ("TEMP", "DURING", "IDENTITY", "CAUSE_TO_END_BEFORE")
        ],
    ]
    found, drops = chains(tmp_path, relations)
    assert found == [["bought", "washed", "sold"], ["bought", "picked"]]
    assert drops == {"marked event that is not a verb": 1}


def test_a_story_with_a_cycle_has_no_chains(tmp_path):
    cycle = [("sold", "BEFORE", "storm"), ("storm", "BEFORE", "sold"), ("sold", "BEFORE", "washed")]
    found, drops = chains(tmp_path, cycle)
    assert (found, drops["story with a cycle"]) == ([], 1)


def test_brat_survives_new_line_ends_but_not_an_edited_text(tmp_path):
    write_caters(tmp_path, [(SENTENCES, [])])
    text, annotations = tmp_path / "batch.txt", tmp_path / "batch.ann"
    original = read_brat(annotations)
    text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    assert read_brat(annotations) == original
    text.write_text("A title\n" + original.text)
    with pytest.raises(InputError, match="do not match"):
        read_brat(annotations)


def test_the_real_files_give_the_known_counts(shared_data):
    annotated = [read_brat(path) for path in caters.files(shared_data / "caters")[::2]]
    assert sum(len(one.spans) for one in annotated) == 2353
    assert sum(len(one.relations) for one in annotated) == 2502


@pytest.mark.parametrize(
    ("predicted", "expected"), [([2, 0, 1], 1), ([1, 0, 2], 0), ([0, 2, 1], 2 / 3), ([2, 1], 1 / 3)]
)
def test_pairwise_accuracy(predicted, expected):
    assert pairwise_accuracy([2, 0, 1], predicted) == pytest.approx(expected)


@pytest.mark.parametrize("stories", [1, 2, 9])
def test_a_few_stories_that_agree_give_no_narrow_interval(stories):
    names = [str(number) for number in range(stories)]
    wrong, right = (bootstrap_mean([value] * stories, names) for value in (0, 1))
    assert wrong.low == pytest.approx(0) and wrong.high > 0.29
    assert right.high == pytest.approx(1) and right.low < 0.71


def test_the_bootstrap_resamples_stories_not_rows():
    values, stories = [0, 100] * 50, [str(number) for number in range(100)]
    once = bootstrap_mean(values, stories)
    assert once == pytest.approx((50, 50 - 1.96 * 5, 50 + 1.96 * 5), abs=1.1)
    assert bootstrap_mean(values * 10, stories * 10) == pytest.approx(once)


@given(st.integers(2, 9), st.text())
def test_shuffles_are_distinct_permutations(length, seed):
    first, second = distinct_shuffles(length, seed)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(length))


def test_shuffles_are_uniform():
    orders = Counter(tuple(one) for seed in range(3000) for one in distinct_shuffles(3, str(seed)))
    assert list(orders.values()) == pytest.approx([1000] * 6, rel=0.1)
