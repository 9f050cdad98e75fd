import io

import pytest
from rich.console import Console

from flows.cli import progress
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from flows.progress import describe_progress, silent_progress
from tasks.runtime.display import current_display
from tests.helpers import wait_until


@pytest.fixture
def log():
    terminal.write_to(io.StringIO(), messages := io.StringIO())
    yield messages
    terminal.write_to(None, None)


def test_the_time_left_ignores_start_up_and_resumed_work():
    tracker = silent_progress()
    tracker.get_time = lambda: now
    now = 0
    task_id = tracker.add_task("train", total=100)
    [task] = tracker.tasks
    described = []
    for now, done in [(500, 40), (600, 50), (700, 100)]:  # noqa: B007 (the clock reads it)
        tracker.update(task_id, completed=done)
        described.append(describe_progress(task))
    assert described == ["40 of 100", "50 of 100, 08:20 left", "100 of 100"]


def test_a_silent_step_gets_a_heartbeat_that_names_it(log, monkeypatch):
    monkeypatch.setattr(progress, "_HEARTBEAT_SECONDS", 0)
    with live_display("pipeline"):
        with current_display.get().progress("fetch [bart]", 0):
            wait_until(lambda: "  fetch [bart]: running for" in log.getvalue(), 30)
        with current_display.get().progress("extract", 9) as show:
            show(4)
            wait_until(lambda: "  extract: 4 of 9" in log.getvalue(), 30)
        log.truncate(0)
        wait_until(lambda: "  pipeline: running for" in log.getvalue(), 30)


def test_a_message_puts_off_the_heartbeat(log, monkeypatch):
    monkeypatch.setattr(progress, "_HEARTBEAT_SECONDS", 3600)
    with live_display("pipeline") as display:
        display.note("ingest: built")
        display.heartbeat()
    assert log.getvalue() == "ingest: built\n"


def test_a_terminal_gets_a_bar_for_the_innermost_step_instead(log, monkeypatch):
    monkeypatch.setattr(progress, "_HEARTBEAT_SECONDS", 0)
    terminal.messages = Console(file=log, force_terminal=True, force_interactive=True, width=80)
    with live_display("pipeline") as display, display.progress("extract", 9, 4):
        assert [task.description for task in display.bar.tasks if task.visible] == ["extract"]
        display.heartbeat()
        terminal.json([{"stage": "ingest"}])
        assert display.bar.live.is_started
    assert "4 of 9" in log.getvalue() and "extract: 4" not in log.getvalue()
