"""The base class of every config, and the markers that say which fields enter artifact ids."""

from collections.abc import Collection
from typing import Any

from pydantic import AfterValidator, BaseModel, ConfigDict

# Annotate a field with this when it changes how a result is computed, but not the result.
EXECUTION_ONLY = "execution only"
# Annotate a newly added field with this, so that at its default existing artifacts keep their ids.
UNLESS_DEFAULT = "part of an id unless it has its default"


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def identity(self) -> dict[str, Any]:
        """The fields that enter an artifact's id, as JSON values."""
        included = {
            name
            for name, field in type(self).model_fields.items()
            if EXECUTION_ONLY not in field.metadata
            and (UNLESS_DEFAULT not in field.metadata or getattr(self, name) != field.default)
        }
        return self.model_dump(mode="json", include=included)


def one_of(names: Collection[str]) -> AfterValidator:
    """Validate a field against a registry, including entries that are registered later."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"it should be one of {', '.join(names)}")
        return name

    return AfterValidator(check)
