"""A client for OpenAI-compatible chat completions. The API key goes only to the endpoint."""

import os
import re
from typing import Any

import httpx

from thenwhat.errors import InputError, ThenwhatError, TransientError
from thenwhat.http_retries import RetryableResponse, has_retryable_status, retry_policy
from thenwhat.models.prompted import PromptedConfig

KEY_VARIABLE = "THENWHAT_API_KEY"
_MAX_QUOTE_LENGTH = 200
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long", re.IGNORECASE)
# By `finish_reason`.
_UNFINISHED = {
    "length": "answer cut off (raise prompted.max_tokens)",
    "content_filter": "answer withheld by the server's content filter",
}


class NoAnswerError(InputError):
    """The model did not answer this prompt, but may answer others. The message is the reason."""


def request_for(prompt: str, config: PromptedConfig) -> dict[str, Any]:
    """The request's body, which holds all that decides an answer."""
    options = {"temperature": config.temperature, "max_tokens": config.max_tokens}
    return {
        "model": config.model,
        "messages": [{"role": "user", "content": prompt}],
        **{name: value for name, value in options.items() if value is not None},
    }


def complete(prompt: str, config: PromptedConfig) -> str:
    url = f"{str(config.url).rstrip('/')}/chat/completions"
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ThenwhatError(f"{KEY_VARIABLE} has a character that no key has.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    def attempt() -> httpx.Response:
        response = httpx.post(
            url, json=request_for(prompt, config), headers=headers, timeout=config.timeout
        )
        if has_retryable_status(response):
            raise RetryableResponse(_quoted(response, key), response)
        return response

    try:
        response = retry_policy()(attempt)
    except RetryableResponse as error:
        raise TransientError(f"{url} keeps failing ({error}).") from None
    except httpx.RequestError as error:
        raise TransientError(f"{url} keeps failing ({type(error).__name__}).") from None
    return _text_of(response, key)


def _text_of(response: httpx.Response, key: str) -> str:
    status = response.status_code
    if status == 413 or (status == 400 and _TOO_LONG.search(response.text)):
        raise NoAnswerError("example too long for its model")
    if not response.is_success:
        hint = f": see {KEY_VARIABLE}" if status in (401, 403) else ""
        raise ThenwhatError(f"{response.url} refuses the request ({_quoted(response, key)}){hint}.")
    try:
        choice = response.json()["choices"][0]
        if reason := _UNFINISHED.get(choice.get("finish_reason")):
            raise NoAnswerError(reason)
        return str(choice["message"]["content"] or "")
    except NoAnswerError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ThenwhatError(
            f"{response.url} answers with no chat completion ({_quoted(response, key)})."
        ) from None


def _quoted(response: httpx.Response, key: str) -> str:
    """The start of a response, for an error, without the key: servers echo a wrong one."""
    body = " ".join((response.text.replace(key, "…") if key else response.text).split())
    return f"{response.status_code} {body[:_MAX_QUOTE_LENGTH]}".strip()
