"""Extract the prose of an XHTML page, without its headings, notes and page numbers."""

import html
import re
from collections.abc import Iterator

from lxml import etree

from thenwhat.corpus.books import GAP
from thenwhat.corpus.document import Unreadable

_BLOCKS = {"p", "div", "blockquote", "li", "dt", "dd", "tr", "td", "th", "pre", "section", "body"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "hgroup"}
_SKIPPED_TAGS = {"head", "script", "style", "nav", "aside", "figure", "svg", "math", "rt"}
# In `epub:type`, `role` or `class`.
_SKIPPED_ROLES = {"noteref", "fnanchor", "footnote", "footnotes", "endnote", "endnotes"}
_SKIPPED_ROLES |= {"rearnotes", "toc", "titlepage", "copyright-page", "imprint", "colophon"}
_SKIPPED_ROLES |= {"caption"}
# A block of such a class may be a whole page.
_PAGE_NUMBERS = {"pagebreak", "pagenum"}
_NOTE_MARK = re.compile(r"[\d\s\[\]()*†‡]+")
_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_BODY = re.compile(r"<body[\s>]", re.IGNORECASE)


def prose_of(page: str) -> str:
    """A paragraph for each block, and a gap for each heading or rule."""
    # Many chapters are not well-formed XML, so they go to the HTML parser, which loads no DTD or
    # entity. But it takes CDATA for a comment, and an unclosed <title> for the whole page.
    page = _COMMENT_OR_CDATA.sub(lambda match: html.escape(match[1] or ""), page)
    if body := _BODY.search(page):
        page = page[body.start() :]
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_pis=True)
    root = etree.fromstring(page.encode(), parser)
    if errors := parser.error_log.filter_from_fatals():
        raise Unreadable(f"it does not parse ({errors[0].message.partition(',')[0]})")
    text = "" if root is None else "".join(_text_pieces(root))
    return "\n".join(" ".join(line.split()) for line in text.split("\n")) + "\n\n"


def _text_pieces(root: etree._Element) -> Iterator[str]:
    in_link = in_pre = False
    walk = etree.iterwalk(root, events=("start", "end", "comment"))
    for event, element in walk:
        tag, is_start = str(element.tag), event == "start"
        if is_start and (tag in _HEADINGS or tag == "hr"):
            yield f"\n\n{GAP}\n\n"
        if event != "comment" and _is_skipped(element):
            if is_start:
                walk.skip_subtree()
                continue
        elif tag in ("sup", "a"):
            in_link = is_start
        elif tag in _BLOCKS:
            in_pre = is_start if tag == "pre" else in_pre
            yield "\n\n"
        elif tag == "br" and is_start:
            yield "\n"
        text = (element.text if is_start else element.tail) or ""
        if not (in_link and _NOTE_MARK.fullmatch(text)):
            yield text if in_pre else text.replace("\n", " ")


def _is_skipped(element: etree._Element) -> bool:
    values = " ".join(element.get(key, "") for key in ("epub:type", "role", "class"))
    roles = {role.removeprefix("doc-") for role in values.split()}
    if element.tag in _SKIPPED_TAGS or element.tag in _HEADINGS or roles & _SKIPPED_ROLES:
        return True
    return element.tag not in _BLOCKS and bool(roles & _PAGE_NUMBERS)
