"""The base of every config: frozen, typed, and split into what decides a result and what not."""

from collections.abc import Collection
from typing import Any

from pydantic import AfterValidator, BaseModel, ConfigDict

# Annotate a field with this when it changes how a result is computed, but not the result.
EXECUTION_ONLY = "execution only"
# And a field that released stores do not know with this, so that its default keeps their ids.
UNLESS_DEFAULT = "part of an id unless it has its default"


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def identity(self) -> dict[str, Any]:
        """Every field that is not declared execution-only, as JSON values."""
        deciding = {
            name
            for name, field in type(self).model_fields.items()
            if EXECUTION_ONLY not in field.metadata
            and (UNLESS_DEFAULT not in field.metadata or getattr(self, name) != field.default)
        }
        return self.model_dump(mode="json", include=deciding)


def one_of(table: Collection[str]) -> AfterValidator:
    """Annotate a field with this when it names an entry of a table."""

    def check(name: str) -> str:
        if name not in table:
            raise ValueError(f"it should be one of {', '.join(table)}")
        return name

    return AfterValidator(check)
