"""Carry out a command's request as a Prefect flow, with a quiet terminal."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from flows import embedded
from flows.cli.live_display import LiveDisplay
from flows.cli.plan import skipped_store_note
from flows.cli.score_tables import show_scores
from flows.cli.terminal import terminal
from flows.cli.wording import command_to_go_on
from flows.planning import Request
from flows.preflight import Inputs, check
from flows.run_log import divert_output
from storage import names, runs
from storage.filesystems import is_storage_error, require_room
from storage.store import Store
from tasks.config import RetryConfig
from tasks.display import current_display
from tasks.faults import may_pass, retry_notice
from thenwhat.errors import InputError, ThenwhatError, describe

_Result = TypeVar("_Result")


def execute(request: Request, as_json: bool) -> runs.RunRecord:
    [inputs] = checked([request])
    store, run_id = request.store, runs.new_run_id()
    patiently(store.initialise, request.config.retry)
    with logged(store, run_id):
        current_display.set(LiveDisplay(as_json))
        embedded.start_prefect(store)
        record = _as_flow(request, inputs, run_id)
    if record.version and not as_json:
        terminal.note()
        show_scores(store, names.find_version(store, record.version))
    just_paused = any(one.state == "paused" and one.stage in request.to_do for one in record.stages)
    if not just_paused and (command := command_to_go_on(store, record)):
        terminal.note(f"The stages after this one are not up to date. To go on: {command}")
    return record


def checked(requests: Sequence[Request]) -> list[Inputs]:
    found = [patiently(partial(check, request), request.config.retry) for request in requests]
    if passed_over := [*dict.fromkeys(path for inputs in found for path in inputs.passed_over)]:
        examples = ", ".join(path.rpartition("/")[2] for path in passed_over[:3])
        terminal.note(f"Files in no known format, passed over: {len(passed_over)} ({examples})")
    for folder in dict.fromkeys(folder for inputs in found for folder in inputs.stores):
        terminal.note(skipped_store_note(folder))
    return found


def patiently(action: Callable[[], _Result], retry: RetryConfig) -> _Result:
    """For what comes before Prefect starts: a store or a corpus may be away then too."""
    for delay in retry.delays():
        try:
            return action()
        except Exception as error:
            if not (is_storage_error(error) and may_pass(error)):
                raise
            terminal.note(retry_notice("start", error, delay))
        time.sleep(delay)
    return action()


@contextmanager
def logged(store: Store, name: str) -> Iterator[None]:
    """From here on chatter goes to a log, and a failure is one line that points there."""
    with store.opening():
        store.initialise()
        terminal.write_to(*divert_output(store, name))
    log = store.local_path(runs.log_path(name))
    terminal.note(f"Log: {log}")
    try:
        yield
    except KeyboardInterrupt:
        terminal.note("Stopped. The same command goes on from here.")
        raise
    except InputError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("The command failed")
        require_room(log.parent)
        advice = "The same command goes on from here; see" if may_pass(error) else "See"
        raise ThenwhatError(f"{describe(error).rstrip('.')}. {advice} {log}.") from error


def _as_flow(request: Request, inputs: Inputs, run_id: str) -> runs.RunRecord:
    from prefect import flow

    from flows.pipeline import carry_out

    @flow(name="thenwhat", flow_run_name=run_id, persist_result=False)
    def command() -> runs.RunRecord:
        return carry_out(request, run_id, inputs)

    return command()
