"""The pipeline's SQL, one query a file."""

from functools import cache
from importlib import resources


@cache
def read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text(encoding="utf-8")
