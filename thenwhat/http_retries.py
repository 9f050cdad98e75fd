"""The retry policy of our own HTTP requests: to a data mirror, and to a prompted model."""

from time import sleep

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

_BACKOFF_SECONDS = (1, 4, 15)
_MAX_WAIT_SECONDS = 60


class RetryableResponse(Exception):
    """A response that is worth asking for again, with the wait that its server asked for."""

    def __init__(self, reason: str, response: httpx.Response) -> None:
        super().__init__(reason)
        retry_after = response.headers.get("Retry-After", "")
        self.retry_after = int(retry_after) if retry_after.isdecimal() else 0


RETRYABLE_ERRORS = (httpx.RequestError, RetryableResponse)


def has_retryable_status(response: httpx.Response) -> bool:
    return response.is_server_error or response.status_code in (408, 429)


def retry_policy() -> Retrying:
    """Back off, or wait as long as the server asks, and in the end raise the last error."""
    return Retrying(
        retry=retry_if_exception_type(RETRYABLE_ERRORS),
        stop=stop_after_attempt(len(_BACKOFF_SECONDS) + 1),
        wait=_wait,
        sleep=sleep,
        reraise=True,
    )


def _wait(state: RetryCallState) -> float:
    backoff = _BACKOFF_SECONDS[: state.attempt_number][-1]
    error = state.outcome.exception() if state.outcome else None
    retry_after = error.retry_after if isinstance(error, RetryableResponse) else 0
    return min(max(backoff, retry_after), _MAX_WAIT_SECONDS)
