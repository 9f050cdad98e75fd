"""What `events` shows of a user's files."""

import os
import pickle
from dataclasses import asdict

import pytest

from flows.cli import text as text_commands
from tests.corpus_files import ready_chain
from tests.helpers import json_lines, thenwhat
from thenwhat import InputError, events

pytestmark = pytest.mark.slow


def test_events_of_a_table_from_standard_input():
    table = "id,tale\na,\nb,Mia baked a cake.\n"
    done = thenwhat("events", "-", "--json", "--set=ingest.text_columns=tale", input=table)
    assert [(event["doc_id"], event["text"]) for event in json_lines(done.stdout)] == [
        ("b", "Mia baked a cake")
    ]
    assert done.stderr == 'Left out of standard input: line 2 has no text in "tale".\n'


def test_events_of_a_pickle_are_its_own(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([ready_chain(["Al woke", "Al ate"], [1, 0])]))
    done = thenwhat("events", tmp_path / "a.pkl", "--json")
    assert [event["text"] for event in json_lines(done.stdout)] == ["Al woke", "Al ate"]


def test_several_files_are_told_apart_by_their_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").mkdir()
    (tmp_path / "a.txt").write_text("The blast was heard.")
    (tmp_path / "old/a.txt").write_text("Al ate.")
    (tmp_path / "b.csv").write_text("id,text\nx,Bo ran.\ny,Cy hid.\n")
    done = thenwhat("events", "a.txt", "old/a.txt", "b.csv", "--nouns", "--json")
    assert [(event["doc_id"], event["text"]) for event in json_lines(done.stdout)] == [
        ("a.txt", "The blast"),
        ("a.txt", "The blast was heard"),
        ("old/a.txt", "Al ate"),
        ("b.csv#x", "Bo ran"),
        ("b.csv#y", "Cy hid"),
    ]


def test_a_missing_file_is_refused_before_any_output(tmp_path):
    (tmp_path / "a.txt").write_text("Al ate.")
    with pytest.raises(InputError, match="There is no file"):
        text_commands.events([str(tmp_path / "a.txt"), str(tmp_path / "b.txt")])


def test_an_empty_text_has_no_events():
    done = thenwhat("events", "-", "--json", input="")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_events_are_labelled_as_they_are_printed_and_equal_the_librarys(tmp_path, monkeypatch):
    text = "Mia baked a cake. Al ate it.\n\nHe left. She washed the dish and slept. Bo woke."
    (path := tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text(text)
    expected = [{"doc_id": "caf\\xe9.txt", **asdict(event)} for event in events(text)]
    extract, printed, printed_before = text_commands.extract_events, [], []

    def recording(*arguments, **options):
        printed_before.append(len(printed))
        return extract(*arguments, **options)

    monkeypatch.setattr(text_commands, "_BATCH_SENTENCES", 2)
    monkeypatch.setattr(text_commands, "extract_events", recording)
    monkeypatch.setattr(text_commands.terminal, "json", printed.extend)
    text_commands.events([str(path)], as_json=True)
    assert (printed, printed_before) == (expected, [0, 2, 5])


def test_a_long_text_keeps_neither_kernels_nor_freed_memory(tmp_path, monkeypatch):
    trims = []
    monkeypatch.setattr(os, "environ", {**os.environ})
    os.environ.pop("ONEDNN_PRIMITIVE_CACHE_CAPACITY", None)
    monkeypatch.setattr(text_commands, "_BATCH_SENTENCES", 2)
    monkeypatch.setattr(text_commands, "return_freed_memory", lambda: trims.append(True))
    (tmp_path / "long.txt").write_text("Mia baked a cake. " * 6)
    text_commands.events([str(tmp_path / "long.txt")], as_json=True)
    assert (len(trims), os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"]) == (3, "16")
