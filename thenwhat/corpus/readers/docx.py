"""Word's .docx: the body with its tables and text boxes, as if tracked changes were accepted.

Headers, footers, comments and footnotes are other parts of the file, and are not read.
"""

import posixpath
import re
from collections.abc import Iterator
from zipfile import ZipFile

from lxml import etree

from thenwhat.corpus import limits
from thenwhat.corpus.compression import ZIP_MAGIC, open_member
from thenwhat.corpus.document import Document, Problem, UnreadableError
from thenwhat.corpus.file import File
from thenwhat.corpus.readers.text import BULLET, GAP, read_paragraphs

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
# A fallback repeats a text box for old versions of Word.
_SKIPPED_TAGS = {"del", "moveFrom", "Fallback", "rt", "oMath", "pPr", "rPr", "sdtPr"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Built-in styles have these English names in every language, unlike their ids.
_NOT_PROSE_STYLE = re.compile(r"(?:heading|toc) ?\d|toc ?heading|(?:sub)?title|caption", re.I)
_LIST_STYLE = re.compile(r"list ?(?:bullet|number)", re.I)


def recognises(file: File) -> bool:
    if not file.first_bytes.startswith(ZIP_MAGIC):
        return False
    with file.as_zip() as archive:
        names = archive.namelist()
    return "[Content_Types].xml" in names and any(name.startswith("word/") for name in names)


def read(file: File) -> Iterator[Document | Problem]:
    if file.first_bytes.startswith(_OLE_MAGIC):
        raise UnreadableError("it needs a password, or is an old .doc: save it as a plain .docx")
    with file.as_zip() as archive:
        path = _main_part(archive)
        body = _xml(archive, path).find("{*}body")
        styles = _xml(archive, posixpath.join(posixpath.dirname(path), "styles.xml"))
    if body is None:
        raise UnreadableError("it is not a Word document")
    style_names = {
        _attribute(style, "styleId"): _attribute(style.find("{*}name"), "val")
        for style in styles.iterfind("{*}style")
    }
    return read_paragraphs("".join(_blocks(body, style_names)), None, "Word")


def _main_part(archive: ZipFile) -> str:
    for relationship in _xml(archive, "_rels/.rels"):
        if relationship.get("Type", "").endswith("/officeDocument"):
            return posixpath.normpath(f"/{relationship.get('Target', '').lstrip('/')}")[1:]
    return "word/document.xml"


def _xml(archive: ZipFile, path: str) -> etree._Element:
    """A part's root, which is empty if the part is missing."""
    members = {member.filename.replace("\\", "/").lower(): member for member in archive.infolist()}
    if not (member := members.get(path.lower())):
        return etree.Element("missing")
    limits.check_size(member.file_size, limits.MARKUP_CHARACTERS)
    with open_member(archive, member) as stream:
        xml = stream.read()
    limits.check_markup(xml.count(b"<"), limits.MARKUP_TAGS)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"its {path} does not parse ({error.msg})") from None


def _blocks(container: etree._Element, style_names: dict[str, str]) -> Iterator[str]:
    """The text of the body or a text box. A box follows the paragraph that it is anchored in."""
    for paragraph in _outermost(container, {"p"}):
        pieces, boxes = [], []
        for element in _outermost(paragraph, {"t", "txbxContent", *_CHARACTERS}):
            tag = _tag(element)
            if tag == "txbxContent":
                boxes.append(element)
            else:
                pieces.append(_CHARACTERS.get(tag, element.text or ""))
        style = _attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
        if _NOT_PROSE_STYLE.fullmatch(name := style_names.get(style, style)):
            pieces = [f"\n\n{GAP}"]
        elif _is_list_item(paragraph, name) and "".join(pieces).strip():
            pieces.insert(0, BULLET)
        yield "".join(pieces)
        # Where the paragraph's end was deleted, the next one continues it.
        if boxes or paragraph.find("{*}pPr/{*}rPr/{*}del") is None:
            yield "\n\n"
        for box in boxes:
            yield from _blocks(box, style_names)


def _is_list_item(paragraph: etree._Element, style_name: str) -> bool:
    """Whether it has a bullet or a number, of its own or from its style. List 0 means none."""
    if list_id := _attribute(paragraph.find("{*}pPr/{*}numPr/{*}numId"), "val"):
        return list_id != "0"
    return bool(_LIST_STYLE.match(style_name))


def _outermost(parent: etree._Element, tags: set[str]) -> Iterator[etree._Element]:
    """The visible descendants with one of these tags, and not those within them."""
    walk = etree.iterwalk(parent, events=("start",), tag="{*}*")
    next(walk)
    for _, element in walk:
        tag = _tag(element)
        if tag in _SKIPPED_TAGS or (tag == "r" and _is_hidden(element)):
            walk.skip_subtree()
        elif tag in tags:
            walk.skip_subtree()
            yield element


def _is_hidden(run: etree._Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and _attribute(vanish, "val") not in ("0", "false", "off")


def _tag(element: etree._Element) -> str:
    """Without the namespace, which differs between the transitional and the strict format."""
    return str(element.tag).rpartition("}")[2]


def _attribute(element: etree._Element | None, name: str) -> str:
    attributes = [] if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), "")
