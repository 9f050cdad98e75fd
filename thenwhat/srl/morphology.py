"""The lemma of a word and the inflected forms that it can be, from lemminflect's dictionary."""

from enum import Flag, auto
from functools import lru_cache

from thenwhat.linking import STOPWORDS

_CACHED_WORDS = 2**16


class Form(Flag):
    """A verb's inflection. A spelling can be several: "walked" is `PAST | PARTICIPLE`."""

    BASE = auto()
    PRESENT = auto()  # only where it differs from the base: "walks", "am"
    PAST = auto()
    PARTICIPLE = auto()
    GERUND = auto()


_FORM_OF_TAG = {
    "VB": Form.BASE,
    "VBZ": Form.PRESENT,
    "VBD": Form.PAST,
    "VBN": Form.PARTICIPLE,
    "VBG": Form.GERUND,
}
# Where the dictionary has a gap.
_FORMS = {"am": Form.PRESENT, "are": Form.PRESENT, "got": Form.PAST | Form.PARTICIPLE}


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@lru_cache(_CACHED_WORDS)
def verb_forms(word: str) -> Form:
    """The forms that a verb in lower case can be."""
    import lemminflect  # only now, since it imports spaCy where that is installed

    word = word.rpartition("-")[2]
    if word in _FORMS:
        return _FORMS[word]
    forms = Form(0)
    for lemma in _lemmas(word, "VERB"):
        for tag, spellings in lemminflect.getAllInflections(lemma, "VERB").items():
            if word in spellings:
                forms |= _FORM_OF_TAG.get(tag, Form(0))
    if word.endswith("ed") and Form.BASE not in forms:
        return Form.PAST | Form.PARTICIPLE
    if forms == Form.PAST and not _has_participle_of_its_own(word):
        return Form.PAST | Form.PARTICIPLE
    return forms or _form_by_suffix(word)


@lru_cache(_CACHED_WORDS)
def verb_lemma(word: str, is_base: bool = False) -> str:
    """The lemma of a verb in lower case. "found" is "find", unless it is known to be a base."""
    prefix, hyphen, stem = word.rpartition("-")
    lemmas = _lemmas(stem, "VERB")
    return prefix + hyphen + (stem if is_base and stem in lemmas else lemmas[0])


@lru_cache(_CACHED_WORDS)
def noun_lemma(word: str) -> str:
    """The singular of a noun in lower case."""
    prefix, hyphen, stem = word.rpartition("-")
    return prefix + hyphen + (_lemmas(stem, "NOUN")[0] if stem.endswith("s") else stem)


@lru_cache(_CACHED_WORDS)
def is_only_a_noun(word: str) -> bool:
    import lemminflect

    return word not in STOPWORDS and list(lemminflect.getAllLemmas(word)) == ["NOUN"]


def _lemmas(word: str, part_of_speech: str) -> tuple[str, ...]:
    import lemminflect

    if not (word.isascii() and word.isalpha()):
        return (word,)
    lemmas = lemminflect.getAllLemmas(word, part_of_speech)
    if not lemmas and word.endswith(("ed", "ing", "s")):
        lemmas = lemminflect.getAllLemmasOOV(word, part_of_speech)
    return tuple(filter(None, lemmas.get(part_of_speech, ()))) or (word,)


def _has_participle_of_its_own(past: str) -> bool:
    """The dictionary lists no participle that is spelt like the past, and only one of two."""
    import lemminflect

    participles = lemminflect.getAllInflections(verb_lemma(past), "VERB").get("VBN", ())
    return any(not participle.endswith(("ed", "t", "d")) for participle in participles)


def _form_by_suffix(word: str) -> Form:
    if word.endswith("ing"):
        return Form.GERUND
    if word.endswith("s") and not word.endswith("ss"):
        return Form.PRESENT
    return Form.BASE if verb_lemma(word) == word else Form.PAST | Form.PARTICIPLE
