"""Choose which named fields of a record hold its text, for CSV, Parquet and JSON Lines."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from thenwhat.corpus.document import Document, Problem, UnreadableError, bad_record, join_sentences
from thenwhat.text import encodable

# Normalized names. A column called "text" is preferred to any of them.
_TEXT_NAMES = {"story", "storytext", "fulltext", "body", "content", "narrative", "passage"}
_TEXT_NAMES |= {"stories", "texts", "contents", "article", "document", "sentences"}
_ID_NAMES = ("id", "storyid", "inputstoryid", "docid", "documentid", "title", "storytitle")
_DATE_NAMES = ("date", "published", "publishedat", "publicationdate", "pubdate", "dct", "createdat")
_SENTENCE = re.compile(r"(?:input)?sent(?:ence)?(\d{1,4})")
# Story Cloze: which ending is right, and the two to choose from.
_ENDING = ("answerrightending", "randomfifthsentencequiz1", "randomfifthsentencequiz2")
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Columns:
    """The positions of a record's text, its name, its date and, for Story Cloze, its endings."""

    texts: tuple[int, ...]
    described: str
    name: int | None = None
    ending: tuple[int, ...] = ()
    date: int | None = None

    def used(self) -> list[int]:
        return sorted(
            {i for i in (*self.texts, *self.ending, self.name, self.date) if i is not None}
        )

    def document(self, record: Sequence[object], place: str, read_as: str) -> Document | Problem:
        cells = [record[i] for i in self.texts]
        if self.ending:
            answer, *endings = (record[i] for i in self.ending)
            if (correct := str(answer).strip().removesuffix(".0")) not in ("1", "2"):
                return bad_record(place, "does not say which ending is right")
            cells.append(endings[int(correct) - 1])
        is_one_text = len(cells) == 1 and not isinstance(cells[0], list)
        pieces = [piece for cell in cells for piece in (cell if isinstance(cell, list) else [cell])]
        present = [_decoded(piece) for piece in pieces if not _is_missing(piece)]
        texts = [encodable(piece) for piece in present if isinstance(piece, str)]
        if len(texts) < len(present):
            return bad_record(place, f"has something other than text in {self.described}")
        if not texts:
            return bad_record(place, f"has no text in {self.described}")
        name, date = _label(record, self.name), _label(record, self.date)
        read_as = f"{read_as}, from {self.described}"
        if is_one_text:
            return Document(texts[0], name, date=date, read_as=read_as)
        text, sentences = join_sentences([piece.strip() for piece in texts])
        return Document(text, name, sentences=sentences, date=date, read_as=read_as)


@lru_cache(maxsize=256)
def choose_columns(names: tuple[str, ...], requested: tuple[str, ...]) -> Columns:
    """Choose the text columns. `requested` may cover several files, so any of them will do."""
    normalized = _normalize_all(names, requested)
    if requested:
        texts = [
            normalized.index(name)
            for name in dict.fromkeys(map(_normalize, requested))
            if name in normalized
        ]
    else:
        texts = _default_text_columns(normalized, names)
    if not texts:
        if not requested:
            raise _ambiguity_error(f"no text column among {_quote_names(names)}")
        cause = f"has only {_quote_names(names)}: add its text column to ingest.text_columns"
        raise UnreadableError(cause, "ambiguous file")
    if duplicate := next((names[i] for i in texts if normalized.count(normalized[i]) > 1), None):
        raise UnreadableError(f"has two columns called {duplicate}: rename one", "ambiguous file")
    is_cloze = (
        all(name in normalized for name in _ENDING) and normalized[texts[-1]] == "inputsentence4"
    )
    described = _quote_names([names[i] for i in texts])
    return Columns(
        tuple(texts),
        f"{described} and the right ending" if is_cloze else described,
        next((normalized.index(name) for name in _ID_NAMES if name in normalized), None),
        tuple(normalized.index(name) for name in _ENDING) if is_cloze else (),
        next((normalized.index(name) for name in _DATE_NAMES if normalized.count(name) == 1), None),
    )


def has_text_column(names: Sequence[str], requested: Sequence[str]) -> bool:
    known = set(map(_normalize, requested)) or {"text", *_TEXT_NAMES}
    return any(
        name in known or (not requested and _SENTENCE.fullmatch(name))
        for name in map(_normalize, names)
    )


def _normalize_all(names: Sequence[str], requested: Sequence[str]) -> list[str]:
    """Normalize names. Of two that collide, such as "_id" and "id", the worse becomes blank."""
    pairs = [(_normalize(name), name) for name in names]
    ranks = [
        (normalized, (name in requested, name == normalized, name.isalnum()))
        for normalized, name in pairs
    ]
    best = dict(sorted(ranks))
    return [normalized if rank == best[normalized] else "" for normalized, rank in ranks]


def _default_text_columns(normalized: list[str], names: Sequence[str]) -> list[int]:
    if "text" in normalized:
        return [normalized.index("text")]
    numbered = ((_SENTENCE.fullmatch(name), i) for i, name in enumerate(normalized))
    sentences = [i for _, i in sorted((int(match[1]), i) for match, i in numbered if match)]
    choices = [[i] for i, name in enumerate(normalized) if name in _TEXT_NAMES]
    choices += [sentences] if sentences else []
    if len(choices) > 1:
        options = " or ".join(_quote_names([names[i] for i in choice]) for choice in choices)
        raise _ambiguity_error(f"text in either {options}")
    return choices[0] if choices else []


def _ambiguity_error(cause: str) -> UnreadableError:
    return UnreadableError(
        f"has {cause}: choose with --set ingest.text_columns=NAME", "ambiguous file"
    )


def _quote_names(names: Sequence[str]) -> str:
    shown = [f'"{encodable(name.strip()[:40])}"' for name in names[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append("…")
    return ", ".join(shown) or "no fields"


def _normalize(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _label(record: Sequence[object], column: int | None) -> str | None:
    value = None if column is None else record[column]
    return None if _is_missing(value) else encodable(str(_decoded(value))).strip()


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def _decoded(value: object) -> object:
    """Older Parquet writers store strings as plain bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value
