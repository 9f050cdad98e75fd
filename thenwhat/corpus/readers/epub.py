"""EPUB: the prose of a book's chapters in spine order, without headings, notes or page numbers."""

import html
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile, ZipInfo

from thenwhat.corpus.compression import ZIP_MAGIC, member_name, open_member
from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import markup
from thenwhat.corpus.readers.text import read_books

_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_BODY = re.compile(r"<body[\s>]", re.IGNORECASE)


def recognises(file: File) -> bool:
    start = file.first_bytes[:64]
    return start.startswith(ZIP_MAGIC) and b"mimetypeapplication/epub" in start


def read(file: File) -> Iterator[Document | Problem]:
    with file.as_zip() as archive:
        container = _Container(archive)
        rootfile = container.xml("META-INF/container.xml").find(".//{*}rootfile")
        package_path = container.resolve("" if rootfile is None else rootfile.get("full-path", ""))
        package = container.xml(package_path)
        folder = posixpath.dirname(package_path)
        chapters = list(dict.fromkeys(container.resolve(href, folder) for href in _spine(package)))
        if container.encrypted().intersection(chapters):
            raise UnreadableError("it is locked by DRM")
        title = " ".join(package.findtext(".//{*}title", "").split()) or None
        yield from read_books(_chapter_texts(container, chapters, file), title, "EPUB")


class _Container:
    """An EPUB's zip, whose members the book refers to by URL."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.members: dict[str, ZipInfo] = {
            _normalized(member_name(member)): member for member in archive.infolist()
        }

    def resolve(self, url: str, folder: str = "") -> str:
        """The path that a URL means. Some tools leave a name's `%` or `#` unescaped."""
        candidates = (unquote(url.partition("#")[0]), unquote(url), url)
        paths = [_normalized(posixpath.join(folder, candidate)) for candidate in candidates]
        return next((path for path in paths if path in self.members), paths[0])

    def xml(self, path: str) -> ElementTree.Element:
        if path not in self.members:
            raise UnreadableError(f"it is not an EPUB, as it lacks {path or 'a package file'}")
        try:
            with open_member(self.archive, self.members[path]) as member:
                return ElementTree.parse(member).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise UnreadableError(f"its {path} does not parse ({error})") from None

    def encrypted(self) -> set[str]:
        """The paths of encrypted members. Many books without DRM list their fonts here."""
        path = "META-INF/encryption.xml"
        elements = self.xml(path).iter() if path in self.members else []
        return {self.resolve(element.get("URI", "")) for element in elements}


def _normalized(path: str) -> str:
    """One form for a path, as Windows tools write backslashes and macOS decomposes accents."""
    absolute = posixpath.normpath("/" + path.replace("\\", "/"))
    return unicodedata.normalize("NFC", absolute).lstrip("/")


def _spine(package: ElementTree.Element) -> Iterator[str]:
    """The URLs of the chapters, in reading order."""
    urls = {
        item.get("id"): item.get("href", "")
        for item in package.iterfind(".//{*}item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "")
    }
    for itemref in package.iterfind(".//{*}itemref"):
        if itemref.get("linear") != "no" and itemref.get("idref") in urls:
            yield urls[itemref.get("idref")]


def _chapter_texts(container: _Container, chapters: list[str], book: File) -> Iterator[str]:
    for path in chapters:
        if path not in container.members:
            book.skipped.append(Problem("bad record", f"its chapter {path} is missing", path))
            continue
        chapter = book.zip_member(container.archive, container.members[path])
        try:
            yield _prose_of("".join(chapter.lines()))
        except UnreadableError as error:
            book.budget.check()
            book.skipped.append(Problem("bad record", f"its chapter {path}: {error}", path))
        book.skipped += chapter.skipped


def _prose_of(page: str) -> str:
    # Many chapters are not well-formed XML, so they go to the HTML parser. But that takes
    # CDATA for a comment, and an unclosed <title> for the whole page.
    page = _COMMENT_OR_CDATA.sub(lambda match: html.escape(match[1] or ""), page)
    if body := _BODY.search(page):
        page = page[body.start() :]
    return markup.prose_of(markup.parse(page))
