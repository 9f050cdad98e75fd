"""Find the paragraphs of a text: the line breaks that no sentence crosses.

A list item or a log entry is a paragraph. Prose may be hard-wrapped, or have a paragraph a line.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from thenwhat.sentences.lexicon import PREPOSITIONS, UNFINISHED
from thenwhat.sentences.punctuation import ends_between, split_paragraph
from thenwhat.text import BLANK_LINES, Offsets

_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 40, 200
_MAX_TITLE_LENGTH = 100
_MAX_STEP_LENGTH = 60
_FULL_LINE = 0.75  # of the longest: a shorter line was not ended by wrapping
_WRAP_SLACK = 10
_CLOSING = "\"'”’)]_"
_STOPS = tuple(".!?:…")
_INNER_STOP = re.compile(r"[.!?…](?!\w)")
_OPENING = re.compile(r"""\s*["'“‘_]*[A-Z]\S*""")
# A dash or an asterisk may be more than a bullet, so it stays in its item.
_MARKER = re.compile(
    r"""\s*+ (?: (?:[•⁃]\s?)? \d{1,3} (?:\.\)|[.)]) | • | \( (?:\d\d?|[a-z]) \)
               | (?:[a-z]|[ivx]{2,4}) [.)] ) \s++ (?=\S)""",
    re.VERBOSE,
)
_INLINE_MARKER = re.compile(r"(?<!\S)(?:[•⁃]\s?)?\(?(?P<label>\d\d?|[a-z])(?:\.\)|[.)])(?=\s)|•")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*+\.?"
LOG_ENTRY = re.compile(
    rf"""[\[(<]? (?: \d{{4}}[-/.]\d\d[-/.]\d\d | \d\d?[-/.]\d\d?[-/.]\d\d | \d\d?:\d\d
                   | \d\d?\ ?[ap]\.?m\b | \d{{10}} | \ *+\d++\.\d{{3}} | \d{{4}}(?::|\ [-–—])
                   | (?:[A-Z][a-z]{{2,8}}+,?\ )?
                     (?:{_MONTH}\ ++\d\d?|\d\d?\ {_MONTH}) (?:,?\ \d{{4}})? (?:,?\ \d\d?:|:|\ [-–—])
                   | (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*+,?\ \d\d?:\d\d
                   | (?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b )
      | [^\n:]{{1,60}}+ (?<=\d) :\d\d:\d\d  # a time to the second, after a host or a level""",
    re.VERBOSE,
)
_ENTRY = re.compile(
    rf"""\n[^\S\n]*+ (?:
        [-*+–—·>][^\S\n] | -[A-Za-z] | [•◦▪▫■●○‣⁃→✓✔☐☑] | \[[ xX]\] | \#{{1,6}}[ ]
      | (?:\d{{1,3}}(?:\.\d\d?)*+[.)]++ | \(\w\w?\) | [a-zA-Z]\)
          | (?:[a-h]|[ivx]{{1,4}})[.)]) [^\S\n]
      | [A-Z]\w*+ (?:\ \w++)? :\   # a speaker or a field
      | {LOG_ENTRY.pattern}
    )""",
    re.VERBOSE,
)


def paragraphs(text: str) -> list[Offsets]:
    """The offsets of a text's paragraphs. Those of a list item leave out its number or "•"."""
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")  # which moves no offset
    blocks = list(_blocks(text))
    spans: list[Offsets] = []
    for start, block in blocks:
        starts = _paragraph_starts(block, is_alone=len(blocks) == 1) if "\n" in block else [0]
        is_only_paragraph = len(blocks) == len(starts) == 1
        for first, last in pairwise([*starts, len(block)]):
            marker = _MARKER.match(block, first, last)
            if marker and (items := _inline_items(block, first, last)):
                spans += pairwise(start + offset for offset in (first, *items, last))
            elif marker and not is_only_paragraph:
                spans.append((start + marker.end(), start + last))
            elif first == 0 and block[0].islower() and spans and _is_cut_off(text, spans[-1]):
                spans[-1] = (spans[-1][0], start + last)
            else:
                spans.append((start + first, start + last))
    return spans


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """The runs of lines between blank lines, each with its offset."""
    # The added line ends make the first and the last blank line like any other.
    padded, start = f"\n{text}\n\n", 1
    for gap in BLANK_LINES.finditer(padded):
        if block := padded[start : gap.start()].rstrip():
            yield start - 1, block
        start = gap.end()


def _inline_items(block: str, start: int, end: int) -> list[int]:
    """Where the items after the first start, in a list that is run together: "1) Mix 2) Bake"."""
    markers = list(_INLINE_MARKER.finditer(block, start, end))
    if not markers:
        return []
    starts, label = [], markers[0]["label"]
    for previous, marker in pairwise(markers):
        word = block[previous.start() : marker.start()].rsplit(maxsplit=1)[-1]
        if marker["label"] == (label and _successor(label)) and word not in PREPOSITIONS:
            starts.append(marker.start())
            label = marker["label"]
    return starts


def _successor(label: str) -> str:
    return str(int(label) + 1) if label.isdecimal() else chr(ord(label) + 1)


def _is_cut_off(text: str, paragraph: Offsets) -> bool:
    """Whether prose stops in mid-sentence, as it does before a page break or if double-spaced."""
    start, end = paragraph
    head = text[start : min(end, start + _MAX_TITLE_LENGTH)].lstrip()
    is_prose = len(head) > _MIN_WRAP_WIDTH or _INNER_STOP.search(head)
    if not is_prose or head[:1].islower() or _ENTRY.match(f"\n{head}"):
        return False
    return not _has_final_stop(text[max(start, end - _MAX_TITLE_LENGTH) : end])


def _has_final_stop(line: str) -> bool:
    return line.rstrip().rstrip(_CLOSING).endswith(_STOPS)


def _is_unfinished(line: str) -> bool:
    word = line.rsplit(maxsplit=1)[-1].rstrip(_CLOSING) if line else ""
    return word in UNFINISHED or word.endswith((",", ";", "-", "—"))


def _paragraph_starts(block: str, is_alone: bool) -> list[int]:
    """The offsets of the lines that start a paragraph, in a block with no blank line."""
    lines = block.split("\n")
    width = max(map(len, lines))
    if _ENTRY.search(block) and (entries := _entries(lines, width)):
        indices = _list_breaks(lines, entries, width)
    elif _is_unmarked_list(block, lines, width, is_alone):
        indices = list(range(1, len(lines)))
    else:
        indices = _prose_breaks(lines, width)
    if not indices:
        return [0]
    lengths = list(accumulate(map(len, lines), initial=0))
    return [0, *(lengths[i] + i for i in indices)]


def _entries(lines: list[str], width: int) -> list[int]:
    """The lines that start a list item or a log entry.

    Wrapping, too, can bring a dash or a time to the start of a line. So a list has several
    entries, or follows a colon, and its first is not where a wrapped sentence would go on.
    """
    marked = [i for i, line in enumerate(lines) if _ENTRY.match(f"\n{line}")]
    for count, i in enumerate(marked):
        above = lines[i - 1].rstrip() if i else ""
        following = marked[count + 1 : count + 2]
        starts_afresh = _has_final_stop(above) or len(above) < _FULL_LINE * width
        is_dense = following == [i + 1] and 2 * len(marked) > len(lines)
        is_dense = is_dense and not _is_unfinished(above)
        if above.endswith(":") or (following and starts_afresh) or is_dense:
            return marked[count:]
    return []


def _list_breaks(lines: list[str], entries: list[int], width: int) -> list[int]:
    """The entries, and the paragraphs before, between and after them."""
    breaks = _prose_breaks(lines[: entries[0]], width) if entries[0] > 1 else []
    for entry, end in pairwise([*entries, len(lines)]):
        if entry:
            breaks.append(entry)
        indent = _indent(lines[entry])
        for i in range(entry + 1, end):
            is_wrapped = len(lines[i - 1]) >= max(_MIN_WRAP_WIDTH, _FULL_LINE * width)
            if _indent(lines[i]) > indent or lines[i].lstrip()[0].islower():
                continue
            if not is_wrapped or ends_between(lines[i - 1], lines[i]):
                breaks.append(i)
    return breaks


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_unmarked_list(block: str, lines: list[str], width: int, is_alone: bool) -> bool:
    """Whether lines with no stops are steps or entries, rather than one wrapped sentence."""
    if _has_final_stop(block) or _INNER_STOP.search(block):
        return False
    if is_alone and width <= _MAX_STEP_LENGTH:
        return True
    if any(map(_is_unfinished, lines)):
        return False
    return not any(line.lstrip()[0].islower() for line in lines) or any(
        len(above) + len(line.split(maxsplit=1)[0]) < _FULL_LINE * width
        for above, line in pairwise(lines)
    )


def _prose_breaks(lines: list[str], width: int) -> list[int]:
    if width > _MAX_WRAP_WIDTH or all(map(_is_a_paragraph, lines)):
        breaks = [i for i in range(1, len(lines)) if not _continues(lines[i - 1], lines[i], width)]
        if len(breaks) >= 0.75 * (len(lines) - 1):  # otherwise it is wrapped after all, if widely
            return breaks
    return [
        i
        for i in range(1, len(lines))
        if (lines[i][0].isspace() or 2 * len(lines[i - 1]) < width)
        and _starts_paragraph(lines[i - 1].rstrip(), lines[i], width)
    ]


def _is_a_paragraph(line: str) -> bool:
    """Whether a line is a whole paragraph, rather than one sentence on a line of its own."""
    return _has_final_stop(line) and len(split_paragraph(line)) > 1


def _continues(above: str, line: str, width: int) -> bool:
    if line.lstrip()[0].islower():
        return True
    if _has_final_stop(above):
        # Wrapping can fall after "Mr.", but only where the next word would not have fitted.
        is_full = len(above) + len(line.split(maxsplit=1)[0]) >= width - _WRAP_SLACK
        return is_full and not _ends_paragraph(above, line)
    return len(above) > _MAX_TITLE_LENGTH


def _ends_paragraph(above: str, line: str) -> bool:
    return above.rstrip().endswith(":") or ends_between(above, line)


def _starts_paragraph(above: str, line: str, width: int) -> bool:
    """Whether `line` is indented, or follows a title: a short line with no stop."""
    if not (opening := _OPENING.match(line)):
        return False
    if line[0].isspace() and not above[0].isspace():
        return _ends_paragraph(above, line)
    is_short = len(above) < width / 2 and len(above) + len(opening[0]) < width * 0.6
    return is_short and above[-1].isalnum()
