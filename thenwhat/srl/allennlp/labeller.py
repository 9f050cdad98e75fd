"""A labeller for an archive's model, which reads a sentence once for each verb."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokenizers.models import WordPiece

from thenwhat.errors import InputError
from thenwhat.nn.batching import by_length
from thenwhat.srl.allennlp.archive import Archive, archive_errors
from thenwhat.srl.frames import Frame, Words, spans_from_tags

_TOKENS_PER_BATCH = 2048
_UNKNOWN_WORD = "\ufffd"


class Predicate(NamedTuple):
    words: Words
    verb: int


FindVerbs = Callable[[Sequence[Words]], list[list[int]]]
Tag = Callable[[Sequence[Predicate]], list[list[str]]]

_PROBE_SENTENCES = (
    Predicate(["She", "gave", "him", "a", "book", "."], 1),
    Predicate(["The", "men", "said", "that", "they", "wanted", "more", "time", "."], 2),
)


class ArchiveTokenizer:
    """Tokenizes words as AllenNLP's reader does: straight to WordPiece, with no normalizer."""

    def __init__(self, archive: Archive) -> None:
        ids = {token: i for i, token in enumerate(archive.vocab)}
        self._model = WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=100)
        self._uncased = archive.uncased
        self.cls_id, self.sep_id = ids["[CLS]"], ids["[SEP]"]

    def encode(self, word: str) -> list[int]:
        parts = (word.lower() if self._uncased else word).split()
        return [token.id for part in parts for token in self._model.tokenize(part)]


class _Window(NamedTuple):
    sentence: int
    offset: int
    predicate: Predicate
    token_count: int


class ArchiveLabeller:
    """Combines a verb finder with a function that tags one predicate's arguments."""

    uses_pins = False  # it is chosen to have the paper's own frames

    def __init__(self, archive: Archive, find_verbs: FindVerbs, tag: Tag) -> None:
        self._find_verbs, self._tag = find_verbs, tag
        self._tokenizer = ArchiveTokenizer(archive)
        self._max_length = archive.bert_config.max_position_embeddings - 2
        check_for_tags(archive, tag)

    def frames(
        self,
        sentences: Sequence[Words],
        verbs: Sequence[Sequence[int]] | None = None,
        *,
        nouns: bool = False,
    ) -> list[list[Frame]]:
        """The frames of the `verbs` given, or else of those that are found. It finds no nouns."""
        sentences = [[self._encodable(word) for word in words] for words in sentences]
        verbs = self._find_verbs(sentences) if verbs is None else verbs
        windows = [
            window
            for number, (words, positions) in enumerate(zip(sentences, verbs, strict=True))
            for window in self._windows(number, words, positions)
        ]
        frames_by_sentence: list[list[Frame]] = [[] for _ in sentences]
        for batch in by_length(windows, lambda window: window.token_count, _TOKENS_PER_BATCH):
            tagged = self._tag([window.predicate for window in batch])
            for window, tags in zip(batch, tagged, strict=True):
                frame = frame_from_tags(tags, window.predicate.verb)
                frames_by_sentence[window.sentence].append(frame.shifted(window.offset))
        return [sorted(frames, key=lambda frame: frame.verb) for frames in frames_by_sentence]

    def _encodable(self, word: str) -> str:
        """Replace a word of no tokens, which would take its neighbour's tag, or of too many."""
        return word if 0 < len(self._tokenizer.encode(word)) <= self._max_length else _UNKNOWN_WORD

    def _windows(self, sentence: int, words: Words, verbs: Sequence[int]) -> Iterator[_Window]:
        """Each verb with as much of its sentence around it as fits in BERT."""
        sizes = [len(self._tokenizer.encode(word)) for word in words]
        for verb in verbs:
            start, end, size = verb, verb + 1, sizes[verb]
            while True:
                before = size
                if start > 0 and size + sizes[start - 1] <= self._max_length:
                    start, size = start - 1, size + sizes[start - 1]
                if end < len(words) and size + sizes[end] <= self._max_length:
                    end, size = end + 1, size + sizes[end]
                if size == before:
                    break
            yield _Window(sentence, start, Predicate(words[start:end], verb - start), size)


def check_for_tags(archive: Archive, tag: Tag) -> None:
    """Refuse weights that tag nothing, which would otherwise look like a fault of the text."""
    if all(set(tags) == {"O"} for tags in tag(_PROBE_SENTENCES)):
        with archive_errors(archive.path):
            raise InputError("it tags every word of plain sentences as O, even their verbs")


def frame_from_tags(tags: Sequence[str], verb: int) -> Frame:
    """Make the verb, and no other word, begin V, and begin any span that has lost its B.

    Tags that are valid over tokens need not be valid over each word's first token.
    """
    repaired: list[str] = []
    for i, tag in enumerate(tags):
        role = tag[2:]
        continues = tag.startswith("I-") and i > 0 and repaired[-1][2:] == role
        if i == verb:
            repaired.append("B-V")
        elif continues:
            repaired.append(tag)
        else:
            repaired.append("O" if role in ("", "V") else f"B-{role}")
    return Frame(verb, spans_from_tags(repaired))
