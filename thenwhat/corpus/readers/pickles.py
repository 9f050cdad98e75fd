"""The data files of TemporalBART's authors: a pickled list of shuffled chains."""

import json
import re
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record
from thenwhat.corpus.file import File
from thenwhat.corpus.ready_chains import ReadyChain
from thenwhat.errors import InputError
from thenwhat.text import detokenize, encodable
from thenwhat.types import Event

_LOADER = [sys.executable, "-I", str(Path(__file__).with_name("unpickling.py"))]
# An `_id` is DOCUMENT_#CHAIN_LABEL.
_DOCUMENT_ID = re.compile(r"(.+)_#\d+")


def recognises(file: File) -> bool:
    return bool(re.match(rb"\x80[\x02-\x05]", file.first_bytes))


def read(file: File) -> Iterator[Document | Problem]:
    with closing(load_records(file)) as loaded:
        for number, record in enumerate(loaded, start=1):
            try:
                yield parse_chain(record).document()
            except InputError as error:
                yield bad_record(f"record {number}", str(error))


def load_records(file: File) -> Generator[Any, None, None]:
    """Unpickle a list in a child process, as plain data. A record nested too deeply is None."""
    with file.seekable() as stream:
        limits.check_size(stream.seek(0, 2), limits.PICKLE_BYTES)
        with subprocess.Popen(
            _LOADER, stdin=stream, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as loader:
            assert loader.stdout and loader.stderr
            try:
                yield from map(_parse_line, loader.stdout)
                cause = loader.stderr.read().strip()
                loader.wait()
            finally:
                loader.kill()
    if loader.returncode:
        cause = cause if cause.startswith("it ") else "it crashed the loader, or the memory ran out"
        raise UnreadableError(cause, "refused pickle")


def parse_chain(record: Any) -> ReadyChain:
    with _as_input_error():
        shuffled, positions = record["varg_seq"], record["permutation"]
        if sorted(positions) != list(range(len(shuffled))):
            raise InputError("has a permutation that does not fit its events")
        in_order = [shuffled[i] for i in sorted(range(len(shuffled)), key=positions.__getitem__)]
        events = [parse_event(event) for event in in_order]
        # Its sentences, where it keeps them, show an evaluation story better than its events do.
        source_sentences = (_prose(event.get("sent_toks", [])) for event in in_order)
        sentences = [
            sentence or event.text for sentence, event in zip(source_sentences, events, strict=True)
        ]
        match = _DOCUMENT_ID.match(str(record.get("_id")))
        name = match[1] if match else record.get("doc_id")
    name = None if name is None else _prose(str(name))
    return ReadyChain(events, name, sentences, [int(position) for position in positions])


def parse_event(value: Any) -> Event:
    with _as_input_error():
        event = _event(value)
    if not (event.predicate and event.text):
        raise InputError("has an event without words")
    return event


def _parse_line(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"has no {error.args[0]}") from None
    except (TypeError, ValueError, AttributeError, RecursionError):
        raise InputError("is not a chain of events") from None


def _event(event: dict[str, Any]) -> Event:
    verb = _prose(event["V_toks"])
    if "Description" in event:
        return Event(verb, _prose(event["Description"]))
    spans = [event["V_span"], *event["ARGS_span"]]
    pieces = sorted(zip(spans, [event["V_toks"], *event["ARGS_toks"]], strict=True))
    # Each span by itself, as our own events are: "did n't go" is "not go".
    words = ("not" if tokens == ["n't"] else _prose(tokens) for _, tokens in pieces)
    return Event(verb, " ".join(filter(None, words)))


def _prose(tokens: str | list[str]) -> str:
    text = tokens if isinstance(tokens, str) else " ".join(tokens)
    return detokenize(encodable(text))
