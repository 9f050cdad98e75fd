import json

import pytest
from typer.testing import CliRunner

from flows.cli import app, predict
from flows.cli.terminal import terminal
from tests.helpers import json_lines
from thenwhat import InputError

EVENTS = ["Al woke", "Al ate [bold]"]


@pytest.fixture
def ask(tiny_model, tmp_path):
    def run(*arguments, lines=None):
        if lines:
            (tmp_path / "lines").write_text("\n".join(map(json.dumps, lines)))
            arguments = (*arguments, f"--input={tmp_path}/lines")
        terminal.write_to(None, None)
        command = [*arguments, f"--model={tiny_model}"]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return run


def test_order_shows_the_next_best_with_their_scores(ask):
    [answer] = json_lines(ask("order", *EVENTS, "--top=5", "--json"))
    first, second = answer["ranked"]
    assert (answer["order"], second["order"][::-1]) == (first["order"], first["order"])
    assert second["score"] < first["score"] < 0 and first["tags_score"] < 0
    assert ask("order", *EVENTS, "--top=5").count("Al ate [bold]") == 2


def test_insert_takes_words_and_extracted_events_alike(ask):
    extracted = {"predicate": "slept", "text": "Al slept", "sentence": 4}
    lines = [{"events": EVENTS, "event": event} for event in ("Al slept", extracted)]
    typed, other = json_lines(ask("insert", lines=lines))
    assert typed["probabilities"] == pytest.approx(other["probabilities"], abs=1e-4)
    shown = ask("insert", *EVENTS, "--event=Al slept").splitlines()
    assert len(shown) == 5 and shown[2 * typed["place"]].endswith("> Al slept")


def test_infill_writes_at_each_lines_own_place(ask):
    lines = [{"events": EVENTS, "place": 1, "id": 7}, {"events": EVENTS}]
    between, after = json_lines(ask("infill", "--samples=2", lines=lines))
    assert (between["id"], len(between["written"]), after["place"]) == (7, 2, 2)
    shown = ask("infill", *EVENTS, "--place=1")
    assert shown.startswith("  Al woke\n> ") and shown.endswith("\n  Al ate [bold]\n")


@pytest.mark.parametrize(
    ("command", "bad", "cause"),
    [
        ("order", {"events": ["Al ran", ""]}, "Line 2 of .*: Event 2 is empty"),
        ("order", {"events": [{"text": "Al ran"}]}, "Line 2 of .* neither a string"),
        ("insert", {"events": EVENTS}, 'Line 2 of .* has no "event"'),
        ("infill", {"events": EVENTS, "place": "end"}, "Line 2 of .*: place must be"),
    ],
)
def test_a_bad_line_is_named(ask, command, bad, cause):
    with pytest.raises(InputError, match=cause):
        ask(command, lines=[{"events": EVENTS, "event": "Al ran"}, bad])


def test_a_line_that_is_not_json_gets_the_reason_and_the_form(ask, tmp_path):
    (tmp_path / "steps").write_text('\n{"events": ["Al ran"],}')
    with pytest.raises(InputError, match=r'Line 2 .* not JSON \(.*column 2\d\).* {"events": '):
        ask("order", f"--input={tmp_path}/steps")


def test_a_context_that_the_model_cannot_read_is_no_lines_fault(ask):
    with pytest.raises(InputError, match=r"^The model .* cannot read a context"):
        ask("order", "--context=Al was tired", lines=[{"events": EVENTS}])


def test_another_models_confidences_do_not_stay_beside_a_new_order(ask):
    lines = [{"events": EVENTS, "order": [0, 1], "confidences": [0.9]}, {"events": EVENTS}]
    again, first = json_lines(ask("order", lines=lines))
    assert (again["confidences"], "confidences" in first) == ([], False)


@pytest.mark.parametrize(
    ("command", "bad"),
    [
        ("order", {"events": ["Al ran", " . "]}),
        ("insert", {"events": EVENTS, "event": ""}),
        ("insert", {"events": [{"predicate": "ran", "text": ""}], "event": "Al ran"}),
        ("infill", {"events": []}),
        ("infill", {"events": EVENTS, "place": 3}),
        ("order", {"events": EVENTS, "id": json.loads("[" * 200 + "]" * 200)}),
    ],
)
def test_every_line_is_checked_before_the_model_loads(ask, monkeypatch, command, bad):
    monkeypatch.setattr(predict, "load_model", lambda *_: pytest.fail("A model was loaded."))
    good = {"events": EVENTS, "event": "Al ran"}
    with pytest.raises(InputError, match=r"^Line 2 of"):
        ask(command, lines=[good, bad, good])


@pytest.mark.parametrize("good_lines", [1, 40])
@pytest.mark.parametrize("events", [["Al ran"] * 31, ["Al ran far " * 2000, "Al sat"]])
def test_a_line_past_the_models_limits_is_found_before_any_answer(
    ask, monkeypatch, good_lines, events
):
    printed = []
    monkeypatch.setattr(terminal, "json", printed.extend)
    with pytest.raises(InputError, match=f"^Line {good_lines + 1} of"):
        ask("order", lines=[{"events": EVENTS}] * good_lines + [{"events": events}])
    assert printed == []


def test_json_that_overflows_the_parser_is_one_line(ask, tmp_path):
    (tmp_path / "deep").write_text("[" * 100_000)
    with pytest.raises(InputError, match=r"^Line 1 of .* is nested too deeply\.$"):
        ask("order", f"--input={tmp_path}/deep")
