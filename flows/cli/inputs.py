"""`--input`: a question on each line, answered on a line of its own."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import thenwhat
from flows.cli.terminal import terminal
from storage.model_lookup import default_folder, named_folder
from thenwhat import Model
from thenwhat.corpus import limits, read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError
from thenwhat.models import STUDENT, name_in
from thenwhat.protocols import Capability
from thenwhat.text import displayable


# MERGED A command's file, which may be standard input or a pipe.
@contextmanager
def as_path(file: str) -> Iterator[Path]:
    """Readers look at a file more than once, so what comes through a pipe is put in one."""
    path = Path(file).expanduser()
    if file != "-" and path.is_file():
        yield path
    elif file != "-" and (path.is_dir() or not path.exists()):
        raise InputError(f"There is no file {file}.")
    else:
        with tempfile.NamedTemporaryFile() as copy:
            with sys.stdin.buffer if file == "-" else path.open("rb") as source:
                shutil.copyfileobj(source, copy)
            copy.flush()
            yield Path(copy.name)


Line = dict[str, Any]
Answering = Callable[[Sequence[Line]], list[Line]]
_BATCH_LINES = 32
_FORM = 'Give one object on each line, such as {"events": ["boil water", "pour the tea"]}.'


def read_lines(file: str, check: Callable[[Line], None], also_needs: str | None) -> dict[int, Line]:
    """Parse and check every line, by its number. This comes before the model loads."""
    with as_path(file) as path:
        text = read_text(path)
    lines = {}
    for number, line in _values(text, file):
        events = line.get("events") if isinstance(line, dict) else None
        if not isinstance(events, list):
            raise InputError(f'Line {number} of {file} has no "events" list of strings. {_FORM}')
        if not all(map(_is_event, events)):
            raise InputError(
                f"Line {number} of {file} has an event that is neither a string nor an object with "
                '"predicate" and "text".'
            )
        if also_needs and not _is_event(line.get(also_needs)):
            raise InputError(f'Line {number} of {file} has no "{also_needs}" that is a string.')
        with _naming_line(number, file):
            check(line)
        lines[number] = line
    return lines


def _values(text: str, file: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        too_deep = f"Line {number} of {file} is nested too deeply."
        try:
            value = json.loads(line)
        except RecursionError:
            raise InputError(too_deep) from None
        except ValueError as error:
            cause = str(error).replace("line 1 ", "").partition(" (")[0]
            raise InputError(f"Line {number} of {file} is not JSON ({cause}). {_FORM}") from None
        if limits.is_too_deep(value):
            raise InputError(too_deep)
        yield number, value


def _is_event(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(value.get(key), str) for key in ("predicate", "text"))
    return isinstance(value, str)


def answered(lines: dict[int, Line], answer: Answering, file: str) -> Iterator[Line]:
    answer([])  # a bad option is no line's fault
    if len(lines) > _BATCH_LINES:
        _answer_batch(_most_demanding(lines), answer, file)
    items = list(lines.items())
    for start in range(0, len(items), _BATCH_LINES):
        yield from _answer_batch(dict(items[start : start + _BATCH_LINES]), answer, file)


def _most_demanding(lines: dict[int, Line]) -> dict[int, Line]:
    """The lines to try before any output, as only the model knows its limits and what it reads."""
    measures: list[Callable[[Line], int]] = [
        lambda line: len(line["events"]),
        lambda line: sum(len(_text(event)) for event in [*line["events"], line.get("event")]),
        lambda line: not isinstance(line.get("context"), str | None),
    ]
    chosen = (max(lines.items(), key=lambda item: measure(item[1])) for measure in measures)
    return dict(sorted(chosen, key=lambda item: item[0]))


def _text(event: object) -> str:
    text = event.get("text") if isinstance(event, dict) else event
    return text if isinstance(text, str) else ""


def _answer_batch(lines: dict[int, Line], answer: Answering, file: str) -> list[Line]:
    try:
        answers = answer(list(lines.values()))
    except InputError:
        answers = []
        for number, line in lines.items():  # one at a time, to name the line at fault
            with _naming_line(number, file):
                answers += answer([line])
    return [line | result for line, result in zip(lines.values(), answers, strict=True)]


@contextmanager
def _naming_line(number: int, file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Line {number} of {file}: {error}") from None


# MERGED The documents of the one file that a command is given.
class Named(NamedTuple):
    name: str
    is_one_of_several: bool
    document: Document


def named_documents(file: str, config: ReadingConfig) -> Iterator[Named]:
    file_name = displayable(Path(file).name)
    with as_path(file) as path:
        documents = _readable(read_documents(path, config), file)
        first = list(islice(documents, 2))
        is_several = len(first) > 1
        for number, document in enumerate(chain(first, documents), start=1):
            name = document.name or (f"{file_name}#{number}" if is_several else file_name)
            yield Named(name, is_several, document)


def _readable(read: Iterable[Document | Problem], file: str) -> Iterator[Document]:
    """Problems are only notes once the file has given a document."""
    held: list[Problem] = []
    any_read = False
    for found in read:
        held += [found] if isinstance(found, Problem) else []
        any_read = any_read or isinstance(found, Document)
        while any_read and held:
            terminal.note(f"Left out of {file}: {held.pop(0).detail}.")
        if isinstance(found, Document):
            yield found
    if held and held[0].reason != "empty file":
        raise InputError(f"{file}: {held[0].detail}.")


# MERGED The model that `--model` names, or the default for a task.
def load_model(
    model: str | None, store: str, needs: Capability, decoding: str | None = None
) -> Model:
    folder = default_folder(store, needs) if model is None else named_folder(model, store)
    if name_in(folder) != STUDENT:  # which starts fast for want of this import
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
    return thenwhat.load(folder, decoding=decoding)
