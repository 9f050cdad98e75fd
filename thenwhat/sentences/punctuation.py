"""Split one paragraph into sentences, by its punctuation. A line break counts as a space.

Every rule looks a bounded distance from its stop, which keeps the time linear.
"""

import re
from itertools import groupby, pairwise

from thenwhat.sentences import lexicon
from thenwhat.text import Offsets

_CONTEXT = 80  # characters on either side of a stop
_MAX_ABBREVIATION_LENGTH = 4
_MAX_OPENING_PHRASE_WORDS = 5
# A lookbehind has a fixed width, so there is one for each length.
_NOT_AFTER_AN_ABBREVIATION = "".join(
    rf"(?<!\b(?i:{'|'.join(map(re.escape, words))})\.)"
    for _, words in groupby(
        sorted(
            lexicon.PREFIXES | lexicon.TITLES | lexicon.ABBREVIATIONS | lexicon.NUMBER_LABELS,
            key=len,
        ),
        key=len,
    )
)
# It starts with a character class, which `re` scans for quickly. Most ends are `plain` or
# `final`, and need no further look.
_STOP = re.compile(
    rf"""[.!?…] (?:
        (?<=[a-z]{{2}}[.!?]) (?=\s++["“]?[A-Z]) {_NOT_AFTER_AN_ABBREVIATION} (?P<plain>)
      | ["”]? \Z (?P<final>)
      | (?<=[a-z]{{2}}[.!?]) (?=[A-Z][a-z]++\s) (?P<unspaced>)
      | (?:[.!?…] | \s++\.(?!\w))*+
        (?P<closing> (?:["'”’»)\]_*] | \[\d{{1,3}}\] | \s++(?:''|['‘’»)\]]|-RRB-)(?!\S))*+ )
        (?P<loose_quote> \s++["“”](?!\S) )?
        (?= \s++ (?P<opening>[\W_]{{0,12}}+) (?P<next>[^\W_]*+) )?
    )""",
    re.VERBOSE,
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_FIRST_LETTER = re.compile(r"(?<![^\W_])[^\W\d_]")
_WORD_JOINER = re.compile(r"""["“‘(\[_*:—–-]|…|\.{3}""")
_INITIALISM = re.compile(r"(?:[A-Za-z][a-z]?\.)+[A-Za-z]")
_TIME_OF_DAY = re.compile(r"[\d:.]*[ap]\.m", re.IGNORECASE)
_SHILLINGS_OR_PENCE = re.compile(r"\d\d?[sd]")
_NO_VOWEL = re.compile(r"(?i:[b-df-hj-np-tv-xz])[b-df-hj-np-tv-xz]+")
_LABEL = re.compile(r"(?:[IVXLC]{2,}|[A-Z]-?\d+|[B-HJ-Z])\b")
_COMMAND = re.compile(r"[A-Z][a-z]+ (?:the|a|an|it|them|your)\b")
_STREET = re.compile(
    r"\b(?:on|onto|along|down|up|off|\d+) (?:(?!Mount|Port|Fort|Rue)[A-Z\d]\w+ ){1,2}(?:St|Dr)$"
)
# What continues "6 a.m." or "Acme Inc.", though it has a capital.
_CAPITALIZED_CONTINUATION = re.compile(
    r"""(?: (?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days? | (?:Mon|Tues?|Wed|Thu|Thurs|Fri|Sat|Sun)\.
          | (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?\ \d+
          | [A-Z]{1,3}[SD]T | [ECMP]T | GMT | UTC | [CEW]ET | Eastern | Central | Mountain | Pacific
          | (?:[A-Z]\w+\ ){1,3}[Tt]ime | Christmas | Easter | New\ Year
          | CEO | Chairman | Chief | President | Day | Ave | Avenue | Blvd | Boulevard | Ltd | Inc
        ) (?!\w) (?!\ (?:was|is|came|will|had)\b)""",
    re.VERBOSE,
)
_SPEAKER = re.compile(
    r"""(?: (?:[A-Z][\w'’-]*\.?\ (?:(?:and|de|la|van|von)\ )?){1,4} | (?:i|you|he|she|we|they)\  )
        (?:\w+ly\ )?""",
    re.VERBOSE,
)
_WORDS = re.compile(r"\w+|[.,;!?]")
_ITEM_NUMBER = re.compile(r"(?:[•⁃] ?)?(?:\d{1,2}|[a-z])")


def split_paragraph(text: str) -> list[Offsets]:
    """The offsets of a paragraph's sentences, without the white space between them."""
    sentences, start = [], 0
    for end in _sentence_ends(text):
        sentence = text[start:end].lstrip()
        if sentence[:1].isalnum() or _ALPHANUMERIC.search(sentence):
            sentences.append((end - len(sentence), end))
        start = end
    return sentences


def ends_between(above: str, below: str) -> bool:
    """Whether a sentence would end at the break between two lines, were it a space."""
    above = above.rstrip()[-_CONTEXT:]
    return len(above) in _sentence_ends(f"{above} {below[:_CONTEXT]}")


def _sentence_ends(text: str) -> list[int]:
    ends = []
    start = quotes = counted = 0
    for stop in _STOP.finditer(text):
        end = stop.end()
        if stop.lastgroup not in ("plain", "final"):
            if stop["loose_quote"]:
                # With a space on both sides, a quotation mark closes only if one is open.
                quotes += sum(text.count(mark, counted, end) for mark in '"“”')
                counted = end
                if quotes % 2:
                    end = stop.end("closing")
            if not _is_end(text, start, stop, is_closed=end > stop.start("closing")):
                continue
        ends.append(end)
        start = end
    last = len(text.rstrip())
    return [*ends, last] if last > start else ends


def _is_end(text: str, start: int, stop: re.Match[str], is_closed: bool) -> bool:
    """Whether a stop ends the sentence that began at `start`."""
    position = stop.start()
    if stop["unspaced"] is not None:
        word = _words_before(text, start, position)[-1].lower()
        return word.isalpha() and word not in lexicon.PREFIXES and word not in lexicon.TITLES
    following = stop["next"]
    if following is None or stop["opening"].startswith((",", ";", ".")):
        return False
    marks = text[position : stop.start("closing")]
    if text.endswith(("(", "["), start, position):  # an editor's mark: "[...]", "(?)"
        is_after_a_word = text[max(start, position - 3) : position - 1].strip()[-1:].isalpha()
        return is_after_a_word and not stop["opening"] and _is_starter(stop) and following != "I"
    if is_closed:
        return _ends_after_closing(text, start, stop, marks)
    if marks == ".":
        return _ends_at_full_stop(text, start, stop)
    if "!" in marks or "?" in marks:
        return not following.islower() or _ends_before_lower_case(text, start, stop)
    dots = marks.count(".") + 3 * marks.count("…")
    # Three dots are often a pause, and "I" has a capital wherever it stands.
    return following[:1].isupper() and (dots != 3 or following != "I")


def _ends_after_closing(text: str, start: int, stop: re.Match[str], marks: str) -> bool:
    """Decide a stop that a quotation mark or a bracket follows."""
    following = stop["next"]
    if stop[0] == ".)" and _is_item_number(_words_before(text, start, stop.start())):
        return False
    if following.islower():
        is_a_pause = marks.count(".") > 1 or "…" in marks
        if is_a_pause or _is_cased(text, start):
            return False
        return bool(stop["opening"]) or not _is_speech_tag(_text_after(stop), marks)
    if stop["opening"] or (following != "I" and _is_starter(stop)):
        return True
    return not _is_speech_tag(_text_after(stop), marks)


def _is_speech_tag(text: str, marks: str) -> bool:
    """Whether a text opens by saying who spoke: "Tom cried", "asked the guard"."""
    if text[:1].islower():
        words = _WORDS.findall(text)[:4]
    elif speaker := _SPEAKER.match(text):
        words = _WORDS.findall(text, speaker.end())[:2]
        if not words or words[0] not in lexicon.SPEECH_VERBS:
            return False
    else:
        return False
    for word, following in pairwise([*words, ""]):
        if word in lexicon.SPEECH_VERBS:
            # Speech with a full stop is complete, unless a bare "she said." follows.
            return marks != "." or following in (".", ",")
        if not word.isalnum():
            break
    return False


def _ends_before_lower_case(text: str, start: int, stop: re.Match[str]) -> bool:
    """Decide a "?" or "!" that a word in lower case follows."""
    after = _text_after(stop)
    speaker = _SPEAKER.match(after)
    verb, following, *_ = [*_WORDS.findall(after, speaker.end() if speaker else 0), "", ""]
    if verb in lexicon.SPEECH_VERBS and (not speaker or following in (".", ",")):
        return False
    if stop["next"] == "i" or not _is_cased(text, start):
        return True
    # Older prose goes on after an exclamation: "Alas! he was gone."
    return "?" in stop[0] and stop["next"] in lexicon.SUBJECTS


def _ends_at_full_stop(text: str, start: int, stop: re.Match[str]) -> bool:
    position, following = stop.start(), stop["next"]
    if text[position - 1 : position].isspace():  # tokenized, so no abbreviation's
        return True
    words = _words_before(text, start, position)
    word = _last_word(words[-1])
    if word.lower() in lexicon.PREFIXES and word not in ("V", "MS"):
        return False
    if _is_item_number(words):
        return False
    if following[:1].isdigit():
        is_label = word.lower() in lexicon.NUMBER_LABELS and words[-2:] != ["said", "no"]
        return not (is_label or _is_abbreviation(word) or _NO_VOWEL.fullmatch(word))
    if following.islower():
        if not _is_cased(text, start):
            is_subject = following in lexicon.SUBJECTS and not _is_opening_phrase(words)
            return is_subject or not _is_abbreviation(word)
        if _is_abbreviation(word):
            return False
        if _NO_VOWEL.fullmatch(word):
            return following in lexicon.PRONOUNS
        return len(word) > _MAX_ABBREVIATION_LENGTH or following not in lexicon.CONNECTIVES
    return not following or _ends_before_capital(words, word, stop)


def _ends_before_capital(words: list[str], word: str, stop: re.Match[str]) -> bool:
    """Decide a full stop that follows `words`, the last of which is `word`."""
    key, after = word.lower(), _text_after(stop)
    if key in lexicon.NUMBER_LABELS and _LABEL.match(after):
        return False
    if not _is_abbreviation(word):
        return True
    is_starter_next = _is_starter(stop)
    if key in lexicon.TITLES:
        is_suffix = key == "sr" and len(words) > 2 and words[-2].istitle() and words[-2].isalpha()
        is_title = (word[0].isupper() and not is_suffix) or key in ("dr", "prof", "mt")
        return is_starter_next or not is_title or bool(_STREET.search(" ".join(words)))
    if len(word) == 1:
        return is_starter_next or not (after[1:2] == "." or _is_initial(words, word, after))
    if _is_opening_phrase(words) or _CAPITALIZED_CONTINUATION.match(after):
        return False
    if _INITIALISM.fullmatch(word) and not _TIME_OF_DAY.fullmatch(word):
        return is_starter_next or stop["next"] in ("Mr", "Mrs", "Ms")
    return is_starter_next or stop["opening"] != "("


def _is_starter(stop: re.Match[str]) -> bool:
    """Whether the word after a stop is one that starts sentences, and not an initial."""
    word = stop["next"]
    is_initial = len(word) == 1 and stop.string.startswith(".", stop.end("next"))
    return word[:1].isupper() and word.lower() in lexicon.STARTERS and not is_initial


def _is_initial(words: list[str], letter: str, after: str) -> bool:
    """Whether a letter is part of a name, rather than the pronoun, a unit or a label."""
    previous = words[-2] if len(words) > 1 else ""
    if letter.islower() or previous.lower() in lexicon.LETTER_LABELS or _COMMAND.match(after):
        return False
    if letter == "I":
        return len(words) > 2 and previous.istitle() and previous[-1] not in ",;:"
    is_unit = letter in "CFKVW" and previous[-1:] in tuple("0123456789°")
    return not is_unit


def _is_abbreviation(word: str) -> bool:
    key = word.lower()
    return (
        key in lexicon.ABBREVIATIONS
        or key in lexicon.TITLES
        or (len(word) == 1 and word.isalpha())
        or (key in lexicon.CAPITALIZED_ABBREVIATIONS and word.istitle())
        or any(form.fullmatch(word) for form in (_INITIALISM, _TIME_OF_DAY, _SHILLINGS_OR_PENCE))
    )


def _is_item_number(words: list[str]) -> bool:
    """Whether a sentence so far is only "2", or leads up to a list: "Do this: 1"."""
    if len(words) > 1 and words[-2].endswith(":"):
        return words[-1] == "1"
    return len(words) <= 2 and bool(_ITEM_NUMBER.fullmatch(" ".join(words)))


def _is_opening_phrase(words: list[str]) -> bool:
    """Whether the words are too few for a sentence: "At 5 a.m", "In the U.S"."""
    return (
        len(words) <= _MAX_OPENING_PHRASE_WORDS
        and words[0].lstrip("\"'“‘(_").lower() in lexicon.PREPOSITIONS
        and not any(
            word.endswith((",", "ed")) or word.lower() in lexicon.PRONOUNS for word in words
        )
    )


def _is_cased(text: str, start: int) -> bool:
    """Whether a sentence starts with a capital, so that the next one would too."""
    letter = _FIRST_LETTER.search(text, start, start + _CONTEXT)
    return not letter or letter[0].isupper()


def _words_before(text: str, start: int, position: int) -> list[str]:
    return text[max(start, position - _CONTEXT) : position].split() or [""]


def _last_word(token: str) -> str:
    """A token without what is joined to its front, such as a bracket or a dash."""
    return _WORD_JOINER.split(token.rstrip("_"))[-1].lstrip("'’`")


def _text_after(stop: re.Match[str]) -> str:
    start = stop.start("next")
    return " ".join(stop.string[start : start + _CONTEXT].replace("_", "").split())
