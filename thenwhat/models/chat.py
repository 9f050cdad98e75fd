"""A language model behind an OpenAI-compatible endpoint. The key goes nowhere but there."""

import os
import re
from time import sleep
from typing import Any

import httpx

from thenwhat.errors import InputError, PassingFault, ThenwhatError
from thenwhat.models.prompted_config import PromptedConfig

KEY_VARIABLE = "THENWHAT_API_KEY"
_PAUSES = (1, 4, 15)
_LONGEST_PAUSE = 60
_LONGEST_QUOTE = 200
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long", re.IGNORECASE)


def request_for(prompt: str, config: PromptedConfig) -> dict[str, Any]:
    """All that decides an answer."""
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
    for pause in (*_PAUSES, None):
        asked = ""
        try:
            answer = httpx.post(
                url, json=request_for(prompt, config), headers=headers, timeout=config.timeout
            )
        except httpx.RequestError as error:
            cause = type(error).__name__
        else:
            if not (answer.is_server_error or answer.status_code in (408, 429)):
                return _text_of(answer, key)
            cause, asked = _quoted(answer, key), answer.headers.get("Retry-After", "")
        if pause is not None:
            sleep(min(max(pause, int(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE))
    raise PassingFault(f"{url} keeps failing ({cause}).")


def _text_of(answer: httpx.Response, key: str) -> str:
    if answer.is_success:
        try:
            return str(answer.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise ThenwhatError(
                f"{answer.url} answers with no chat completion ({_quoted(answer, key)})."
            ) from None
    # Only this is the example's fault, and so counts against it and ends nothing.
    if answer.status_code == 413 or (answer.status_code == 400 and _TOO_LONG.search(answer.text)):
        raise InputError("The prompt is too long for this model.")
    hint = f": see {KEY_VARIABLE}" * (answer.status_code in (401, 403))
    raise ThenwhatError(f"{answer.url} refuses the request ({_quoted(answer, key)}){hint}.")


def _quoted(answer: httpx.Response, key: str) -> str:
    """Servers repeat a wrong key in their answer."""
    said = " ".join((answer.text.replace(key, "…") if key else answer.text).split())
    return f"{answer.status_code} {said[:_LONGEST_QUOTE]}".strip()
