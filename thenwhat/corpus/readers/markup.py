"""The prose of HTML, without headings, notes or page numbers. EPUB and Markdown share it."""

import re
from collections.abc import Iterator

from lxml import etree

from thenwhat.corpus import limits
from thenwhat.corpus.document import UnreadableError
from thenwhat.corpus.readers.text import BULLET, GAP

BLOCKS = {"p", "div", "blockquote", "li", "dt", "dd", "tr", "td", "th", "pre", "section", "body"}
BLOCKS |= {"ul", "ol", "dl", "table", "article", "main", "header", "footer", "address", "center"}
BLOCKS |= {"details", "summary", "form", "fieldset"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "hgroup"}
_SKIPPED_TAGS = {"head", "script", "style", "nav", "aside", "figure", "svg", "math", "rt"}
_SKIPPED_TAGS |= {"title", "caption", "figcaption", "del"}
# In `epub:type`, `role` or `class`.
_SKIPPED_ROLES = {"noteref", "fnanchor", "footnote", "footnotes", "endnote", "endnotes"}
_SKIPPED_ROLES |= {"rearnotes", "toc", "titlepage", "copyright-page", "imprint", "colophon"}
_SKIPPED_ROLES |= {"caption"}
# A block of such a class may be a whole page.
_PAGE_NUMBERS = {"pagebreak", "pagenum"}
# A browser shows what follows these, which the parser would drop.
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_NOTE_MARK = re.compile(r"\s*+[\d\s\[\]()*†‡]+")


def parse(page: str) -> etree._Element:
    """Parse as a browser would. This parser loads no DTD, entity or anything else."""
    limits.check_markup(page.count("<"), limits.MARKUP_TAGS)
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_pis=True)
    root = etree.fromstring(_END_OF_PAGE.sub("", page).encode(), parser)
    if errors := parser.error_log.filter_from_fatals():
        raise UnreadableError(f"it does not parse ({errors[0].message.partition(',')[0]})")
    return etree.Element("html") if root is None else root


def prose_of(root: etree._Element) -> str:
    """An element's text: a paragraph for each block, and a `GAP` for each heading or rule."""
    text = "".join(_text_pieces(root))
    return "\n".join(" ".join(line.split()) for line in text.split("\n")) + "\n\n"


def _text_pieces(root: etree._Element) -> Iterator[str]:
    may_be_note = in_pre = starts_item = False
    previous = ""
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
            # A link from a number that stands as a word, such as a year, is part of the sentence.
            is_word = tag == "a" and previous[-1:].isspace() and "#" not in element.get("href", "#")
            may_be_note = is_start and (may_be_note or not is_word)
        elif tag in BLOCKS:
            in_pre = is_start if tag == "pre" else in_pre
            starts_item = (is_start and not _is_link(element)) if tag == "li" else starts_item
            yield "\n\n"
        elif tag == "br" and is_start:
            yield "\n"
        text = (element.text if is_start else element.tail) or ""
        if text and not (may_be_note and _NOTE_MARK.fullmatch(text)):
            if starts_item and text.strip():
                text, starts_item = BULLET + text.lstrip(), False
            previous = text
            yield text if in_pre else text.replace("\n", " ")


def _is_link(item: etree._Element) -> bool:
    """Whether a list item is nothing but a link, as in a menu or a table of contents."""
    if not len(item) or item[0].tag != "a":
        return False
    return not f"{item.text or ''}{item[0].tail or ''}".strip()


def _is_skipped(element: etree._Element) -> bool:
    values = " ".join(element.get(key, "") for key in ("epub:type", "role", "class"))
    roles = {role.removeprefix("doc-") for role in values.split()}
    if element.tag in _SKIPPED_TAGS or element.tag in _HEADINGS or roles & _SKIPPED_ROLES:
        return element.tag not in ("html", "body")
    return element.tag not in BLOCKS and bool(roles & _PAGE_NUMBERS)
