"""EPUB: a book's chapters in the order of its spine."""

import posixpath
from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

from thenwhat.corpus.books import books_in
from thenwhat.corpus.document import Document, Problem, Unreadable
from thenwhat.corpus.file import File
from thenwhat.corpus.markup import Prose
from thenwhat.corpus.unpacking import open_member, open_zip


def recognises(file: File) -> bool:
    return file.magic.startswith(b"PK\x03\x04") and b"mimetypeapplication/epub" in file.magic[:64]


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
        chapter, parser = File(partial(open_member, archive, members[name]), book.config), Prose()
        try:
            parser.feed("".join(chapter.lines()))
            parser.close()
        except (Unreadable, AssertionError) as error:
            book.skipped.append(Problem("bad record", f"its chapter {name}: {error}", name))
        book.skipped += chapter.skipped
        yield parser.text()
