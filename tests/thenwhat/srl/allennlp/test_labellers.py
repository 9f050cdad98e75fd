"""Both ways of running an archive, against the tags that AllenNLP's own predictor gave."""

import json
import subprocess
import sys
from itertools import product

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thenwhat
from tests.flows.commands import installed, manifest_of, rows, still_running, store_in
from tests.helpers import json_lines, wait_until
from tests.needs import lacking
from tests.thenwhat.srl.allennlp.agreement import ARCHIVE, FIXTURE, tags_for
from thenwhat.errors import InputError, ThenwhatError, TransientError
from thenwhat.srl import load_labeller
from thenwhat.srl.allennlp import environment
from thenwhat.srl.allennlp.archive import read_archive
from thenwhat.srl.allennlp.labeller import ArchiveLabeller, frame_from_tags
from thenwhat.srl.allennlp.model import best_paths
from thenwhat.srl.allennlp.process import SERVER, AllenNLPProcess

RECORDED = json_lines((FIXTURE / "tags.jsonl").read_text(encoding="utf-8"))
LABELS = ["I-A", "O", "B-A", "B-V", "I-V", "I-NEVER-BEGUN"]


@pytest.fixture
def built():
    if not environment.is_built():
        lacking("the AllenNLP environment, which `make allennlp` builds")


@pytest.fixture(params=["srl-bert", pytest.param("allennlp", marks=pytest.mark.slow)])
def name(request):
    if request.param == "allennlp":
        request.getfixturevalue("built")
    return request.param


def events(text, name):
    return thenwhat.events(text, labeller=name, archive=ARCHIVE)


def test_the_tags_are_allennlps_own(name):
    expected = [row["tags"] for row in RECORDED]
    assert len({tag for tags in expected for tag in tags}) > 12
    assert tags_for(RECORDED, load_labeller(name, str(ARCHIVE))._tag) == expected


def test_auxiliaries_give_no_event_and_a_copula_does(name):
    extracted = events("She has sold the house. He will be leaving. Omar is tired. No verb.", name)
    assert [event.predicate for event in extracted] == ["sold", "leaving", "is"]
    assert ("ARG1", "the house") in [
        (argument.role, argument.text) for argument in extracted[0].arguments
    ]
    assert events("", name) == []


def test_a_sentence_of_two_thousand_words_is_read_to_its_end(name):
    words = ["she", "sold", "the", "house", ",", "and"] * 334
    [frames] = load_labeller(name, str(ARCHIVE)).frames([words], [[1, 997, 1999]])
    assert [frame.verb for frame in frames] == [1, 997, 1999]
    assert all(("V", frame.verb, frame.verb + 1) in frame.spans for frame in frames)


def test_odd_words_move_no_span(name):
    text = f"Mia \u00ad shouted {'a' * 5000} 🍮. Then she sold <EVENT> [SEP] 你好."
    extracted = events(text, name)
    assert {"shouted", "sold"} <= {text[event.start : event.end] for event in extracted}
    assert all(event.predicate in event.text for event in extracted)


@pytest.fixture(scope="module")
def archive_of_30_tokens():
    model = read_archive(ARCHIVE)
    model.bert_config.max_position_embeddings = 32
    return model


@given(st.lists(st.sampled_from(["a", "", "zq" * 20, "é"]), min_size=1, max_size=60), st.data())
def test_each_verb_is_shown_as_much_as_fits_around_it(archive_of_30_tokens, words, data):
    shown, verb = [], data.draw(st.integers(0, len(words) - 1))

    def tag(batch):
        shown.extend(batch)
        return [["B-A"] + ["I-A"] * (len(predicate.words) - 1) for predicate in batch]

    labeller = ArchiveLabeller(archive_of_30_tokens, lambda _: [[verb]], tag)
    [[frame]] = labeller.frames([words])
    sizes = [len(labeller._tokenizer.encode(word)) for word in shown[-1].words]
    start, end = frame.spans[0].start, frame.spans[-1].end
    assert (verb - start, end - start) == (shown[-1].verb, len(sizes))
    assert min(sizes) > 0
    assert sum(sizes) == min(30, len(words))


@given(st.lists(st.sampled_from(LABELS), min_size=1, max_size=8), st.data())
def test_any_tags_give_a_frame_of_the_verb_that_loses_no_argument_word(tags, data):
    verb = data.draw(st.integers(0, len(tags) - 1))
    spans = frame_from_tags(tags, verb).spans
    assert [span.start for span in spans if span.role == "V"] == [verb]
    roles = [(i, role) for role, start, end in spans if role != "V" for i in range(start, end)]
    expected = [(i, tag[2:]) for i, tag in enumerate(tags) if tag[2:] not in ("", "V")]
    assert roles == [pair for pair in expected if pair[0] != verb]


@pytest.mark.parametrize("seed", range(20))
def test_viterbi_finds_the_best_valid_path(seed):
    # Multiples of 1/128, which AllenNLP's rounding leaves alone.
    scores = np.random.default_rng(seed).integers(0, 128, (2, 4, len(LABELS))) / 128

    def is_valid(path):
        tags = ["O", *(LABELS[i] for i in path)]
        return all(tag[0] != "I" or tag[1:] == tags[i][1:] for i, tag in enumerate(tags[1:]))

    for row, path in zip(scores, best_paths(scores.astype("f4"), [4, 2], LABELS), strict=True):
        valid = filter(is_valid, product(range(len(LABELS)), repeat=len(path)))
        assert is_valid(path)
        assert row[range(len(path)), path].sum() == max(row[range(len(p)), p].sum() for p in valid)


def test_a_missing_environment_is_named_with_the_command_that_builds_it(tmp_path, monkeypatch):
    monkeypatch.setenv("THENWHAT_ALLENNLP", str(tmp_path))
    with pytest.raises(InputError, match=f"environment in {tmp_path} .*make allennlp"):
        thenwhat.events("Mia ran.", labeller="allennlp", archive=tmp_path / "model.tar.gz")


def test_a_broken_environment_is_reported_in_its_own_words(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").symlink_to(sys.executable)
    (tmp_path / ".built").touch()
    monkeypatch.setenv("THENWHAT_ALLENNLP", str(tmp_path))
    with pytest.raises(ThenwhatError, match=r"failed \(ModuleNotFoundError: .*allennlp_models"):
        AllenNLPProcess(read_archive(ARCHIVE)).verbs([["Run"]])


@pytest.mark.slow
def test_a_crash_is_named_and_the_next_request_starts_it_again(built):
    before = events("She sold it.", "allennlp")
    [child] = (
        process for process in psutil.Process().children() if str(SERVER) in process.cmdline()
    )
    child.kill()
    with pytest.raises(TransientError, match="ended by signal 9, perhaps for lack of memory"):
        events("She sold it.", "allennlp")
    assert events("She sold it.", "allennlp") == before != []


def test_it_ends_in_mid_request_when_its_parent_has_gone(built, tmp_path):
    """Had it gone on to the end, it would have failed to find the archive."""
    request = json.dumps(["load", str(tmp_path / "none.tar.gz")])
    command, variables = environment.command(SERVER), environment.variables(threads=1)
    done = subprocess.run(
        command, input=f"{request}\n", env=variables, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_ray_workers_drive_it_and_leave_nothing_running(built, tmp_path):
    text = "Omar found a kitten. He gave the kitten some milk. The kitten drank the milk."
    (tmp_path / "story.txt").write_text(text)
    settings = ["--set=extract.labeller=allennlp", f"--set=extract.archive={ARCHIVE}"]
    done = installed(tmp_path, "extract", "story.txt", "--workers=1", *settings)
    store = store_in(tmp_path)
    expected = [event.text for event in events(text, "allennlp")]
    assert done.used_ray
    assert [row["text"] for row in rows(store, "extract", "events")] == expected
    assert len(expected) == 3
    assert str(FIXTURE) not in manifest_of(store, "extract").model_dump_json()
    wait_until(lambda: not still_running(done.processes), 20)
