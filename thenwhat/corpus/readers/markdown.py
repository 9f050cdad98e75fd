"""Markdown: its prose, without front matter, headings, code, comments or footnotes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import markup
from thenwhat.corpus.readers.text import read_paragraphs
from thenwhat.corpus.readers.web_page import remove_unread
from thenwhat.text import BLANK_LINES

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

FRONT_MATTER = re.compile(
    r"\A\s*+(---|\+\+\+)[ \t]*\n(?=(?:#.*\n)*+[\w\"'-]+ *[:=])(?s:.*?)\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
# Common extensions that CommonMark would leave in the text.
_EXTENSIONS = re.compile(
    r"^\[\^[\w-]+\]:.*(?:\n(?: {2}|\t).*)*|\[\^[\w-]+\]"  # a footnote, or its mark
    r"|(?<=[-*+] )\[[ xX]\] |(?<=> )\[![A-Za-z]+\]",  # a task's box, or an alert's label
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"""[a-z][*_]*[.!?]["'”’*_]*\s*\Z""")
_MARKS = "\n*_[`|<>~&"
_CODE = re.compile(r"[{}=#$]|//|\w\(")


def read(file: File) -> Iterator[Document | Problem]:
    text = FRONT_MATTER.sub("", file.whole_text(limits.MARKDOWN_CHARACTERS))
    limits.check_markup(sum(map(text.count, _MARKS)), limits.MARKDOWN_MARKS)
    parser = _parser()
    tokens = parser.parse(_EXTENSIONS.sub("", text))
    for token in tokens:
        # Writers indent paragraphs, which to Markdown makes them code.
        is_indented = token.type == "code_block"
        if is_indented and _SENTENCE_END.search(token.content) and not _CODE.search(token.content):
            token.type, token.content = "html_block", _inline(token.content)
    root = markup.parse(f"<body>{parser.renderer.render(tokens, parser.options, {})}")
    remove_unread(root)
    return read_paragraphs(markup.prose_of(root), None, "Markdown")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Line ends are kept, as the lines of a timeline or a log are sentences.
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "limit", _check_token_count)
    # Without their targets, as each use of a reference would repeat its target.
    parser.add_render_rule("link_open", lambda *_: '<a href="">')
    parser.add_render_rule("image", lambda *_: "")
    return parser


def _check_token_count(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A rule that matches nothing. Tables pad their short rows, so can outgrow their text."""
    limits.check_markup(len(state.tokens), limits.MARKDOWN_MARKS)
    return False


def _inline(text: str) -> str:
    """Render indented paragraphs as HTML."""
    return "".join(f"<p>{_parser().renderInline(part)}</p>" for part in BLANK_LINES.split(text))
