"""Which fields of a record are its story, in any format that has named fields."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record, joined
from thenwhat.corpus.file import File
from thenwhat.corpus.ready_chains import parse_chain
from thenwhat.errors import InputError
from thenwhat.text import encodable

# As `_plain` spells them. "text" beats any other.
_TEXT_NAMES = {"story", "storytext", "fulltext", "body", "content", "narrative", "passage"}
_TEXT_NAMES |= {"stories", "texts", "contents", "article", "document", "sentences"}
_ID_NAMES = ("id", "storyid", "inputstoryid", "docid", "documentid", "title", "storytitle")
_SENTENCE = re.compile(r"(?:input)?sent(?:ence)?(\d{1,4})")
# Story Cloze: which ending is right, and the two to choose from.
_ENDING = ("answerrightending", "randomfifthsentencequiz1", "randomfifthsentencequiz2")
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Columns:
    """Positions in a record."""

    texts: tuple[int, ...]
    described: str
    name: int | None = None
    ending: tuple[int, ...] = ()

    def used(self) -> list[int]:
        return sorted({*self.texts, *self.ending, *([] if self.name is None else [self.name])})

    def document(self, record: Sequence[object], place: str, read_as: str) -> Document | Problem:
        cells = [record[at] for at in self.texts]
        if self.ending:
            answer, *endings = (record[at] for at in self.ending)
            if (right := str(answer).strip().removesuffix(".0")) not in ("1", "2"):
                return bad_record(place, "does not say which ending is right")
            cells.append(endings[int(right) - 1])
        is_one_text = len(cells) == 1 and not isinstance(cells[0], list)
        pieces = [one for cell in cells for one in (cell if isinstance(cell, list) else [cell])]
        given = [_decoded(piece) for piece in pieces if not _is_missing(piece)]
        texts = [encodable(piece) for piece in given if isinstance(piece, str)]
        if len(texts) < len(given):
            return bad_record(place, f"has something other than text in {self.described}")
        if not texts:
            return bad_record(place, f"has no text in {self.described}")
        label = None if self.name is None else record[self.name]
        name = None if _is_missing(label) else encodable(str(_decoded(label))).strip()
        read_as = f"{read_as}, from {self.described}"
        if is_one_text:
            return Document(texts[0], name, read_as=read_as)
        text, sentences = joined([piece.strip() for piece in texts])
        return Document(text, name, sentences=sentences, read_as=read_as)


@lru_cache(maxsize=256)
def choose(names: tuple[str, ...], wanted: tuple[str, ...]) -> Columns:
    """`wanted` may name the columns of several files, so those that are here will do."""
    plain = _best_spelt(names, wanted)
    if wanted:
        texts = [plain.index(name) for name in dict.fromkeys(map(_plain, wanted)) if name in plain]
    else:
        texts = _by_their_names(plain, names)
    if not texts:
        if not wanted:
            raise _ambiguous(f"no text column among {_listed(names)}")
        cause = f"has only {_listed(names)}: add its text column to ingest.text_columns"
        raise UnreadableError(cause, "ambiguous file")
    if doubled := next((names[at] for at in texts if plain.count(plain[at]) > 1), None):
        raise UnreadableError(f"has two columns called {doubled}: rename one", "ambiguous file")
    is_cloze = all(name in plain for name in _ENDING) and plain[texts[-1]] == "inputsentence4"
    return Columns(
        tuple(texts),
        _listed([names[at] for at in texts]) + " and the right ending" * is_cloze,
        next((plain.index(name) for name in _ID_NAMES if name in plain), None),
        tuple(map(plain.index, _ENDING)) if is_cloze else (),
    )


def names_a_story(names: Sequence[str], wanted: Sequence[str]) -> bool:
    known = set(map(_plain, wanted)) or {"text", *_TEXT_NAMES}
    return any(
        name in known or (not wanted and _SENTENCE.fullmatch(name)) for name in map(_plain, names)
    )


def _best_spelt(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The plain names, with a blank for "_id" where there is an "id" too."""
    spelt = [(_plain(name), name) for name in names]
    ranks = [(plain, (name in wanted, name == plain, name.isalnum())) for plain, name in spelt]
    best = dict(sorted(ranks))
    return [plain if rank == best[plain] else "" for plain, rank in ranks]


def _by_their_names(plain: list[str], names: Sequence[str]) -> list[int]:
    if "text" in plain:
        return [plain.index("text")]
    numbered = ((_SENTENCE.fullmatch(name), at) for at, name in enumerate(plain))
    sentences = [at for _, at in sorted((int(match[1]), at) for match, at in numbered if match)]
    choices = [[at] for at, name in enumerate(plain) if name in _TEXT_NAMES]
    choices += [sentences] if sentences else []
    if len(choices) > 1:
        options = " or ".join(_listed([names[at] for at in choice]) for choice in choices)
        raise _ambiguous(f"text in either {options}")
    return choices[0] if choices else []


def _ambiguous(cause: str) -> UnreadableError:
    return UnreadableError(
        f"has {cause}: choose with --set ingest.text_columns=NAME", "ambiguous file"
    )


def _listed(names: Sequence[str]) -> str:
    shown = [f'"{encodable(name.strip()[:40])}"' for name in names[:_NAMES_SHOWN]]
    return ", ".join(shown + ["…"] * (len(names) > _NAMES_SHOWN)) or "no fields"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def _decoded(value: object) -> object:
    """Older Parquet writers store strings as plain bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


# MERGED JSON Lines: one document, or one ready-made chain, a line.
_JSON = re.compile(r'\s*+(?P<array>\[)?\s*+\{\s*"[^"]*"\s*:')


def recognises(file: File) -> bool:
    """Prose may have a line of JSON above it, that describes it."""
    if not (start := _JSON.match("".join(file.head[:100]))):
        return False
    first, *rest = filter(None, map(str.strip, file.head))
    if start["array"] or not first.endswith("}") or not rest or rest[0].startswith("{"):
        return True
    found = _document(first, "", file.config.text_columns)
    return isinstance(found, Document) and not found.chain


def read(file: File) -> Iterator[Document | Problem]:
    if (start := _JSON.match("".join(file.head[:100]))) and start["array"]:
        raise UnreadableError("it is one JSON array: save it as JSON Lines, an object on each line")
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            yield _document(line, f"line {number}", file.config.text_columns)


def _document(line: str, place: str, wanted: tuple[str, ...]) -> Document | Problem:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return bad_record(place, "is not JSON")
    if not isinstance(record, dict):
        return bad_record(place, "is not a JSON object")
    if "events" in record and not names_a_story([*record], wanted):
        return _chain(record, place)
    try:
        chosen = choose(tuple(record), wanted)
    except UnreadableError as error:
        return bad_record(place, str(error))
    return chosen.document([*record.values()], place, "JSON Lines")


def _chain(record: dict[str, Any], place: str) -> Document | Problem:
    try:
        chain = parse_chain(record)
        # Only the tagger could find a string's verb, and no model has a part in reading a corpus.
        if not all(event.predicate for event in chain.events):
            raise InputError(
                'has an event that is a string: give each as {"predicate": …, "text": …}, '
                "or have them tagged as sentences with --set ingest.text_columns=events"
            )
        return chain.document()
    except InputError as flaw:
        return bad_record(place, str(flaw))
