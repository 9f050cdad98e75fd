"""Split English text into sentences, as offsets into it, in linear time.

The rules are our own because no library ends log entries and list items while joining wrapped
lines: sentencex is faster but less accurate, and pySBD is about 100 times slower.
"""

from thenwhat.sentences.layout import paragraphs
from thenwhat.sentences.punctuation import split_paragraph
from thenwhat.text import Offsets


def split_sentences(text: str) -> list[Offsets]:
    """The offsets of a text's sentences, by its layout and then by its punctuation."""
    return [
        (first + start, first + end)
        for first, last in paragraphs(text)
        for start, end in split_paragraph(text[first:last])
    ]
