"""Carry out a command's request as a Prefect flow, with a quiet terminal."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import tenacity

from flows import embedded
from flows.cli.plan import skipped_store_note
from flows.cli.score_tables import show_scores
from flows.cli.terminal import LiveDisplay, command_to_go_on, terminal
from flows.logs import divert_output
from flows.planning import Request
from flows.preflight import Inputs, check
from storage import names, runs
from storage.filesystems import is_storage_error, require_free_space
from storage.store import Store
from tasks.config import RetryConfig
from tasks.runtime.cluster import require_ray
from tasks.runtime.display import current_display
from tasks.runtime.retries import is_retryable, retry_notice
from thenwhat.errors import InputError, ThenwhatError, describe


def execute(request: Request, as_json: bool) -> runs.RunRecord:
    require_ray()
    [inputs] = checked([request])
    store, run_id = request.store, runs.new_run_id()
    storage_retries(request.config.retry)(store.initialise)
    with logged(store, run_id):
        current_display.set(LiveDisplay(as_json))
        embedded.start_prefect()
        record = _as_flow(request, inputs, run_id)
    if record.version and not as_json:
        terminal.note()
        show_scores(store, names.find_version(store, record.version))
    just_paused = any(
        entry.state == "paused" and entry.stage in request.to_do for entry in record.stages
    )
    if not just_paused and (command := command_to_go_on(store, record)):
        terminal.note(f"The stages after this one are not up to date. To go on: {command}")
    return record


def checked(requests: Sequence[Request]) -> list[Inputs]:
    inputs = [storage_retries(request.config.retry)(check, request) for request in requests]
    if passed_over := [*dict.fromkeys(path for each in inputs for path in each.passed_over)]:
        examples = ", ".join(path.rpartition("/")[2] for path in passed_over[:3])
        terminal.note(f"Files in no known format, passed over: {len(passed_over)} ({examples})")
    for folder in dict.fromkeys(folder for each in inputs for folder in each.stores):
        terminal.note(skipped_store_note(folder))
    return inputs


def storage_retries(config: RetryConfig) -> tenacity.Retrying:
    """The retry policy for a store or a corpus that is unreachable before Prefect has started."""
    delays = config.delays()

    def announce(state: tenacity.RetryCallState) -> None:
        if state.outcome and (error := state.outcome.exception()):
            terminal.note(retry_notice("start", error, state.upcoming_sleep))

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: is_storage_error(e) and is_retryable(e)),
        stop=tenacity.stop_after_attempt(len(delays) + 1),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, delays or [0])),
        before_sleep=announce,
        reraise=True,
    )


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
        terminal.note("Stopped. The same command resumes from here.")
        raise
    except InputError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("The command failed")
        require_free_space(log.parent)
        advice = "The same command resumes from here; see" if is_retryable(error) else "See"
        raise ThenwhatError(f"{describe(error).rstrip('.')}. {advice} {log}.") from error


def _as_flow(request: Request, inputs: Inputs, run_id: str) -> runs.RunRecord:
    from prefect import flow

    from flows.pipeline import carry_out

    @flow(name="thenwhat", flow_run_name=run_id, persist_result=False)
    def command() -> runs.RunRecord:
        return carry_out(request, run_id, inputs)

    return command()
