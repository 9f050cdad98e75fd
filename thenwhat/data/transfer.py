"""One file over HTTP, going on from whatever an earlier try left."""

from collections.abc import Callable
from pathlib import Path
from time import sleep
from urllib.parse import quote

import httpx

from thenwhat.errors import InputError, PassingFault, ThenwhatError

GITHUB = "https://raw.githubusercontent.com"
_SILENCE_SECONDS = 30.0
_PAUSES = (1, 4, 15)  # between tries that got no further
_LONGEST_PAUSE = 60


class _Again(Exception):
    def __init__(self, why: str, pause: int = 0) -> None:
        super().__init__(why)
        self.pause = min(pause, _LONGEST_PAUSE)


def connect(mirror: str | None) -> httpx.Client:
    try:
        base = httpx.URL(mirror or GITHUB)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise InputError(f"The mirror {mirror} is not an http:// or https:// URL.")
    # A range of a compressed answer would count other bytes than those that were kept.
    headers = {"Accept-Encoding": "identity"}
    return httpx.Client(
        base_url=base, headers=headers, timeout=_SILENCE_SECONDS, follow_redirects=True
    )


def address(client: httpx.Client, source: str) -> str:
    """For messages, so without a mirror's password."""
    return f"{client.base_url.copy_with(userinfo=b'')}".rstrip("/") + f"/{quote(source)}"


def download(
    client: httpx.Client, source: str, size: int | None, to: Path, show: Callable[[int], None]
) -> None:
    """Whether the bytes are the right ones is for the caller to check."""
    to.touch()
    furthest, pauses = to.stat().st_size, iter(_PAUSES)
    while True:
        try:
            return _get_the_rest(client, source, size, to, show)
        except (httpx.RequestError, _Again) as error:
            if to.stat().st_size > furthest:
                furthest, pauses = to.stat().st_size, iter(_PAUSES)
            if (pause := next(pauses, None)) is None:
                raise PassingFault(
                    f"Could not get {address(client, source)} ({str(error).rstrip('.')}): "
                    "the same command goes on from here."
                ) from error
            sleep(max(pause, error.pause) if isinstance(error, _Again) else pause)


def _get_the_rest(
    client: httpx.Client, source: str, size: int | None, to: Path, show: Callable[[int], None]
) -> None:
    have = to.stat().st_size
    headers = {"Range": f"bytes={have}-"} if have else {}
    with client.stream("GET", quote(source), headers=headers) as answer:
        status = f"{answer.status_code} {answer.reason_phrase}"
        if have and answer.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # there is no more
        if answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS:
            asked = answer.headers.get("Retry-After", "")
            raise _Again(status, int(asked) if asked.isdecimal() else 0)
        if not answer.is_success:
            raise ThenwhatError(f"Could not get {address(client, source)} ({status}).")
        # A server may ignore the range, and send it all.
        is_the_rest = answer.status_code == httpx.codes.PARTIAL_CONTENT
        with to.open("ab" if is_the_rest else "wb") as kept:
            for block in answer.iter_bytes():
                kept.write(block)
                show(kept.tell())
                if size is not None and kept.tell() > size:
                    return  # another file, which may never end
        if size and to.stat().st_size < size and "Content-Length" not in answer.headers:
            raise _Again("it ended early")
