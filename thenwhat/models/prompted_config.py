"""Where the prompted language model is, and how it is asked."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from thenwhat.config import EXECUTION_ONLY, Config
from thenwhat.errors import InputError


class PromptedConfig(Config):
    url: str | None = None
    model: str | None = None
    # Some models refuse these two, so None leaves each out.
    temperature: NonNegativeFloat | None = 0.0
    max_tokens: PositiveInt | None = 300
    timeout: Annotated[PositiveFloat, EXECUTION_ONLY] = 120.0

    def check(self) -> None:
        """No message repeats the URL, which may hold a secret."""
        if not (self.url or self.model):
            return
        if not (self.url and self.model):
            raise InputError("Set both prompted.url and prompted.model, or neither.")
        try:
            url = urlsplit(self.url)
            is_http = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_http = False
        if not is_http:
            raise InputError("prompted.url is not an http:// or https:// URL.")
        if "@" in url.netloc or url.query or url.fragment:
            raise InputError(
                "prompted.url is recorded with the run, so it cannot hold a password or a query: "
                "put the key in THENWHAT_API_KEY."
            )
