import json
import subprocess
import sys

import pytest

from tests.helpers import SAMPLE, json_lines, thenwhat


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "/gone.txt"], "No file or folder matches /gone.txt"),
        (["run", "empty.txt"], "empty.txt: it holds no text"),
        (["extract", "folder"], "The corpus is empty"),
        (["run", "talk.txt"], "yields no chain"),
        (["run", "bad.jsonl"], "line 1 is not JSON"),
        (["run", SAMPLE, "--set", "train.speed=1"], "no config key train.speed"),
        (["run", SAMPLE, "--config", "gone.yaml"], "gone.yaml"),
        (["run", SAMPLE, "--data", "folder"], "holds no benchmark"),
        (["run", SAMPLE, "--set", "train.base=./folder"], "not a model folder"),
        (["run", SAMPLE, "--set", "train.base=."], "names no model type"),
        (["extract", "story.txt", "--store", "empty.txt"], "cannot be the store"),
        (["extract", "story.txt", "--store", "gs://bucket"], "gs:// is not supported"),
        (["extract", "story.txt", "--store", "s3://id:secret@bucket"], "may hold no key"),
        (["extract", "s3://id:secret@bucket/books"], "may hold no key"),
        (["extract", "story.txt", "--ray", "ray://head:10001"], "--ray takes"),
        (["rerun", "chain"], "There is no store"),
        (["train"], "There is no store"),
        (["status"], "There is no store"),
        (["events", "gone.txt"], "There is no file gone.txt"),
        (["order"], "Give either"),
        (["order", "--input", "bad.jsonl"], "Line 1 of bad.jsonl is not JSON"),
        (["insert", "Al woke"], "Give either --event"),
    ],
)
def test_bad_input_gets_one_sentence_before_anything_starts(tmp_path, arguments, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "config.json").write_text("{")
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "story.txt").write_text("Al woke. Al left.")
    (tmp_path / "talk.txt").write_text('"Hello," he said. "Go away," she said.')
    (tmp_path / "bad.jsonl").write_text("Once upon a time")
    done = thenwhat(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "secret" not in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "thenwhat-store").exists()


def test_the_command_line_starts_without_the_heavy_libraries():
    # The hub reads its settings on import, which must come after `main` has set them.
    heavy = {"ray", "prefect", "torch", "huggingface_hub.constants"}
    code = f"import sys, flows.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_events_from_standard_input():
    done = thenwhat("events", "-", "--json", input="Mia baked a cake. She ate it.")
    events = json_lines(done.stdout)
    assert [(event["doc_id"], event["sentence"], event["text"]) for event in events] == [
        ("-", 0, "Mia baked a cake"),
        ("-", 1, "She ate it"),
    ]
    assert (events[1]["arguments"][0]["role"], done.stderr) == ("ARG0", "")


def test_order_answers_each_line(tiny_model):
    lines = [{"id": 1, "events": ["Al ate", "Al woke", "Al slept"]}, {"events": []}]
    batch = "\n".join(map(json.dumps, lines))
    done = thenwhat("order", "--model", tiny_model, "--input", "-", input=batch)
    first, second = json_lines(done.stdout)
    assert (first["id"], sorted(first["order"]), second["order"]) == (1, [0, 1, 2], [])
    assert done.stderr == ""
