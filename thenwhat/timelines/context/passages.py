"""The context model's training data: passages with labelled pairs of events."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thenwhat.srl.frames import Words
from thenwhat.timelines.context.network import Position


class Judgement(NamedTuple):
    """An annotator's or a rule's label for two events, of which `first` comes first in the text."""

    first: Position
    second: Position
    label: float  # 1 if `first` starts first, 0 if `second` does, a half if they start together


class Passage(NamedTuple):
    sentences: Sequence[Words]
    judgements: Sequence[Judgement]

    def split(self, size: int) -> Iterator["Passage"]:
        """Passages of at most `size` judgements, each with only the sentences that it needs."""
        judgements = sorted(self.judgements)
        for start in range(0, len(judgements), size):
            chunk = judgements[start : start + size]
            kept = sorted({p.sentence for j in chunk for p in (j.first, j.second)})
            renumbered = [
                judgement._replace(
                    first=Position(kept.index(judgement.first.sentence), judgement.first.word),
                    second=Position(kept.index(judgement.second.sentence), judgement.second.word),
                )
                for judgement in chunk
            ]
            yield Passage([self.sentences[i] for i in kept], renumbered)


def majority_labels(judgements: Sequence[Judgement]) -> dict[tuple[Position, Position], bool]:
    """Whether each pair starts in text order, for the pairs that most of their annotators order."""
    labels: dict[tuple[Position, Position], list[float]] = {}
    for judgement in judgements:
        labels.setdefault((judgement.first, judgement.second), []).append(judgement.label)
    return {
        pair: in_order
        for pair, votes in labels.items()
        for in_order in (True, False)
        if votes.count(in_order) > len(votes) / 2
    }
