"""Build a file from downloaded sources, which are cached so that a fetch can resume."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import ParseError

import httpx

from thenwhat.data import everyday, propbank
from thenwhat.data.catalogue import ConvertedFile
from thenwhat.data.download import download, url_of
from thenwhat.errors import ThenwhatError

_CONVERTERS = {"everyday": everyday.convert, "propbank": propbank.convert}


def convert(
    client: httpx.Client,
    name: str,
    file: ConvertedFile,
    sources: Path,
    on_progress: Callable[[int], None],
) -> bytes:
    """Return the content of a file of the dataset `name`. `sources` is the download cache."""
    sources.mkdir(parents=True, exist_ok=True)
    content = bytearray()
    used: dict[str, Path] = {}

    def read(source: str) -> str:
        # The hash covers the commit, so what another release left is not taken for this.
        used[source] = cached = sources / hashlib.sha256(source.encode()).hexdigest()
        if not cached.exists():
            temporary = cached.with_suffix(".partial")
            download(client, source, None, temporary, lambda size: on_progress(len(content) + size))
            temporary.rename(cached)
        return cached.read_text("utf-8-sig")

    for part in file.parts:
        used.clear()
        try:
            text = _CONVERTERS[name](file.path, part, read)
        except (ValueError, IndexError, ParseError):
            text = ""
        if not text:  # every listed part has some, so this is something else, like a sign-in page
            for cached in used.values():
                cached.unlink()
            names = " and ".join(url_of(client, source) for source in used)
            raise ThenwhatError(f"{names} could not be converted: fetch again to download anew.")
        content += text.encode()
    return bytes(content)
