"""Download one file over HTTP, resuming from whatever an earlier attempt left."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import httpx
from tenacity import RetryCallState

from thenwhat.errors import InputError, ThenwhatError, TransientError
from thenwhat.http_retries import (
    RETRYABLE_ERRORS,
    RetryableResponse,
    has_retryable_status,
    retry_policy,
)
from thenwhat.urls import is_http_url

GITHUB = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30.0


def connect(mirror: str | None) -> httpx.Client:
    """A client for GitHub or a mirror. Its `base_url` has no credentials or query."""
    try:
        url = httpx.URL(mirror or GITHUB)
    except httpx.InvalidURL:
        url = None
    if url is None or not is_http_url(mirror or GITHUB):
        raise InputError("The mirror is not an http:// or https:// URL.")
    return httpx.Client(
        base_url=url.copy_with(userinfo=b"", query=None, fragment=None),
        auth=(url.username, url.password) if url.userinfo else None,
        params=url.params,
        # A range of a compressed response would count other bytes than those that were kept.
        headers={"Accept-Encoding": "identity"},
        timeout=_TIMEOUT_SECONDS,
        follow_redirects=True,
    )


def url_of(client: httpx.Client, source: str) -> str:
    """A file's URL, for messages."""
    return f"{str(client.base_url).rstrip('/')}/{quote(source)}"


def download(
    client: httpx.Client,
    source: str,
    size: int | None,
    target: Path,
    on_progress: Callable[[int], None],
) -> None:
    """Complete `target`, retrying for as long as it grows. The caller verifies the content."""
    target.touch()
    furthest = target.stat().st_size

    def reset_on_progress(state: RetryCallState) -> None:
        nonlocal furthest
        if target.stat().st_size > furthest:
            furthest, state.attempt_number = target.stat().st_size, 1

    try:
        retry_policy().copy(after=reset_on_progress)(
            _download_remainder, client, source, size, target, on_progress
        )
    except RETRYABLE_ERRORS as error:
        raise TransientError(
            f"Could not get {url_of(client, source)} ({str(error).rstrip('.')}): "
            "the same command resumes from here."
        ) from error


def _download_remainder(
    client: httpx.Client,
    source: str,
    size: int | None,
    target: Path,
    on_progress: Callable[[int], None],
) -> None:
    offset = target.stat().st_size
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    with client.stream("GET", quote(source), headers=headers) as response:
        status = f"{response.status_code} {response.reason_phrase}"
        if offset and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # there is no more
        if has_retryable_status(response):
            raise RetryableResponse(status, response)
        if not response.is_success:
            raise ThenwhatError(f"Could not get {url_of(client, source)} ({status}).")
        # A server may ignore the range, and send it all.
        is_partial = response.status_code == httpx.codes.PARTIAL_CONTENT
        with target.open("ab" if is_partial else "wb") as file:
            for block in response.iter_bytes():
                file.write(block)
                on_progress(file.tell())
                if size is not None and file.tell() > size:
                    return  # another file, which may never end
        if size and target.stat().st_size < size and "Content-Length" not in response.headers:
            raise RetryableResponse("it ended early", response)
