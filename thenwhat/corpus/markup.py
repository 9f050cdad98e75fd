"""The prose of an XHTML page, less its headings, notes and page numbers."""

import re
from html.parser import HTMLParser

from thenwhat.corpus.books import GAP
from thenwhat.corpus.document import Unreadable

_BLOCKS = {"p", "div", "blockquote", "li", "dt", "dd", "tr", "td", "th", "pre", "section", "body"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "hgroup"}
_UNREAD = {"head", "script", "style", "nav", "aside", "figure", "svg", "math", "rt"}
# In `epub:type`, `role` or `class`.
_APPARATUS = {"noteref", "fnanchor", "footnote", "footnotes", "endnote", "endnotes", "rearnotes"}
_APPARATUS |= {"toc", "titlepage", "copyright-page", "imprint", "colophon", "caption"}
# A block of such a class may be a whole page.
_PAGE_NUMBERS = {"pagebreak", "pagenum"}
_NOTE_MARK = re.compile(r"[\d\s\[\]()*†‡]+")
_WITHOUT_AN_END = {"img", "br", "hr", "meta", "link", "col", "input", "wbr"}


def _is_unread(tag: str, attrs: list[tuple[str, str | None]]) -> bool:
    marks = " ".join(value or "" for key, value in attrs if key in ("epub:type", "role", "class"))
    kinds = {kind.removeprefix("doc-") for kind in marks.split()}
    is_page_number = tag not in _BLOCKS and bool(kinds & _PAGE_NUMBERS)
    return tag in _UNREAD or tag in _HEADINGS or is_page_number or bool(kinds & _APPARATUS)


class Prose(HTMLParser):
    """A paragraph for each block, and a gap for each heading or rule."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._hiding: list[str] = []  # the unread element, and those of its name within it
        self._may_be_a_mark = self._preformatted = False

    def text(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        return "\n".join(lines) + "\n\n"

    def close(self) -> None:
        super().close()
        if self._hiding:
            raise Unreadable(f"a <{self._hiding[0]}> is not closed, so what follows it is not read")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "body":  # HTML need not close its head
            self._hiding.clear()
        if self._hiding:
            self._hiding += [tag] * (tag == self._hiding[0])
            return
        if tag in _HEADINGS or tag == "hr":
            self._pieces.append(f"\n\n{GAP}\n\n")
        if tag not in _WITHOUT_AN_END and _is_unread(tag, attrs):
            self._hiding = [tag]
        else:
            self._mark(tag, opens=True)

    def handle_endtag(self, tag: str) -> None:
        if not self._hiding:
            self._mark(tag, opens=False)
        elif tag == self._hiding[0]:
            self._hiding.pop()

    def _mark(self, tag: str, opens: bool) -> None:
        self._may_be_a_mark = opens if tag in ("sup", "a") else self._may_be_a_mark
        self._preformatted = opens if tag == "pre" else self._preformatted
        if tag in _BLOCKS:
            self._pieces.append("\n\n")
        elif tag == "br" and opens:
            self._pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not (self._hiding or (self._may_be_a_mark and _NOTE_MARK.fullmatch(data))):
            self._pieces.append(data if self._preformatted else data.replace("\n", " "))
