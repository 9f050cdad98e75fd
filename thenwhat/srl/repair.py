"""Two small words that the role tags can miss, although the event means another thing without."""

from collections.abc import Sequence

from thenwhat.srl.frames import Frame, Span, WordKind, Words

_NEGATIONS = {"not", "n't", "never"}


def with_particle_and_negation(frame: Frame, words: Words, kinds: Sequence[int]) -> Frame:
    """Add an untagged particle just after the verb or its object, or a negation just before it."""
    tagged = {at for span in frame.spans for at in range(span.start, span.end)}
    added = []

    after_object = [span.end for span in frame.spans if span.start == frame.verb + 1]
    for at in [frame.verb + 1, *after_object]:
        if at < len(words) and at not in tagged and kinds[at] == WordKind.PARTICLE:
            added.append(Span("C-V", at, at + 1))

    at = frame.verb - 1
    while at > 0 and kinds[at] == WordKind.AUXILIARY:
        at -= 1
    if at >= 0 and at not in tagged and words[at].lower() in _NEGATIONS:
        added.append(Span("ARGM-NEG", at, at + 1))
    if not added:
        return frame
    return Frame(frame.verb, tuple(sorted([*frame.spans, *added], key=lambda span: span.start)))
