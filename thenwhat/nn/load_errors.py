"""Tell a model whose files are damaged from one that fails to load for another reason."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import safe_open
from tokenizers import Tokenizer

from thenwhat.errors import InputError, ThenwhatError, describe, is_out_of_memory


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged or incomplete ({cause.rstrip(':.')}).")


@contextmanager
def parsing_files(folder: Path) -> Iterator[None]:
    """Wrap code that only parses a model's files, and uses neither a GPU nor the network."""
    try:
        yield
    except Exception as error:  # the tokenizers library raises nothing narrower
        if isinstance(error, ThenwhatError) or is_out_of_memory(error):
            raise
        if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
            raise _not_loaded(folder, error) from error
        raise damaged(folder, describe(error)) from error


@contextmanager
def loading_model(folder: Path, *needed: str) -> Iterator[None]:
    """Wrap the loading of a model from the files `needed`. They are examined only if it fails."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ThenwhatError) or is_out_of_memory(error):
            raise
        check_files(folder, *needed)
        raise _not_loaded(folder, error) from error


def check_files(folder: Path, *names: str) -> None:
    """Raise unless each of these files is there and parses."""
    for name in names:
        with parsing_files(folder):
            _parse(folder / name)


def _not_loaded(folder: Path, error: Exception) -> ThenwhatError:
    cause = describe(error).rstrip(":.")
    return ThenwhatError(f"The model in {folder} could not be loaded ({cause}).")


def _parse(path: Path) -> None:
    if path.suffix == ".safetensors":
        safe_open(path, framework="np")
    elif path.name == "tokenizer.json":
        Tokenizer.from_str(path.read_text("utf-8"))
    else:
        dict(json.loads(path.read_bytes()))
