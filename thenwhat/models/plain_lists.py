"""Read a list as people write one: one step a line, perhaps with bullets, numbers or a title."""

import csv
import io
import re
from collections.abc import Sequence
from typing import NamedTuple

from thenwhat.corpus.readers.markdown import FRONT_MATTER
from thenwhat.errors import InputError

# Word's bullets are pasted as a character of the Symbol font.
_BULLET = re.compile(
    r"(?:[-*+>–—]\s|[-*](?=[^\W\d][^*]*$)|[•◦▪▫●○■□‣⁃·→☐☑☒✓✔\uf0b7\uf0a7]|\[[ xX]?\])\s*"
)
_NUMBER = re.compile(r"(?i)(?:\(?\d{1,3}\.?\)|\d{1,3}\.(?!\d)|step\s+\d{1,3}\b\s*[.:)–—-]?)\s*")
# These may be part of an event, as in "A. Lincoln spoke" or "476: Rome fell", unless they count up.
_LABEL = re.compile(r"(?i)\(?([a-z]|[ivx]+)[.)]\s+|[#\[]?(\d{1,3})(?:\]|\t|\s*[:–—-]\s)\s*")
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()  # noqa: SIM905
_RULE = re.compile(r"[-=_*~.#\s]*|```\w*")
_UNDERLINE = re.compile(r"={3,}")
_HEADING = re.compile(r"#+\s.*|.*:\**")
_CONFIDENCE = re.compile(r"\s+\(\d+% before the next\)$")  # as `order` prints it
_SENTENCE_BREAK = re.compile(r"[a-z]{3}[.!?][\"'”’]? +[\"“]?[A-Z]")
_COLUMN_NAME = re.compile(r"(?i)steps?|events?|text|tasks?|actions?")
_EVENTS_TABLE = re.compile(r"(?:doc_id\s+)?sentence\s+predicate\s+text")
_MARKUP = {
    "HTML": re.compile(r"(?i)\A\s*<(?:!doctype|\?xml|html|body|div|p|h\d|[ou]l|li|table)[\s>]"),
    "RTF": re.compile(r"\A\{\\rtf"),
    "a Markdown table": re.compile(r"(?m)^ *\|(?: *:?-+:? *\|)+\s*$"),
}


class PlainList(NamedTuple):
    events: list[str]
    notes: list[str]  # what the user should know of how it was read


class _Line(NamedTuple):
    number: int
    indent: int
    text: str
    is_marked: bool  # by a bullet or a number, which `text` no longer has


def check_no_markup(text: str, source: str) -> None:
    """Refuse a format whose markup would be ordered as if it were events."""
    for name, pattern in _MARKUP.items():
        if pattern.search(text):
            raise InputError(f"{source} is {name}: give plain text, with one event on each line.")


def parse_list(text: str, source: str) -> PlainList:
    """`source` names the text in notes and errors. A CSV or TSV file must have one column."""
    rows = _without_front_matter(text.splitlines())
    if source.lower().endswith((".csv", ".tsv")):
        rows = _only_column(text, source)
    lines = _without_labels([_without_markers(number, row) for number, row in enumerate(rows, 1)])
    marked = [line.number for line in lines if line.is_marked]
    has_markers = len(marked) > 1
    events: list[str] = []
    notes, item = [], None  # the line that began the current event
    for line, following in zip(lines, [*rows[1:], ""], strict=False):
        if _EVENTS_TABLE.fullmatch(line.text):
            raise InputError(f"{source} is the table that `events` prints: add --json to that.")
        if _RULE.fullmatch(line.text):
            item = None
        elif item and item.is_marked and _continues(item, line, is_last=item.number == marked[-1]):
            events[-1] += f" {line.text}"
        elif not line.is_marked and (
            _HEADING.fullmatch(line.text)
            or _UNDERLINE.fullmatch(following.strip())
            or (has_markers and not events)
        ):
            notes.append(f"Skipped line {line.number} of {source}, as a heading: {line.text}")
            item = None
        else:
            events.append(line.text)
            item = line
    if not has_markers and _is_prose(events):
        notes.append(
            f"Each line of {source} is taken as one event. For prose, use `thenwhat timeline`."
        )
    return PlainList(events, notes)


def _continues(item: _Line, line: _Line, is_last: bool) -> bool:
    """Whether a line is the rest of a wrapped item, and not a step whose marker was left off."""
    if line.is_marked:
        return False
    if line.indent > item.indent:
        return True
    is_mid_sentence = line.text[0].islower() and not _HEADING.fullmatch(line.text)
    return is_mid_sentence and (item.text[0].isupper() or not is_last)


def _without_front_matter(rows: list[str]) -> list[str]:
    """Its lines are left blank, so that the others keep their numbers."""
    match = FRONT_MATTER.match("\n".join(rows))
    count = match[0].count("\n") + 1 if match else 0
    return [""] * count + rows[count:]


def _without_markers(number: int, row: str) -> _Line:
    stripped = text = _CONFIDENCE.sub("", row.strip())
    for marker in (_BULLET, _NUMBER, _BULLET):  # as in "- [x]" and "1. [ ]"
        if match := marker.match(f"{text} "):
            text = text[match.end() :]
    # A marker with no text, such as "Step 1" above its step, does not make the next line a title.
    return _Line(number, len(row) - len(row.lstrip()), text, text not in ("", stripped))


def _without_labels(lines: Sequence[_Line]) -> list[_Line]:
    """Strip letters and bare numbers, if they count up from the start, in any order."""
    matches = {line: match for line in lines if (match := _LABEL.match(line.text))}
    labels = {(match[1] or match[2]).lower().lstrip("0") for match in matches.values()}
    count = len(labels)
    sequences = (
        map(str, range(1, count + 1)),
        "abcdefghijklmnopqrstuvwxyz"[:count],
        _ROMAN[:count],
    )
    if count < 2 or labels not in map(set, sequences):
        return list(lines)
    return [
        line._replace(text=line.text[matches[line].end() :], is_marked=True)
        if line in matches
        else line
        for line in lines
    ]


def _only_column(text: str, source: str) -> list[str]:
    """The cells of a table that has one column of text, with any header left blank."""
    delimiter = "\t" if source.lower().endswith(".tsv") else ","
    try:
        table = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    except csv.Error as error:
        raise InputError(f"{source} is not a table ({error}).") from None
    cells = [[" ".join(cell.split()) for cell in row if cell.strip()] for row in table]
    for number, row in enumerate(cells, start=1):
        if len(row) > 1:
            raise InputError(f"Row {number} of {source} has several cells: give only the events.")
    column = ["".join(row) for row in cells]
    if len(filled := list(filter(None, column))) > 1 and all(";" in cell for cell in filled):
        raise InputError(f"{source} has several columns: give only that of the events.")
    if filled and _COLUMN_NAME.fullmatch(filled[0]):
        column[column.index(filled[0])] = ""
    return column


def _is_prose(lines: Sequence[str]) -> bool:
    return sum(bool(_SENTENCE_BREAK.search(line)) for line in lines) > len(lines) / 3
