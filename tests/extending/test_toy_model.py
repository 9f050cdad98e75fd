import json
import re
import subprocess
import sys

import pytest

from tests.extending import toy_benchmark
from tests.helpers import ROOT, json_lines
from thenwhat.models import HEURISTICS, MODELS, register

WITH_THE_TOYS = """
from tests.extending import toy_benchmark, toy_model
from thenwhat import benchmarks, models

models.register(toy_model.SPEC)
benchmarks.register(toy_benchmark.SPEC)
from flows.cli import main

main()
"""


@pytest.mark.slow
def test_a_toy_model_trains_and_is_scored_on_a_toy_benchmark(tiny_bart, tmp_path):
    def thenwhat(*arguments):
        command = [sys.executable, "-c", WITH_THE_TOYS, *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return json_lines(done.stdout)

    toy_benchmark.write_data(tmp_path / "data")
    verbs = ["woke", "washed", "left"]
    chains = (
        {"events": [{"predicate": verb, "text": f"Guest {i} {verb}"} for verb in verbs]}
        for i in range(40)
    )
    (tmp_path / "chains.jsonl").write_text("\n".join(map(json.dumps, chains)))
    settings = [
        "models=verbs",
        "evaluate.benchmarks=routines",
        f"train.base={tiny_bart}",
        "train.learning_rate=0.2",
    ]

    thenwhat(
        "run", "chains.jsonl", "--preset=demo", "--data=data", *(f"--set={s}" for s in settings)
    )

    scores = {(row["system"], row["benchmark"]): row["value"] for row in thenwhat("report")}
    assert scores["verbs", "routines"] == 100 > scores["unchanged-input", "routines"]
    [answer] = thenwhat("order", "--model=verbs", "Ann left", "Ann woke", "Ann washed her face")
    assert answer["order"] == [1, 2, 0]


def test_a_name_is_registered_once():
    with pytest.raises(ValueError, match="already a model named pointer"):
        register(MODELS["pointer"])


def test_no_layer_above_the_library_names_a_model():
    # `prompted` is also a section of the config, and the heuristics' names are common words.
    names = MODELS.keys() - HEURISTICS.keys() - {"prompted"}
    quoted_name = re.compile(rf"""["']({"|".join(map(re.escape, names))})["']""")
    layers = ("flows", "tasks", "training", "storage")
    files = [path for layer in layers for path in (ROOT / layer).rglob("*.py")]
    assert [path.name for path in files if quoted_name.search(path.read_text())] == ["presets.py"]
