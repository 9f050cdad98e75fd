"""`order`, `insert` and `infill` on files and standard input."""

import gzip

import pytest
from typer.testing import CliRunner

from flows.cli import app
from flows.cli.terminal import terminal
from tests.helpers import json_lines
from thenwhat import InputError

STEPS = ["Zoë posted the letter", "Zoë wrote a letter", "Zoë stamped it"]
LIST = "".join(f"{number}. {step}\r\n\r\n" for number, step in enumerate(STEPS, start=1))


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ask(*arguments, text=None):
    terminal.write_to(None, None)
    return CliRunner().invoke(app, arguments, input=text, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "content",
    [
        *(LIST.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        LIST.replace("\n", "").encode(),
        gzip.compress(LIST.encode(), mtime=0),
    ],
    ids=range(7),
)
def test_a_list_is_ordered_as_its_events_are_however_it_arrives(tmp_path, content):
    (tmp_path / "my steps").write_bytes(content)
    expected = ask("order", *STEPS)
    assert expected.count("Zoë") == 3
    assert ask("order", "my steps") == ask("order", "--input", "my steps") == expected
    assert ask("order", "-", text=content) == ask("order", text=content) == expected
    assert ask("order", LIST) == expected


@pytest.mark.parametrize("command", [["insert", "--event=Zoë sealed it"], ["infill", "--place=1"]])
@pytest.mark.parametrize("output", [[], ["--json"]])
def test_insert_and_infill_take_a_list_too(tiny_model, tmp_path, command, output):
    (tmp_path / "steps.txt").write_text(LIST)
    command = [*command, *output, f"--model={tiny_model}"]
    assert ask(*command, "steps.txt") == ask(*command, text=LIST) == ask(*command, *STEPS) != ""


def test_extracted_events_are_ordered_by_document(tmp_path):
    (tmp_path / "a.txt").write_text("Ola sold the boat in 2019. She bought it in 2004.")
    (tmp_path / "b.txt").write_text("Ben swept the yard.")
    extracted = ask("events", "a.txt", "b.txt", "--json")
    first, second = json_lines(ask("order", "--json", text=extracted))
    assert (first["doc_id"], first["order"], second["doc_id"]) == ("a.txt", [1, 0], "b.txt")
    assert first["events"] + second["events"] == json_lines(extracted)
    assert ask("order", "-", text=extracted).splitlines() == [
        "a.txt:",
        "1. She bought it in 2004  (100% before the next)",
        "2. Ola sold the boat in 2019",
        "",
        "b.txt:",
        "1. Ben swept the yard",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["order", "stesp.txt"], "There is no file stesp.txt"),
        (["order", "my stesp.txt"], "There is no file my stesp.txt"),
        (["order", "stesp"], "There is no file stesp"),
        (["infill", "lists/stesp"], "There is no file lists/stesp"),
        (["insert", "stesp.md", "--event=Al ran"], "There is no file stesp.md"),
        (["order", "steps.txt", "empty.txt"], "steps.txt is a file: give one file alone"),
        (["order", "-", "Al ran"], "give one file alone"),
        (["order", "empty.txt"], "There are no events in empty.txt"),
        (["order", "-"], "There are no events in standard input"),
        (["order"], "Give either the events"),
        (["order", "long.txt"], "long.txt: .*at most 30 events.*thenwhat timeline"),
        (["order", "scan.pdf"], "^scan.pdf: it is not a text file"),
        (["insert", "steps.txt"], "Give either --event"),
        (["order", "steps.txt", "--device=cuda:99"], "The device 'cuda:99' cannot be used"),
    ],
)
def test_a_mistake_is_named_and_never_ordered(tmp_path, arguments, cause):
    files = {"steps.txt": LIST, "empty.txt": "\n", "long.txt": LIST * 11, "scan.pdf": "%PDF-1.7"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        ask(*arguments)


def test_a_lone_event_is_still_an_event(tmp_path):
    (tmp_path / "build").mkdir()
    for event in ("Install Node.js", "Al ran and/or walked", "Al ran " * 50):
        assert json_lines(ask("order", event, "--json"))[0]["events"] == [event]
    assert json_lines(ask("insert", "build", "--event=test", "--json"))[0]["events"] == ["build"]


def test_steps_that_were_run_together_get_a_hint():
    terminal.write_to(None, None)
    result = CliRunner().invoke(app, ["order", "sand it, prime it, paint it"])
    assert "That is one event" in result.stderr
