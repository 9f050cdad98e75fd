"""Gather the text that the tagger is distilled over, and add the styles that it lacks by rule."""

import logging
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, pairwise

from lemminflect import getAllLemmas, getInflection

from thenwhat.corpus import read_documents
from thenwhat.corpus.discovery import find_files
from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.errors import InputError
from thenwhat.srl.frames import Labelled, Words
from thenwhat.text import words_of

_MIN_WORDS, _MAX_WORDS = 2, 60
_MODERN_REPEATS = 3  # or the books would drown out the rest
_GOLD_SHARE = 0.1
_MAX_HEADLINE_WORDS = 14
_PRESENT_TENSE_SHARE = 0.6
_LEFT_OUT_OF_HEADLINES = {"a", "an", "the", "."}
_BEFORE_A_PARTICIPLE = {"am", "is", "are", "was", "were", "be", "been", "has", "have", "had"}
_OBJECT_PRONOUNS = {"me", "him", "them"}


def unlabelled_sentences(
    corpus: Sequence[str], gold: Iterable[Labelled], held_out: Iterable[Labelled]
) -> list[Words]:
    """The sentences of a corpus and of `gold`, with headlines and three-word sentences added.

    None is a `held_out` sentence, whatever its case and punctuation, or is made from one.
    """
    held_out_keys = {_key(sentence.words) for sentence in held_out}

    def usable(sentences: Iterable[Words]) -> list[Words]:
        return [
            words
            for words in sentences
            if _MIN_WORDS <= len(words) <= _MAX_WORDS and _key(words) not in held_out_keys
        ]

    books: list[Words] = []
    modern: list[Words] = []
    for document in _documents(corpus):
        (books if document.is_book else modern).extend(usable(_words_by_sentence(document)))
    if not (books or modern):
        raise InputError(f"There is no sentence to distil over in {', '.join(corpus)}.")
    modern += usable(sentence.words for sentence in gold)
    rng = random.Random(0)
    by_rule = usable(chain(_headlines(modern, rng), three_word_sentences(modern, rng)))
    return books + _MODERN_REPEATS * modern + by_rule


def mixed_with_gold(sentences: Sequence[Words], gold: Sequence[Labelled]) -> list[Labelled]:
    """The student's examples: sentences without labels, and enough copies of the gold ones."""
    copies = round(len(sentences) * _GOLD_SHARE / (1 - _GOLD_SHARE) / len(gold))
    return [Labelled(words, [], []) for words in sentences] + max(1, copies) * list(gold)


def headline(words: Words, present_tense: bool) -> list[str]:
    """Reword a sentence as a headline: "The mayor opened a school." as "Mayor opens school"."""
    kept = [word for word in words if word.lower() not in _LEFT_OUT_OF_HEADLINES]
    first = [word[:1].upper() + word[1:] for word in kept[:1]]
    return first + [
        _in_present_tense(word, previous) if present_tense else word
        for previous, word in pairwise(kept)
    ]


def three_word_sentences(sentences: Sequence[Words], rng: random.Random) -> list[Words]:
    """Sentences such as "Mia thanked Omar.", of the names and transitive verbs of `sentences`."""
    vocabulary = {word for words in sentences for word in words}
    names = [
        subject
        for subject, verb, *_ in sentences
        if verb.endswith("ed") and subject != "I" and subject.lower() not in vocabulary
    ]
    verbs = [
        word
        for words in sentences
        for word, following in pairwise(words)
        if following in _OBJECT_PRONOUNS and word.islower() and _verb_lemma(word)
    ]
    if not verbs:
        return []
    return [(name, rng.choice(verbs), rng.choice(names), ".") for name in names]


def _headlines(sentences: Iterable[Words], rng: random.Random) -> Iterator[Words]:
    for words in sentences:
        if len(words) <= _MAX_HEADLINE_WORDS:
            yield headline(words, present_tense=rng.random() < _PRESENT_TENSE_SHARE)


def _in_present_tense(word: str, previous: str) -> str:
    """Change a regular past tense, taking the word before it for its subject."""
    is_past = word.endswith("ed") and previous.lower() not in _BEFORE_A_PARTICIPLE
    if not (is_past and (lemma := _verb_lemma(word))) or lemma == word:
        return word
    is_plural = previous.endswith("s") or previous.lower() in {"i", "you", "we", "they"}
    return lemma if is_plural else next(iter(getInflection(lemma, "VBZ")), lemma)


@cache
def _verb_lemma(word: str) -> str | None:
    return next(iter(getAllLemmas(word, "VERB").get("VERB", ())), None)


def _documents(corpus: Sequence[str]) -> Iterator[Document]:
    for path in find_files(corpus).files:
        for result in read_documents(path):
            if isinstance(result, Problem):
                logging.getLogger(__name__).warning("Skipped in %s: %s.", path, result.detail)
            else:
                yield result


def _words_by_sentence(document: Document) -> Iterator[Words]:
    for sentence in sentences_of(document):
        _, words = words_of(document.text, sentence)
        yield tuple(map(sys.intern, words))  # so that each repeated word is in memory once


def _key(words: Words) -> str:
    """What two copies of a sentence share, however each was tokenized."""
    return "".join(filter(str.isalnum, "".join(words))).casefold()
