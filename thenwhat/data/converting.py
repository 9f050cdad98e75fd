"""Make a file from posted sources, which are kept until it is written so that a fetch can go on."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

import httpx

from thenwhat.data import everyday, propbank
from thenwhat.data.catalogue import Converted
from thenwhat.data.download import address, download
from thenwhat.errors import ThenwhatError

_CONVERTERS = {"everyday": everyday.convert, "propbank": propbank.convert}


def convert(
    client: httpx.Client, name: str, file: Converted, sources: Path, show: Callable[[int], None]
) -> bytes:
    """`name` is the set's, and `sources` a folder for the downloads."""
    sources.mkdir(parents=True, exist_ok=True)
    made = bytearray()
    used: dict[str, Path] = {}

    def read(source: str) -> str:
        # The hash covers the commit, so what another release left is not taken for this.
        used[source] = kept = sources / hashlib.sha256(source.encode()).hexdigest()
        if not kept.exists():
            draft = kept.with_suffix(".partial")
            download(client, source, None, draft, lambda size: show(len(made) + size))
            draft.rename(kept)
        return kept.read_text("utf-8-sig")

    for part in file.parts:
        used.clear()
        try:
            text = _CONVERTERS[name](file.path, part, read)
        except (ValueError, IndexError, ParseError):
            text = ""
        if not text:  # every listed part has some, so this is something else, like a sign-in page
            for kept in used.values():
                kept.unlink()
            names = " and ".join(map(partial(address, client), used))
            raise ThenwhatError(f"{names} could not be converted: fetch again to download anew.")
        made += text.encode()
    return bytes(made)
