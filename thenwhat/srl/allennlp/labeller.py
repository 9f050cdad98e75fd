"""Frames from a model that reads a sentence once for each verb, whichever way it is run."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.nn.batching import by_length
from thenwhat.srl.allennlp.archive import Archive, archive_errors
from thenwhat.srl.allennlp.pieces import Pieces
from thenwhat.srl.frames import Frame, Words, spans_from_tags

_PIECES_PER_BATCH = 2048
_UNKNOWN_WORD = "\ufffd"


class Predicate(NamedTuple):
    words: Words
    verb: int


FindVerbs = Callable[[Sequence[Words]], list[list[int]]]
Tag = Callable[[Sequence[Predicate]], list[list[str]]]

_PLAIN_SENTENCES = (
    Predicate(["She", "gave", "him", "a", "book", "."], 1),
    Predicate(["The", "men", "said", "that", "they", "wanted", "more", "time", "."], 2),
)


class _Window(NamedTuple):
    sentence: int
    offset: int
    predicate: Predicate
    pieces: int


class ArchiveLabeller:
    def __init__(self, archive: Archive, find_verbs: FindVerbs, tag: Tag) -> None:
        self._find_verbs, self._tag = find_verbs, tag
        self._pieces = Pieces(archive)
        self._room = archive.shape.max_position_embeddings - 2
        check_for_tags(archive, tag)

    def frames(
        self, sentences: Sequence[Words], verbs: Sequence[Sequence[int]] | None = None
    ) -> list[list[Frame]]:
        """Each sentence's frames: of the `verbs` given, or else of those that are found."""
        sentences = [[self._readable(word) for word in words] for words in sentences]
        verbs = self._find_verbs(sentences) if verbs is None else verbs
        windows = [
            window
            for number, (words, own) in enumerate(zip(sentences, verbs, strict=True))
            for window in self._windows(number, words, own)
        ]
        found: list[list[Frame]] = [[] for _ in sentences]
        for batch in by_length(windows, lambda window: window.pieces, _PIECES_PER_BATCH):
            tagged = self._tag([window.predicate for window in batch])
            for window, tags in zip(batch, tagged, strict=True):
                frame = frame_from_tags(tags, window.predicate.verb)
                found[window.sentence].append(frame.shifted(window.offset))
        return [sorted(frames, key=lambda frame: frame.verb) for frames in found]

    def _readable(self, word: str) -> str:
        """A word of no pieces would take its neighbour's tag, and one of too many fits nowhere."""
        return word if 0 < len(self._pieces.of(word)) <= self._room else _UNKNOWN_WORD

    def _windows(self, sentence: int, words: Words, verbs: Sequence[int]) -> Iterator[_Window]:
        """Of a sentence too long for BERT, each verb is shown as much around it as fits."""
        sizes = [len(self._pieces.of(word)) for word in words]
        for verb in verbs:
            start, end, size = verb, verb + 1, sizes[verb]
            while True:
                before = size
                if start > 0 and size + sizes[start - 1] <= self._room:
                    start, size = start - 1, size + sizes[start - 1]
                if end < len(words) and size + sizes[end] <= self._room:
                    end, size = end + 1, size + sizes[end]
                if size == before:
                    break
            yield _Window(sentence, start, Predicate(words[start:end], verb - start), size)


def check_for_tags(archive: Archive, tag: Tag) -> None:
    """Weights of the right shapes may still say nothing, which would pass for a text's fault."""
    if all(set(tags) == {"O"} for tags in tag(_PLAIN_SENTENCES)):
        with archive_errors(archive.path):
            raise InputError("it tags every word of plain sentences as O, even their verbs")


def frame_from_tags(tags: Sequence[str], verb: int) -> Frame:
    """Make the verb, and no other word, begin V, and begin any span that has lost its B.

    Tags that are valid over pieces need not be valid over each word's first piece.
    """
    mended: list[str] = []
    for at, tag in enumerate(tags):
        role = tag[2:]
        continues = tag.startswith("I-") and at > 0 and mended[-1][2:] == role
        if at == verb:
            mended.append("B-V")
        elif continues:
            mended.append(tag)
        else:
            mended.append("O" if role in ("", "V") else f"B-{role}")
    return Frame(verb, spans_from_tags(mended))
