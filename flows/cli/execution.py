"""Run a command's request as a Prefect flow, and tell the user how to resume it."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import tenacity

from flows import embedded
from flows.cli.progress import live_display
from flows.cli.score_tables import show_scores
from flows.cli.terminal import terminal
from flows.logs import divert_output
from flows.planning import Request
from flows.preflight import Inputs, check
from storage import names, runs
from storage.filesystems import is_storage_error, require_free_space
from storage.store import DEFAULT_STORE, Store
from tasks.config import RetryConfig
from tasks.runtime.cluster import require_ray
from tasks.runtime.retries import is_retryable, retry_notice
from thenwhat.errors import InputError, ThenwhatError, describe

_SKIPPED_FILES_SHOWN = 5


def execute(request: Request, as_json: bool) -> runs.RunRecord:
    require_ray()
    store, run_id = request.store, runs.new_run_id()
    with live_display("check the inputs"):
        [inputs] = check_requests([request])
        storage_retries(request.config.retry)(store.initialise)
    with logged(store, run_id), live_display("pipeline", as_json) as display:
        with display.progress("start Prefect", 0):
            embedded.start_prefect()
        record = _as_flow(request, inputs, run_id)
    if record.version and not as_json:
        terminal.note()
        show_scores(store, names.find_version(store, record.version))
    just_paused = any(
        entry.state == "paused" and entry.stage in request.to_do for entry in record.stages
    )
    if not just_paused and (command := resume_command(store, record)):
        terminal.note(f"The stages after this one are not up to date. To resume: {command}")
    return record


def check_requests(requests: Sequence[Request]) -> list[Inputs]:
    """Run the preflight checks, and say which files and stores the corpus listing skipped."""
    checked = [storage_retries(request.config.retry)(check, request) for request in requests]
    _note_skipped("files in no known format", [inputs.passed_over for inputs in checked])
    _note_skipped("side files, read only if named", [inputs.side_files for inputs in checked])
    for folder in dict.fromkeys(folder for inputs in checked for folder in inputs.stores):
        terminal.note(f"Skipped the store {folder}. To read files of your own in it, name them.")
    return checked


def _note_skipped(kind: str, listings: list[list[str]]) -> None:
    if skipped := list(dict.fromkeys(path for paths in listings for path in paths)):
        examples = ", ".join(path.rpartition("/")[2] for path in skipped[:_SKIPPED_FILES_SHOWN])
        terminal.note(f"Skipped {kind}: {len(skipped):,} ({examples})")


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
    """Send libraries' output to a log, and turn a failure into one line that points there."""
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


def store_option(store: Store) -> str:
    """The `--store` that a suggested command needs, with a leading space, or else nothing."""
    return "" if store.root == Store(DEFAULT_STORE).root else f" --store {shlex.quote(store.root)}"


def rerun_command(store: Store, stage: str, run_id: str) -> str:
    run_option = "" if run_id == runs.find_run(store).id else f" --run {run_id}"
    return f"thenwhat rerun {stage}{run_option}{store_option(store)}"


def resume_command(store: Store, run: runs.RunRecord) -> str | None:
    """The command that finishes a run, or None if it is finished or still running."""
    unfinished = run.first_unfinished() or (run.stages[-1] if run.error else None)
    if unfinished is None or run.is_live():
        return None
    return f"{rerun_command(store, unfinished.stage, run.id)} --onward"


def _as_flow(request: Request, inputs: Inputs, run_id: str) -> runs.RunRecord:
    from prefect import flow

    from flows.pipeline import run_pipeline

    @flow(name="thenwhat", flow_run_name=run_id, persist_result=False)
    def command() -> runs.RunRecord:
        return run_pipeline(request, run_id, inputs)

    return command()
