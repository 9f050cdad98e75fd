"""The data files of TemporalBART's authors: a pickled list of shuffled chains."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem, Unreadable, bad_record, joined
from thenwhat.corpus.file import File
from thenwhat.corpus.treebank import as_prose
from thenwhat.event import Event

_LOADER = [sys.executable, "-I", str(Path(__file__).with_name("unpickling.py"))]
_MOST_EVENTS = 30  # there are as many indexed tags
# An `_id` is DOCUMENT_#CHAIN_LABEL.
_DOCUMENT_ID = re.compile(r"(.+)_#\d+")


def recognises(file: File) -> bool:
    return bool(re.match(rb"\x80[\x02-\x05]", file.magic))


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream:
        limits.check_size(stream.seek(0, 2), limits.PICKLE_BYTES)
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(_LOADER, stdin=stream, text=True, **pipes) as loader:
            assert loader.stdout and loader.stderr
            try:
                for number, line in enumerate(loader.stdout, start=1):
                    yield _chain(line, f"record {number}")
                why = loader.stderr.read().strip()
                loader.wait()
            finally:
                loader.kill()
    if loader.returncode:
        why = why if why.startswith("it ") else "it crashed the loader, or the memory ran out"
        raise Unreadable(why, "refused pickle")


def _chain(line: str, place: str) -> Document | Problem:
    try:
        record = json.loads(line)
        shuffled, positions = record["varg_seq"], record["permutation"]
        if sorted(positions) != list(range(len(shuffled))):
            return bad_record(place, "has a permutation that does not fit its events")
        if not 2 <= len(shuffled) <= _MOST_EVENTS:
            return bad_record(place, f"has {len(shuffled)} events, not 2 to {_MOST_EVENTS}")
        in_order = [shuffled[positions.index(at)] for at in range(len(shuffled))]
        events = tuple(_event(event, at) for at, event in enumerate(in_order))
        # Its sentences, where it keeps them, show an evaluation story better than its events do.
        told = (_prose(one.get("sent_toks", [])) for one in in_order)
        sentences = [sentence or event.text for sentence, event in zip(told, events, strict=True)]
        named = _DOCUMENT_ID.match(str(record.get("_id")))
        name = named[1] if named else record.get("doc_id")
    except KeyError as error:
        return bad_record(place, f"has no {error.args[0]}")
    except (TypeError, ValueError, AttributeError, RecursionError):
        return bad_record(place, "is not a chain of events")
    if not all(event.predicate and event.text for event in events):
        return bad_record(place, "has an event without words")
    text, offsets = joined(list(dict.fromkeys(sentences)))
    name = None if name is None else _prose(str(name))
    return Document(text, name, sentences=offsets, chain=events, read_as="ready-made chains")


def _event(event: dict[str, Any], position: int) -> Event:
    verb = _prose(event["V_toks"])
    if "Description" in event:
        return Event(verb, _prose(event["Description"]), sentence=position)
    spans = [event["V_span"], *event["ARGS_span"]]
    pieces = sorted(zip(spans, [event["V_toks"], *event["ARGS_toks"]], strict=True))
    # Each span by itself, as our own events are: "did n't go" is "not go".
    words = ("not" if tokens == ["n't"] else _prose(tokens) for _, tokens in pieces)
    return Event(verb, " ".join(filter(None, words)), sentence=position)


def _prose(tokens: str | list[str]) -> str:
    text = tokens if isinstance(tokens, str) else " ".join(tokens)
    return as_prose(text.encode(errors="replace").decode())
