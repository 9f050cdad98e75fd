import json

import pytest

from storage import gc, sweeps
from storage.migrations import with_implied_settings
from storage.sweeps import Point, Sweep
from tasks.report.sweeps import summary
from thenwhat.errors import InputError

CELL = {"system": "pointer", "benchmark": "caters", "subset": "all", "metric": "pairwise_accuracy"}


def point(value, chains=100, seed=0, changed=(), **more):
    settings = {"corpus": ["/home/al/books"], "sample.chains": chains, "train.seed": seed}
    settings |= {"sample.seed": 0, "train.steps": 9, **dict(changed)}
    scores = [CELL | {"value": value, "setting": "zero-shot", "undertrained": value < 55}]
    usual = {"varied": ["sample.chains", "train.seed"], "training_chains": chains, "inputs": "aa"}
    return Point(settings=settings, scores=scores, **usual | more)


def summarised(*points, keys=("settings", "mean", "runs")):
    return [tuple(row[key] for key in keys) for row in summary(Sweep(name="s", points=points))]


def test_seeds_are_averaged_with_their_standard_deviation():
    small = [point(50), point(60, seed=1), point(70, changed={"sample.seed": 1})]
    large = point(80, 1000, training_chains=640)
    first, second = summary(Sweep(name="s", points=[*small, large, point(0, 5, state="failed")]))
    assert first == CELL | {
        "settings": {"sample.chains": 100},
        "training_chains": 100,
        "mean": 60,
        "spread": 10,  # the root of (100 + 0 + 100) / 2
        "runs": 3,
        "setting": "zero-shot",
        "budget": "",
        "undertrained": True,
    }
    assert [second[key] for key in ("training_chains", "spread", "runs")] == [640, None, 1]
    assert summary(Sweep(name="s")) == []


def test_runs_that_differ_in_a_key_that_nobody_varied_are_kept_apart():
    other = {"corpus": ["/home/al/matres"], "train.steps": 3}
    assert summarised(point(60), point(70, seed=1, changed=other, varied=[])) == [
        ({"corpus": "books", "sample.chains": 100, "train.steps": 9}, 60, 1),
        ({"corpus": "matres", "sample.chains": 100, "train.steps": 3}, 70, 1),
    ]


def test_a_key_that_a_record_lacks_has_the_value_that_the_point_ran_with(store):
    none, some = ({"ranker.frozen_layers": layers} for layers in (0, 3))
    points = point(60), point(70, seed=1, changed=none), point(80, changed=some)
    store.replace(sweeps.record_path("old"), Sweep(name="old", points=points))
    assert summarised(*sweeps.find(store, "old").points) == [
        ({"sample.chains": 100} | none, 65, 2),
        ({"sample.chains": 100} | some, 80, 1),
    ]


def test_runs_on_a_corpus_that_changed_under_its_name_are_kept_apart():
    assert summarised(point(60), point(70, seed=1, inputs="bb")) == [
        ({"sample.chains": 100, "inputs": "aa"}, 60, 1),
        ({"sample.chains": 100, "inputs": "bb"}, 70, 1),
    ]


def test_a_corpus_of_many_files_gets_a_short_name():
    many = point(70, changed={"corpus": [f"/home/al/tales/{n}.txt" for n in range(5)]})
    two = point(70, changed={"corpus": ["/home/al/a.txt", "/home/al/b.txt"]})
    names = [settings["corpus"] for settings, _, _ in summarised(point(60), many, two)]
    assert names == ["books", "tales/0.txt and 4 more", "a.txt + b.txt"]


def test_a_point_run_again_replaces_itself_but_a_failure_loses_no_scores(store):
    failed = point(0, state="failed")
    for result in (failed, point(70, seed=1), point(50), point(60), failed):
        sweeps.add(store, "size.2", result)
    sweeps.add(store, "other", failed)
    gc.collect(store, keep_versions=1, min_age=0, dry_run=False)

    def stored(point):
        return point.model_copy(update={"settings": with_implied_settings(point.settings)})

    assert sweeps.load_all(store) == [
        Sweep(name="other", points=[stored(failed)]),
        Sweep(name="size.2", points=[stored(point(60)), stored(point(70, seed=1))]),
    ]


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "a b", "a\n", "x" * 65])
def test_a_name_must_be_fit_for_a_file(store, name):
    with pytest.raises(InputError, match="cannot be named"):
        sweeps.add(store, name, point(60))


@pytest.mark.parametrize(
    ("content", "cause"), [("{", "damaged"), (json.dumps({"format": 99}), "upgrade")]
)
def test_a_record_that_cannot_be_read_is_not_overwritten(store, content, cause):
    store.write("sweeps/size.json", content.encode())
    with pytest.raises(InputError, match=cause):
        sweeps.add(store, "size", point(60))
