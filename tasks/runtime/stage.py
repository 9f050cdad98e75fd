"""The decorator that makes a function a stage: a Prefect task that retries transient errors."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from prefect import task
from prefect.cache_policies import NO_CACHE

from storage.records import Manifest
from tasks.config import RetryConfig
from tasks.runtime.display import current_display
from tasks.runtime.retries import is_retryable, retry_notice
from tasks.runtime.run import Run
from thenwhat.errors import Paused

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Stage = Callable[Concatenate[Run, _Parameters], Manifest]


def stage(function: _Stage[_Parameters]) -> _Stage[_Parameters]:
    """Make a stage. One that runs for each model takes the model's name as the keyword `system`."""

    @wraps(function)
    def until_paused(*args: Any, **kwargs: Any) -> Manifest | str:
        """Return a pause's message, since Prefect would show any exception as a failure."""
        try:
            return function(*args, **kwargs)
        except Paused as pause:
            return str(pause)

    @wraps(function)
    def call(run: Run, /, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Manifest:
        if run.is_dry:
            return function(run, *args, **kwargs)
        with run.attempting(function.__name__, cast(str | None, kwargs.get("system"))) as entry:
            result = retrying(until_paused, entry.label, run.retry)(run, *args, **kwargs)
            if isinstance(result, str):
                raise Paused(result)
            return result

    return call


def retrying(
    function: Callable[_Parameters, _Result], label: str, config: RetryConfig
) -> Callable[_Parameters, _Result]:
    """Wrap in a Prefect task with retries, and no cache: losing its database must lose no work."""
    delays, display = config.delays(), current_display.get()
    remaining_delays = iter(delays)

    def should_retry(_task: Any, _task_run: Any, state: Any) -> bool:
        if not is_retryable(state.data) or (delay := next(remaining_delays, None)) is None:
            return False
        display.note(retry_notice(label, state.data, delay))
        return True

    as_task = task(
        name=function.__name__,
        task_run_name=lambda: label,  # Prefect would take a string for a format template
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(delays),
        retry_delay_seconds=delays or None,
        retry_condition_fn=should_retry,
    )(function)
    return cast(Callable[_Parameters, _Result], as_task)
