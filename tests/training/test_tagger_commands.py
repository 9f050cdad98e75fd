import json
from functools import partial

import pytest

from tests.taggers import NAMES, write_bert, write_treebank
from thenwhat.errors import InputError
from thenwhat.srl.frames import Span
from thenwhat.srl.tagger.model import Tagger
from training import distil_tagger, tagger
from training.engine import Engine

SENTENCE = ["Bo", "watched", "Cy", "'s", "attack"]


@pytest.fixture
def data(tmp_path):
    return write_treebank(tmp_path / "it's [the] data")


@pytest.fixture
def bert(tmp_path):
    return str(write_bert(tmp_path / "bert"))


@pytest.fixture
def distil(data, bert, tiny_roberta, tmp_path, monkeypatch):
    monkeypatch.setattr(distil_tagger, "_TEACHER_BATCH_SIZE", 4)
    monkeypatch.setattr(distil_tagger, "_TEACHER_HEAD_WIDTH", 16)
    monkeypatch.setattr(distil_tagger, "_STUDENT_BATCH_SIZE", 8)
    story = " ".join(f"{name} woke Al. Al watched {name}'s attack." for name in NAMES)
    (tmp_path / "text.jsonl").write_text(json.dumps({"text": story}))
    return partial(
        distil_tagger.main,
        data,
        text=[str(tmp_path / "text.jsonl")],
        encoder=bert,
        teacher=str(tiny_roberta),
        encoder_steps=1,
        teacher_steps=3,
        student_steps=3,
        head_width=16,
        checkpoint_every=2,
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_plain_command_writes_a_tagger(data, bert, tmp_path):
    tagger.main(data, tmp_path / "work", tmp_path / "out", bert, steps=2, head_width=8)
    [[frame]] = Tagger(tmp_path / "out").frames([SENTENCE], verbs=[[1]])
    assert frame.verb == 1


@pytest.mark.slow
def test_the_student_tags_verbs_and_nouns(distil, tmp_path, monkeypatch):
    monkeypatch.setattr(distil_tagger, "_TEACHER_LEARNING_RATE", 2e-3)
    monkeypatch.setattr(distil_tagger, "_STUDENT_LEARNING_RATE", 8e-3)
    distil(
        tmp_path / "work",
        tmp_path / "out",
        teacher_steps=150,
        student_steps=150,
        checkpoint_every=500,
    )
    [[verb, noun]] = Tagger(tmp_path / "out").frames([SENTENCE], nouns=True)
    assert (verb.is_noun, noun.is_noun) == (False, True)
    assert verb.spans == (Span("ARG0", 0, 1), Span("V", 1, 2), Span("ARG1", 2, 5))
    assert noun.spans == (Span("ARG0", 2, 4), Span("V", 4, 5))


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_tagger(distil, tmp_path, monkeypatch, capsys):
    distil(tmp_path / "whole", tmp_path / "expected")
    step, steps = Engine.step, []

    def interrupted_step(engine, examples, lr, next_examples=()):
        if lr:
            steps.append(lr)
            if len(steps) in (4, 8):  # the teacher's third, and then the student's
                raise KeyboardInterrupt
        return step(engine, examples, lr, next_examples)

    monkeypatch.setattr(Engine, "step", interrupted_step)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            distil(tmp_path / "work", tmp_path / "out")
    capsys.readouterr()
    distil(tmp_path / "work", tmp_path / "out")
    assert "The teacher is already trained" in capsys.readouterr().out
    assert len(steps) == 1 + 3 + 3 + 2  # only the two interrupted steps were repeated
    assert contents(tmp_path / "out") == contents(tmp_path / "expected")
    assert not list((tmp_path / "work" / "checkpoints").rglob("*.safetensors"))


@pytest.mark.slow
def test_a_stage_is_trained_again_only_if_its_inputs_change(distil, tmp_path, capsys):
    def trained(**changes):
        distil(tmp_path / "work", tmp_path / "out", **changes)
        lines = capsys.readouterr().out.splitlines()
        return [line.split()[2] for line in lines if line.startswith("Training")]

    assert trained() == ["encoder", "teacher", "student"]
    assert trained(micro_batch_size=2) == []
    assert trained(teacher_steps=2) == ["teacher", "student"]
    (tmp_path / "text.jsonl").write_text(json.dumps({"text": "Cy woke Bo."}))
    assert trained() == ["student"]


def test_wrong_input_is_refused_before_any_training(distil, data, tiny_roberta, tmp_path):
    run = partial(distil, tmp_path / "work", tmp_path / "out")
    with pytest.raises(InputError, match=r"--encoder must be a bert model, and .* is roberta"):
        run(encoder=str(tiny_roberta))
    with pytest.raises(InputError, match=r"--teacher .* cannot be loaded"):
        run(teacher=str(data))
    with pytest.raises(InputError, match=r"No file or folder matches .*novels"):
        run(text=None)
    (data / "propbank" / "ewt.test.conll").unlink()
    with pytest.raises(InputError, match=r"ewt\.test\.conll"):
        run()
    assert not (tmp_path / "work").exists()
