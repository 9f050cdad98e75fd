"""The MEtR paper's prompted language model, behind an OpenAI-compatible endpoint."""

from typing import Annotated, Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from thenwhat.config import EXECUTION_ONLY, Config
from thenwhat.errors import InputError
from thenwhat.models.spec import ModelSpec
from thenwhat.protocols import Capability
from thenwhat.urls import is_http_url, redact

_VERSION = 3  # raise it when the prompt changes, or the same responses are scored otherwise


class PromptedConfig(Config):
    """The `prompted` section: where the model is, and how it is queried."""

    url: str | None = None
    model: str | None = None
    # Some models refuse these two, so None leaves each out.
    temperature: NonNegativeFloat | None = 0.0
    max_tokens: PositiveInt | None = 300
    timeout: Annotated[PositiveFloat, EXECUTION_ONLY] = 120.0

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"version": _VERSION}

    def check(self) -> None:
        """Refuse an unusable endpoint, without quoting its URL, which may hold a secret."""
        if not (self.url or self.model):
            return
        if not (self.url and self.model):
            raise InputError("Set both prompted.url and prompted.model, or neither.")
        if not is_http_url(self.url):
            raise InputError("prompted.url is not an http:// or https:// URL.")
        if redact(self.url) != self.url:
            raise InputError(
                "prompted.url is recorded with the run, so it cannot hold a password or a query: "
                "put the key in THENWHAT_API_KEY."
            )


PROMPTED = ModelSpec(name="prompted", capabilities=Capability.ORDER_IN_CONTEXT)
SPECS = (PROMPTED,)
