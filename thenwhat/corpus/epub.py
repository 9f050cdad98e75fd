"""EPUB: a book's chapters in the order of its spine, less headings and notes."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from html.parser import HTMLParser
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

from thenwhat.corpus.books import GAP, books_in
from thenwhat.corpus.document import Document, Problem, Unreadable
from thenwhat.corpus.file import File
from thenwhat.corpus.unpacking import open_member, open_zip

_BLOCKS = {"p", "div", "blockquote", "li", "dt", "dd", "tr", "td", "th", "pre", "section", "body"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "hgroup"}
_UNREAD = {"head", "script", "style", "nav", "aside", "figure", "svg", "math", "rt"}
# In `epub:type`, `role` or `class`.
_APPARATUS = re.compile(
    r"\b(?:noteref|(?:foot|end|rear)notes?|fnanchor|pagebreak|pagenum|toc|copyright-page"
    r"|titlepage|imprint|colophon|caption)\b"
)
_NOTE_MARK = re.compile(r"[\d\s\[\]()*†‡]+")
_WITHOUT_AN_END = {"img", "br", "hr", "meta", "link", "col", "input", "wbr"}


def recognises(file: File) -> bool:
    return file.magic.startswith(b"PK\x03\x04") and b"mimetypeapplication/epub" in file.magic


def read(file: File) -> Iterator[Document | Problem]:
    with file.seekable() as stream, open_zip(stream) as archive:
        rootfile = _xml(archive, "META-INF/container.xml").find(".//{*}rootfile")
        package_path = "" if rootfile is None else rootfile.get("full-path", "")
        package = _xml(archive, package_path)
        chapters = _spine(package, posixpath.dirname(package_path))
        if _encrypted(archive).intersection(chapters):
            raise Unreadable("it is locked by DRM")
        title = " ".join(package.findtext(".//{*}title", "").split()) or None
        yield from books_in(_lines(archive, chapters, file), title, "EPUB")


def _xml(archive: ZipFile, name: str) -> ElementTree.Element:
    try:
        with open_member(archive, archive.getinfo(name)) as member:
            return ElementTree.parse(member).getroot()
    except KeyError:
        raise Unreadable(f"it is not an EPUB, as it lacks {name or 'a package file'}") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"its {name} does not parse ({error})") from None


def _spine(package: ElementTree.Element, folder: str) -> list[str]:
    paths = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))
        for item in package.iterfind(".//{*}item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "")
    }
    linear = (one for one in package.iterfind(".//{*}itemref") if one.get("linear") != "no")
    return list(dict.fromkeys(filter(None, (paths.get(one.get("idref")) for one in linear))))


def _encrypted(archive: ZipFile) -> set[str]:
    """Many a free book lists its fonts here."""
    name = "META-INF/encryption.xml"
    listed = _xml(archive, name).iter() if name in archive.namelist() else []
    return {unquote(element.get("URI", "")) for element in listed}


def _lines(archive: ZipFile, chapters: list[str], book: File) -> Iterator[str]:
    members = {member.filename: member for member in archive.infolist()}
    for name in chapters:
        if name not in members:
            book.skipped.append(Problem("bad record", f"its chapter {name} is missing", name))
            continue
        chapter, parser = File(partial(open_member, archive, members[name]), book.config), _Prose()
        try:
            parser.feed("".join(chapter.lines()))
            parser.close()
        except (Unreadable, AssertionError) as error:
            book.skipped.append(Problem("bad record", f"its chapter {name}: {error}", name))
        book.skipped += chapter.skipped
        yield parser.text()


class _Prose(HTMLParser):
    """A paragraph for each block, and a gap for each heading or rule."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._hiding: list[str] = []  # the unread element, and those of its name within it
        self._raised = self._preformatted = False

    def text(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        return "\n".join(lines) + "\n\n"

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._hiding:
            self._hiding += [tag] * (tag == self._hiding[0])
            return
        kinds = " ".join(
            value or "" for key, value in attrs if key in ("epub:type", "role", "class")
        )
        if tag in _HEADINGS or tag == "hr":
            self._pieces.append(f"\n\n{GAP}\n\n")
        if tag not in _WITHOUT_AN_END and (tag in _UNREAD | _HEADINGS or _APPARATUS.search(kinds)):
            self._hiding = [tag]
        else:
            self._mark(tag, opens=True)

    def handle_endtag(self, tag: str) -> None:
        if not self._hiding:
            self._mark(tag, opens=False)
        elif tag == self._hiding[0]:
            self._hiding.pop()

    def _mark(self, tag: str, opens: bool) -> None:
        self._raised = opens if tag == "sup" else self._raised
        self._preformatted = opens if tag == "pre" else self._preformatted
        if tag in _BLOCKS:
            self._pieces.append("\n\n")
        elif tag == "br" and opens:
            self._pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not (self._hiding or (self._raised and _NOTE_MARK.fullmatch(data))):
            self._pieces.append(data if self._preformatted else data.replace("\n", " "))
