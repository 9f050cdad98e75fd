"""The evaluation flow's cells, on a store that has trained nothing."""

import json
import shutil

from tests import faults
from tests.flows.commands import (
    forked,
    query,
    shard_times,
    store_in,
)

_MCTACO = (
    "Al ate a pie and left.\tWhat did Al do after he ate?\the washed up\tyes\tEvent Ordering\n"
)


def test_a_failed_cell_stops_no_other_and_is_rerun_alone(fresh, tiny_model, tiny_gpt2):
    shutil.copytree(tiny_model, fresh / "theirs")
    (fresh / "data" / "mctaco").mkdir()
    (fresh / "data" / "mctaco" / "dev.tsv").write_text(_MCTACO)
    lines = [{"events": ["Al woke", "Al ate"]}, {"events": ["Al woke", "Al ran " + "far " * 400]}]
    # Prefect would take the braces in its task's name for a format template.
    (fresh / "my{x}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    settings = {
        "benchmarks": "mctaco,mctaco/tags_only,insertion",
        "files": "my{x}.jsonl",
        "folders": "theirs",
        "pretrained": "infilling-gpt2",
        "gpt2": tiny_gpt2,
    }
    options = [f"--set=evaluate.{key}={value}" for key, value in settings.items()]
    # The sixth shard is the majority's only one. It fails for its system, and then in its cell.
    faults.plan(*({"do": "raise", "file": "pool/evaluate/", "nth": 6} for _ in range(2)))
    done = forked(fresh, "evaluate", "--data=data", *options, "--set=retry.times=0", code=1)
    assert "1 of 11 cells failed (majority on mctaco)" in done.stderr, done.stderr

    before = shard_times(store_in(fresh))
    done = forked(fresh, "rerun", "evaluate", "--onward")
    assert (len(shard_times(store_in(fresh)).items() - before.items()), done.used_ray) == (1, False)
    assert "timex: not run. It is not in evaluate.benchmarks." in done.stdout
    scored = "SELECT DISTINCT system, benchmark, subset, unchecked, refused FROM scores"
    rows = query(fresh, f"{scored} WHERE budget NOT NULL AND subset IN ('all', 'tags_only')")
    assert {tuple(row.values()) for row in rows} == {
        ("theirs", "mctaco", "all", True, 0),
        ("theirs", "mctaco", "tags_only", True, 0),
        ("theirs", "insertion", "all", True, 0),
        ("theirs", "my{x}", "all", True, 2),
        ("infilling-gpt2", "insertion", "all", True, 0),
    }
    assert "theirs" in (fresh / "thenwhat-store/reports/v1.html").read_text()
