import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.taggers import NAMES, write_bert, write_treebank
from thenwhat.errors import InputError
from thenwhat.srl import BACKENDS
from thenwhat.timelines.context.model import load_context_model
from thenwhat.timelines.context.score import score
from thenwhat.timelines.context.uds_time import read_uds_time
from training.context import main

# Each has its two events at these word numbers, and the time at which each of them starts.
SENTENCES = [
    ("We ate and then slept", (2, 5), (0, 50)),
    ("She fell because he pushed her", (2, 5), (60, 10)),
    ("They packed and left", (2, 4), (5, 70)),
    ("He cried since we had gone", (2, 6), (40, 0)),
    ("I sang and she danced", (2, 5), (20, 20)),
]


@pytest.fixture
def data(tmp_path):
    folder, relations = tmp_path / "data" / "uds-time", {}
    folder.mkdir(parents=True)
    for split in ("train", "dev"):
        blocks = []
        for number, (sentence, events, starts) in enumerate(SENTENCES, 1):
            rows = (f"{i}\t{word}\t_\n" for i, word in enumerate(sentence.split(), 1))
            blocks.append(f"# sent_id = ewt-{split}-{number}\n{''.join(rows)}\n")
            key = "%%".join(f"ewt-{split}-{number}-document-pred-{i}" for i in events)
            sliders = {f"rel-start{i}": {"value": {"a": x}} for i, x in enumerate(starts, 1)}
            relations[key] = {"time": sliders}
        (folder / f"ewt-{split}.conllu.gz").write_bytes(gzip.compress("".join(blocks).encode()))
    labels = json.dumps({"data": {"document": relations}})
    (folder / "time-relations.json.gz").write_bytes(gzip.compress(labels.encode()))
    return folder.parent


def test_uds_time_is_read_by_which_event_starts_first(data):
    sentences, judgements = read_uds_time(data / "uds-time", "dev")
    assert [judgement.label for judgement in judgements] == [1, 0, 1, 0, 0.5]
    assert [sentences[i][j] for i, j in judgements[1][:2]] == ["fell", "pushed"]


def test_the_command_trains_a_model_that_loads_and_has_learnt(data, tmp_path, capsys):
    story = tmp_path / "story.txt"
    story.write_text("Ines locked the shop after she counted the money. She walked home.")
    main(data, tmp_path / "work", tmp_path / "model", text=[str(story)], steps=20)
    assert "5 pairs of UDS-Time, and 1 that the rules labelled" in capsys.readouterr().out
    scores = score(
        load_context_model(tmp_path / "model"), [read_uds_time(data / "uds-time", "dev")]
    )
    assert (scores["pairs"], scores["text_order"], scores["model"]) == (4, 50, 100)
    assert scores["reversals_above"][0.9] == {"pairs": 2, "right": 2}


def test_missing_data_is_named(tmp_path):
    with pytest.raises(InputError, match=r"ewt-train\.conllu\.gz is not in"):
        main(tmp_path, tmp_path / "work", tmp_path / "model")


@pytest.mark.slow
def test_make_tagger_replaces_both_models_or_neither(data, tiny_roberta, tmp_path):
    checkout = tmp_path / "checkout"
    skipped = shutil.ignore_patterns("large")
    shutil.copytree(ROOT / "thenwhat", checkout / "thenwhat", ignore=skipped)
    shutil.copy(ROOT / "Makefile", checkout)
    write_treebank(data)
    (text := tmp_path / "story.txt").write_text(" ".join(f"{name} woke Al." for name in NAMES))
    options = f"--text {text} --encoder {write_bert(tmp_path / 'bert')} --teacher {tiny_roberta} "
    options += "--encoder-steps 1 --teacher-steps 1 --student-steps 1 --head-width 8"

    def in_checkout(*command):
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        return subprocess.run(
            command, cwd=checkout, env=environment, capture_output=True, text=True
        )

    def make(data, context_text):
        settings = [f"DATA={data}", f"OPTIONS={options}", f"BIN={Path(sys.executable).parent}"]
        settings.append(f"CONTEXT_OPTIONS=--steps 2 --text {context_text}")
        return in_checkout("make", "--assume-old=install", "tagger", *settings)

    def replaced():
        files = ["srl/bundled/weights.safetensors", "timelines/context/bundled/model.safetensors"]
        return [
            (checkout / "thenwhat" / file).read_bytes() != (ROOT / "thenwhat" / file).read_bytes()
            for file in files
        ]

    assert "no uds-time/" in make(tmp_path, text).stderr and not (checkout / "build").exists()
    failed = make(data, tmp_path / "missing.txt")
    assert "The tagger is in" in failed.stdout and failed.returncode, failed.stderr
    assert replaced() == [False, False]
    done = make(data, text)
    assert (done.returncode, replaced()) == (0, [True, True]), done.stderr
    code = "from thenwhat.timelines.context.model import *; load_context_model(); print(BUNDLED)"
    assert in_checkout(sys.executable, "-c", code).stdout.startswith(str(checkout))


def test_another_tagger_does_not_resume_from_this_ones_checkpoints(data, tmp_path):
    (story := tmp_path / "story.txt").write_text("Ines left.")
    other = shutil.copytree(BACKENDS["tagger"].folder, tmp_path / "tagger")
    (other / "tagger.json").write_text((other / "tagger.json").read_text() + "\n")
    for tagger in (BACKENDS["tagger"].folder, other):
        main(data, tmp_path / "work", tmp_path / "model", [str(story)], steps=1, tagger=tagger)
    assert len(list((tmp_path / "work/checkpoints").iterdir())) == 2
