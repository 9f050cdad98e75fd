"""Markdown: its prose, without front matter, headings, code, comments or footnotes."""

import re
from collections.abc import Iterator

from thenwhat.corpus import limits
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import markup
from thenwhat.corpus.readers.text import read_paragraphs
from thenwhat.corpus.readers.web_page import remove_unread

_FRONT_MATTER = re.compile(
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
_CODE = re.compile(r"[{}=#$]|//|\w\(")


def read(file: File) -> Iterator[Document | Problem]:
    from markdown_it import MarkdownIt

    text = _FRONT_MATTER.sub("", file.whole_text(limits.MARKDOWN_CHARACTERS))
    # Line ends are kept, as the lines of a timeline or a log are sentences.
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    tokens = parser.parse(_EXTENSIONS.sub("", text))
    for token in tokens:
        # Writers indent paragraphs, which to Markdown makes them code.
        is_indented = token.type == "code_block"
        if is_indented and _SENTENCE_END.search(token.content) and not _CODE.search(token.content):
            token.type, token.content = "html_block", parser.render(_unindented(token.content))
    root = markup.parse(f"<body>{parser.renderer.render(tokens, parser.options, {})}")
    remove_unread(root)
    return read_paragraphs(markup.prose_of(root), None, "Markdown")


def _unindented(text: str) -> str:
    return "\n".join(line.lstrip() for line in text.split("\n"))
