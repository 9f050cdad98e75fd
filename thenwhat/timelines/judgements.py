"""Ask the context model about the nearby events of a news story."""

from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.types import Narrative

# The model is calibrated on web text, which is told in order far more often than news is. So on
# news, a pair is reversed unless the model clearly favours the order of the text.
_REVERSE_BELOW = 0.6
_KEEP_ABOVE = 0.8  # within a sentence, where it outweighs the estimates from tense


def model_links(narrative: Narrative, window: int) -> list[Link]:
    """Links between events of the same or adjacent sentences, the surest first."""
    from thenwhat.timelines.context.model import load_context_model  # it imports torch

    events = narrative.events
    pairs = [
        (i, j)
        for j in range(len(events))
        for i in range(max(j - window + 1, 0), j)
        if events[j].sentence - events[i].sentence <= 1
    ]
    probabilities = load_context_model().probabilities(*narrative, pairs)
    judged = sorted(
        zip(pairs, probabilities, strict=True), key=lambda pair: -abs(pair[1] - _REVERSE_BELOW)
    )
    return [
        Link(j, i, probability > _KEEP_ABOVE, Reason("model"))
        for (i, j), probability in judged
        if probability < _REVERSE_BELOW
        or (probability > _KEEP_ABOVE and events[i].sentence == events[j].sentence)
    ]
