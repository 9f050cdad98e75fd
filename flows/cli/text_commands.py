"""Commands that use a model on the text at hand, with no cluster."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import thenwhat
from flows.cli import options
from flows.cli.terminal import terminal
from flows.config import resolve
from storage import names
from storage.store import Store
from tasks.config import ExtractConfig
from thenwhat.corpus import read_documents
from thenwhat.corpus.decoding import read_text
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.layout import sentences_of
from thenwhat.errors import InputError
from thenwhat.models import DECODINGS
from thenwhat.models.protocols import Orderer
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events


def events(
    file: Annotated[str, Argument(help="A corpus file, or - for standard input.")],
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Show the events of one file, dialogue included."""
    config = resolve({}, None, settings or [])
    with _as_path(file) as path:
        documents = _readable(read_documents(path, config.ingest), file)
        first = list(islice(documents, 2))
        is_several = len(first) > 1
        rows = (
            {
                "doc_id": document.name or Path(file).name + f"#{number}" * is_several,
                **asdict(event),
            }
            for number, document in enumerate(chain(first, documents), start=1)
            for event in _events_of(document, config.extract)
        )
        if as_json:
            terminal.json(rows)
        else:
            columns = ["doc_id"] * is_several + ["sentence", "predicate", "text"]
            terminal.table(columns, ([row[column] for column in columns] for row in rows))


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


def _events_of(document: Document, config: ExtractConfig) -> Sequence[thenwhat.Event]:
    if document.chain:
        return document.chain
    sentences = sentences_of(document)
    if not sentences:
        return []
    labeller = load_labeller(config.labeller, config.archive)
    return extract_events(labeller, [(document.text, sentences)])[0]


def order(
    given: Annotated[
        list[str] | None, Argument(metavar="[EVENT]...", help="Events in any order.")
    ] = None,
    model: Annotated[
        str,
        Option(envvar="THENWHAT_MODEL", metavar="NAME|DIR", help="A folder, a name or a version."),
    ] = names.LATEST,
    batch: Annotated[
        str | None,
        Option("--input", metavar="FILE", help='Lines of {"events": [...]}; - is standard input.'),
    ] = None,
    decoding: Annotated[str, Option(metavar="NAME", help=", ".join(DECODINGS) + ".")] = "pairs",
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Put events in the order in which they happen."""
    if bool(given) == bool(batch):
        raise InputError("Give either the events to order, or --input FILE.")
    if batch:
        requests = _read_requests(batch)
        terminal.json(_answers(_load(model, store, decoding), requests, batch))
    elif given:
        ordering = _load(model, store, decoding).order(given).order
        if as_json:
            terminal.json([{"order": ordering, "events": given}])
        else:
            for place, index in enumerate(ordering, start=1):
                terminal.print(f"{place}. {given[index]}")


def _load(model: str, store: str, decoding: str) -> Orderer:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if "/" in model:
            raise InputError(f"There is no model folder {model}.")
        folder = names.find_model(Store.existing(store), model)
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    return thenwhat.load(folder, decoding=decoding)


def _read_requests(file: str) -> dict[int, dict[str, Any]]:
    """Every line is checked before the model loads, so a bad one costs no time."""
    with _as_path(file) as path:
        lines = read_text(path).split("\n")
    requests = {}
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            request = json.loads(line)
        except ValueError:
            raise InputError(f"Line {number} of {file} is not JSON.") from None
        listed = request.get("events") if isinstance(request, dict) else None
        if not isinstance(listed, list) or not all(isinstance(one, str) for one in listed):
            raise InputError(f'Line {number} of {file} has no "events" list of strings.')
        requests[number] = request
    return requests


def _answers(
    model: Orderer, requests: dict[int, dict[str, Any]], file: str
) -> Iterator[dict[str, Any]]:
    for number, request in requests.items():
        try:
            yield {**request, "order": model.order(request["events"]).order}
        except InputError as error:
            raise InputError(f"Line {number} of {file}: {error}") from None


@contextmanager
def _as_path(file: str) -> Iterator[Path]:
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
