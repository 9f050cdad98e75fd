"""Find the words of a passage that may refer to a character: pronouns, names, nouns for people."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thenwhat.linking import STOPWORDS
from thenwhat.linking.rows import EventRow

Gender = Literal["he", "she"]


def _genders(he: str, she: str, either: str = "") -> dict[str, Gender | None]:
    listed: dict[Gender | None, str] = {"he": he, "she": she, None: either}
    return {word: gender for gender, words in listed.items() for word in words.split()}


_NARRATOR = {"i", "me", "myself", "we", "us", "ourselves"}
_PRONOUNS = _genders("he him his himself", "she her hers herself")
_TITLES = _genders(
    "mr sir lord uncle master king prince father brother captain colonel major general",
    "mrs ms miss madame madam lady aunt queen princess mother sister",
    "dr doctor professor judge cousin old little young poor",
)
_PEOPLE = _genders(
    """man boy lad fellow gentleman father dad papa son brother uncle husband grandfather grandpa
    king prince master chief captain skipper policeman sailor soldier waiter youth chap""",
    """woman girl lady mother mom mum mamma mama ma daughter sister aunt wife grandmother grandma
    granny queen princess maid widow waitress""",
    """child baby friend doctor teacher stranger farmer clerk driver officer servant neighbor
    neighbour conductor cashier nurse owner leader visitor lawyer professor hunter guide
    prisoner""",
)
_SPEECH_VERBS = {"said", "says", "replied", "answered", "cried", "shouted", "exclaimed"}
_WORD = re.compile(r"[^\W\d_]+")
# What may stand before and after a reference in an argument that is about it.
_BEFORE = re.compile(
    r"""(.{1,40}\ and\ )? ((to|at|by|with|for|from|on|upon|after|towards?)\ )?
        ((the|an?|this|that|his|her|my|our|their|\w+'s)\ ([\w-]+\ ){0,2})?""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER = re.compile(r"$|[,.]| (and|who|whom|\w+self|all|both|too|of|in|with)\b")
_CORE_ROLE = re.compile(r"ARG[0-4]|ARGM-COM|ARGM-GOL")


@dataclass
class Reference:
    kind: Literal["narrator", "pronoun", "name", "noun"]
    key: str  # the same for all references that are worded alike
    gender: Gender | None
    sentence: int
    is_new: bool = False  # "a man" is not the last man
    opens_sentence: bool = False  # so its capital proves nothing
    subject_of: set[int] = field(default_factory=set)  # the events that it takes part in
    object_of: set[int] = field(default_factory=set)


def find_references(events: Sequence[EventRow]) -> list[Reference]:
    """A passage's references, in the order of the text."""
    # Arguments overlap, so the same reference is seen more than once.
    by_offset: dict[int, Reference] = {}
    sentence_starts: dict[int, int] = {}
    for event in events:
        first = min(span["start"] for span in [event, *event["arguments"]])
        sentence = event["sentence"]
        sentence_starts[sentence] = min(first, sentence_starts.get(sentence, first))
    for event in events:
        for argument in event["arguments"]:
            text, offset = argument["text"], argument["start"]
            for start, end, scanned in _scan(text, event["sentence"]):
                reference = by_offset.setdefault(offset + end, scanned)
                reference.opens_sentence |= offset + start == sentence_starts[event["sentence"]]
                if _CORE_ROLE.fullmatch(argument["role"]) and _is_about(text, start, end):
                    is_subject = offset < event["start"]
                    (reference.subject_of if is_subject else reference.object_of).add(event["row"])
    references = [by_offset[offset] for offset in sorted(by_offset)]
    if any(_is_direct_speech(event) for event in events):
        # Where others speak, "I" is several people.
        return [reference for reference in references if reference.kind != "narrator"]
    return references


def _is_direct_speech(event: EventRow) -> bool:
    return event["predicate"].lower() in _SPEECH_VERBS and any(
        argument["start"] < event["start"] or '"' in argument["text"]
        for argument in event["arguments"]
        if argument["role"] == "ARG1"
    )


def _is_about(text: str, start: int, end: int) -> bool:
    return bool(_BEFORE.fullmatch(text, 0, start) and _AFTER.match(text, end))


def _scan(text: str, sentence: int) -> Iterator[tuple[int, int, Reference]]:
    """The references in an argument's text, each after its start and end."""
    words, i = list(_WORD.finditer(text)), 0
    while i < len(words):
        word, name_length = words[i][0].lower(), _name_length(text, words, i)
        length = max(name_length, 1)
        start, end = words[i].start(), words[i + length - 1].end()
        if word in _NARRATOR:
            yield start, end, Reference("narrator", "I", None, sentence)
        elif word in _PRONOUNS:
            yield start, end, Reference("pronoun", word, _PRONOUNS[word], sentence)
        elif word in _PEOPLE and length == 1:
            is_new = any(before[0].lower() in ("a", "an") for before in words[max(i - 2, 0) : i])
            yield start, end, Reference("noun", word, _PEOPLE[word], sentence, is_new)
        elif name_length:
            parts = [part[0].lower() for part in words[i : i + length]]
            yield start, end, Reference("name", *_key_and_gender(parts), sentence)
        i += length


def _name_length(text: str, words: Sequence[re.Match[str]], first: int) -> int:
    """How many capitalised words make up the name that starts at `first`, if one does."""
    i = first
    while i < len(words) and words[i][0][0].isupper():
        word = words[i][0].lower()
        is_apart = i > first and text[words[i - 1].end() : words[i].start()] not in (" ", ". ", "-")
        if is_apart or (word in STOPWORDS and word not in _TITLES):
            break
        i += 1
    return i - first


def _key_and_gender(parts: Sequence[str]) -> tuple[str, Gender | None]:
    """Tom Swift is Tom and Mr. Swift is Swift, but Mrs. Swift and Miss Swift are others."""
    name = next((part for part in parts if part not in _TITLES), parts[-1])
    gender = next((_TITLES[part] for part in parts if _TITLES.get(part)), None)
    return (f"{parts[0]} {name}" if parts[0] in ("mrs", "miss", "ms") else name), gender
