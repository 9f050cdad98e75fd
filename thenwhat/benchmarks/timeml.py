"""TimeML files: an article, with its events marked."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from thenwhat.corpus.decoding import read_text
from thenwhat.errors import InputError
from thenwhat.text import Offsets

_TYPEWRITER_QUOTES = re.compile("``|''")


class Article(NamedTuple):
    text: str
    instances: dict[str, Offsets]  # the word of each event instance, by its `eiid`


def read_timeml(path: Path) -> Article:
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not XML ({error}).") from None
    if (body := root.find("TEXT")) is None:
        raise InputError(f"{path} is not TimeML: it has no TEXT.")
    text, words = "", {}
    for piece, event in _pieces(body):
        start, text = len(text), text + _TYPEWRITER_QUOTES.sub('"', piece)
        if event:
            words[event] = (start, len(text))
    instances = ((one.get("eiid", ""), one.get("eventID")) for one in root.iter("MAKEINSTANCE"))
    return Article(text, {name: words[event] for name, event in instances if event in words})


def _pieces(element: ElementTree.Element) -> Iterator[tuple[str, str | None]]:
    """Each run of text, with its `eid` if it is an event."""
    if element.tag == "EVENT":
        yield "".join(element.itertext()), element.get("eid")
        return
    yield element.text or "", None
    for child in element:
        yield from _pieces(child)
        yield child.tail or "", None
