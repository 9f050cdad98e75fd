"""HTML: a web page's prose, without its scripts, navigation and other furniture."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import markup
from thenwhat.corpus.readers.text import read_paragraphs

_START = re.compile(
    r"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_GUTENBERG = re.compile(r"\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG")
_NOT_PROSE = {"script", "style", "noscript", "template", "iframe", "object", "video", "audio"}
_NOT_PROSE |= {"canvas", "svg", "button", "select", "textarea", "label", "dialog", "s", "strike"}
_FURNITURE_TAGS = {"nav", "aside", "footer", "menu"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "menu"}
_FURNITURE_ROLES |= {"menubar", "toolbar", "dialog", "alertdialog", "note"}
# A word of a class or an id, as in "site-footer" or "cookieBanner".
_FURNITURE_NAME = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:top|main|site|sub)?(?:nav|menu)|navbar|navbox"
    r"|navigation|breadcrumbs?|sidebar|footer|masthead|banner|cookies?|consent|newsletter|subscribe"
    r"|share|sharing|social|related|comments|pagination|pager|ads?|advert|advertisement|promo|popup"
    r"|modal|byline|infobox|hatnote|reflist|references|editsection|noprint|sr-only"
    r"|visually-?hidden|screen-reader-text|caption|carousel|playlist|copyright)(?![a-z])"
)
# These say what is beside an element, or what it is about, rather than what it is.
_DESCRIPTIVE_CLASS = re.compile(r"(?<!\S)(?:has|with|no|tag|category)[-_]\S+")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FINAL_STOP = re.compile(r"""[.!?]["'”’)]*\Z""")
_MAX_LINK_SHARE = 0.8
_MAX_NOTICE_LETTERS = 1000


class _Size(NamedTuple):
    """How many letters and digits an element shows."""

    total: int
    in_links: int


def recognises(file: File) -> bool:
    return bool(_START.match("\n".join(file.first_lines)))


def read(file: File) -> Iterator[Document | Problem]:
    page = file.whole_text(limits.MARKUP_CHARACTERS)
    root = markup.parse(page)
    title = " ".join(root.findtext("head/title", "").split()) or None
    # Gutenberg's START and END lines, in its header and footer, say better where the book is.
    if not _GUTENBERG.search(page):
        remove_unread(root)
        root = _main_content(root)
        _remove_furniture(root)
    return read_paragraphs(markup.prose_of(root), title, "HTML")


def remove_unread(root: etree._Element) -> None:
    """Remove what is hidden, and what is not prose: scripts, controls, media and code."""
    for element in list(root.iterfind("body//*")):
        is_code = element.tag == "pre" and (
            element.find("code") is not None or "highlight" in _names(element.getparent())
        )
        is_hidden = element.get("hidden") not in (None, "until-found") or _HIDDEN_STYLE.search(
            element.get("style", "")
        )
        is_citation = element.tag == "sup" and "reference" in _names(element)
        if element.tag in _NOT_PROSE or is_code or is_hidden or is_citation:
            _empty(element)


def _main_content(root: etree._Element) -> etree._Element:
    """The part that the page marks as its main content, if that has any text."""
    marked = [element for element in root.iter("*") if "main" in (element.tag, element.get("role"))]
    # Several that are not nested are the parts of joined pages.
    if marked and _text(marked[0]) and set(marked) <= set(marked[0].iter()):
        marked[0].tail = None
        return marked[0]
    return root


def _remove_furniture(root: etree._Element) -> None:
    sizes = _sizes(root)
    prose = sizes[root].total - sizes[root].in_links
    walk = etree.iterwalk(root, events=("start",))
    furniture = []
    for _, element in walk:
        size = sizes[element]
        if element is root or element.tag == "body":
            continue
        if (
            element.tag in _FURNITURE_TAGS
            or element.get("role") in _FURNITURE_ROLES
            # Readers' comments may be longer than the story.
            or "comments" in (element.get("id"), element.get("class"))
            or (_looks_like_furniture(element) and not _holds_the_story(element, size, prose))
            or _is_list_of_links(element, size)
        ):
            furniture.append(element)
            walk.skip_subtree()
    for element in furniture:
        _empty(element)


def _looks_like_furniture(element: etree._Element) -> bool:
    if element.tag in ("header", "form"):
        return True
    # A link is part of its sentence, and a chapter's id is made from its title.
    names = _DESCRIPTIVE_CLASS.sub("", _names(element))
    if element.tag in ("a", "article") or {"section", "chapter"} & set(names.split()):
        return False
    return bool(
        _FURNITURE_NAME.search(element.get("class", "") if element.tag == "section" else names)
    )


def _holds_the_story(element: etree._Element, size: _Size, page_prose: int) -> bool:
    """A name such as "content-sidebar-wrap" may be that of a wrapper round the whole story."""
    prose = size.total - size.in_links
    if prose <= page_prose / 2:
        return False
    is_long = prose > _MAX_NOTICE_LETTERS or len(element.findall(".//p")) > 2
    return is_long or prose > 0.9 * page_prose


def _is_list_of_links(element: etree._Element, size: _Size) -> bool:
    if element.tag not in markup.BLOCKS or size.in_links <= _MAX_LINK_SHARE * size.total:
        return False
    if any(child.tag in markup.BLOCKS for child in element):
        return False  # each of them is judged alone
    return not _FINAL_STOP.search(_text(element)[-10:])


def _sizes(root: etree._Element) -> dict[etree._Element, _Size]:
    sizes: dict[etree._Element, _Size] = {}
    for _, element in etree.iterwalk(root, events=("end",)):
        text = "".join([element.text or "", *(child.tail or "" for child in element)])
        children = [sizes[child] for child in element if child in sizes]
        total = sum(map(str.isalnum, text)) + sum(child.total for child in children)
        is_link = element.tag == "a" and "href" in element.attrib
        in_links = total if is_link else sum(child.in_links for child in children)
        sizes[element] = _Size(0, 0) if element.tag == "head" else _Size(total, in_links)
    return sizes


def _text(element: etree._Element) -> str:
    return "".join(map(str, element.itertext())).strip()


def _names(element: etree._Element | None) -> str:
    return "" if element is None else f"{element.get('class', '')} {element.get('id', '')}"


def _empty(element: etree._Element) -> None:
    element.clear(keep_tail=True)
