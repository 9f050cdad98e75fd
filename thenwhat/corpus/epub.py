"""EPUB: a book's chapters in the order of its spine."""

import posixpath
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile, ZipInfo

from thenwhat.corpus.books import books_in
from thenwhat.corpus.document import Document, Problem, Unreadable
from thenwhat.corpus.file import File
from thenwhat.corpus.markup import prose_of
from thenwhat.corpus.unpacking import member_name, open_member


def recognises(file: File) -> bool:
    return file.magic.startswith(b"PK\x03\x04") and b"mimetypeapplication/epub" in file.magic[:64]


def read(file: File) -> Iterator[Document | Problem]:
    with file.as_zip() as archive:
        container = _Container(archive)
        rootfile = container.xml("META-INF/container.xml").find(".//{*}rootfile")
        package_path = container.resolve("" if rootfile is None else rootfile.get("full-path", ""))
        package = container.xml(package_path)
        folder = posixpath.dirname(package_path)
        chapters = list(dict.fromkeys(container.resolve(href, folder) for href in _spine(package)))
        if container.encrypted().intersection(chapters):
            raise Unreadable("it is locked by DRM")
        title = " ".join(package.findtext(".//{*}title", "").split()) or None
        yield from books_in(_chapter_texts(container, chapters, file), title, "EPUB")


class _Container:
    """An EPUB's zip, whose members the book refers to by URL."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.members: dict[str, ZipInfo] = {
            _normalized(member_name(member)): member for member in archive.infolist()
        }

    def resolve(self, url: str, folder: str = "") -> str:
        """The path that a URL means. Some tools leave a name's `%` or `#` unescaped."""
        spellings = (unquote(url.partition("#")[0]), unquote(url), url)
        paths = [_normalized(posixpath.join(folder, spelling)) for spelling in spellings]
        return next((path for path in paths if path in self.members), paths[0])

    def xml(self, path: str) -> ElementTree.Element:
        if path not in self.members:
            raise Unreadable(f"it is not an EPUB, as it lacks {path or 'a package file'}")
        try:
            with open_member(self.archive, self.members[path]) as member:
                return ElementTree.parse(member).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise Unreadable(f"its {path} does not parse ({error})") from None

    def encrypted(self) -> set[str]:
        """The paths of encrypted members. Many books without DRM list their fonts here."""
        path = "META-INF/encryption.xml"
        elements = self.xml(path).iter() if path in self.members else []
        return {self.resolve(element.get("URI", "")) for element in elements}


def _normalized(path: str) -> str:
    """Windows tools write backslashes, and macOS decomposes accents."""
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
        chapter = book.member(container.archive, container.members[path])
        try:
            yield prose_of("".join(chapter.lines()))
        except Unreadable as error:
            book.budget.check()
            book.skipped.append(Problem("bad record", f"its chapter {path}: {error}", path))
        book.skipped += chapter.skipped
