"""Make a hyphenated verb one predicate: "re-entered", "double-checked"."""

from collections.abc import Sequence

from thenwhat.srl.frames import Frame, Span, Words
from thenwhat.srl.verb_groups import is_core
from thenwhat.srl.wording import Sentence


def without_prefixes(words: Words) -> list[str]:
    """The words that a labeller is shown. It reads a word by its start, and misses "co-wrote"."""
    return [
        word.partition("-")[2] if "-" in word[1:4] and word[0].isalpha() else word for word in words
    ]


def join_compounds(sentence: Sentence, frames: Sequence[Frame]) -> tuple[Sentence, Sequence[Frame]]:
    """Merge the words of each compound verb, which the treebank splits at its hyphen."""
    if "-" not in sentence.words:
        return sentence, frames
    for i in reversed(range(len(frames))):
        if i < len(frames) and (first := _compound_start(sentence, frames[i])) is not None:
            sentence, frames = _merged(sentence, frames, first)
    return sentence, frames


def _compound_start(sentence: Sentence, frame: Frame) -> int | None:
    """Where the verb's compound starts. That of "state-owned" is an argument, and stays apart."""
    _, offsets, words = sentence
    for first in () if frame.is_noun else (frame.verb - 2, frame.verb):
        if not (first >= 0 and first + 2 < len(words) and words[first + 1] == "-"):
            continue
        is_tight = offsets[first + 2][0] - offsets[first][1] == 1
        inside = (span for span in frame.spans if first <= span.start and span.end <= first + 3)
        are_words = words[first].isalpha() and words[first + 2].isalpha()
        if is_tight and are_words and not any(is_core(span.role) for span in inside):
            return first
    return None


def _merged(
    sentence: Sentence, frames: Sequence[Frame], first: int
) -> tuple[Sentence, list[Frame]]:
    """Make one word of three. If several of them have a frame, the last verb's is kept."""
    text, offsets, words = sentence
    end = first + 3
    merged = Sentence(
        text,
        [*offsets[:first], (offsets[first][0], offsets[end - 1][1]), *offsets[end:]],
        [*words[:first], "".join(words[first:end]), *words[end:]],
    )

    def moved(position: int) -> int:
        return position if position < first else max(position - 2, first)

    kept = [frame for frame in frames if first <= frame.verb < end and not frame.is_noun][-1]
    renumbered = []
    for frame in frames:
        if first <= frame.verb < end and frame is not kept:
            continue
        spans = [Span(role, moved(start), moved(stop - 1) + 1) for role, start, stop in frame.spans]
        if frame is kept:
            spans = [trimmed for span in spans if (trimmed := _outside_verb(span, first))]
        renumbered.append(Frame(moved(frame.verb), tuple(spans), frame.is_noun))
    return merged, renumbered


def _outside_verb(span: Span, verb: int) -> Span | None:
    """An argument less the verb, which it may now overlap."""
    role, start, end = span
    if role == "V" or not start <= verb < end:
        return span
    if start < verb:
        return Span(role, start, verb)
    return Span(role, verb + 1, end) if verb + 1 < end else None
