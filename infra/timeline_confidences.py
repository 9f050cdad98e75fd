"""Measure the confidence of each of the timeline's rules, on development data.

    python -m infra.timeline_confidences DATA

It rewrites thenwhat/timelines/confidences.json from TimeSET dev, UDS-Time dev and the development
half of the short texts. A rule's confidence is the accuracy of the gold pairs that hold an event
which it placed, with add-one smoothing. News is measured apart, where it has enough pairs.
The figure for a model that the user chooses is that of `bundled`, without UDS-Time.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import typer

import thenwhat
from thenwhat.benchmarks import timelines, timeset
from thenwhat.examples import AnnotatedText
from thenwhat.timelines.context.network import Position
from thenwhat.timelines.context.uds_time import read_uds_time
from thenwhat.timelines.entries import CONFIDENCES_FILE
from thenwhat.timelines.links import KINDS

_MIN_PAIRS = 30  # with fewer, a rule takes the figure of a wider group


def _uds_texts(folder: Path) -> Iterator[AnnotatedText]:
    """Each run of sentences that pairs join, with the pairs that two annotators order alike."""
    passage = read_uds_time(folder, "dev")
    votes: dict[tuple[Position, Position], float] = defaultdict(float)
    for judgement in passage.judgements:
        votes[judgement.first, judgement.second] += 2 * judgement.label - 1
    pairs = [pair if vote > 0 else pair[::-1] for pair, vote in votes.items() if abs(vote) >= 2]
    joined = {second.sentence for first, second in votes if first.sentence < second.sentence}
    starts = [i for i in range(len(passage.sentences) + 1) if i not in joined]
    for start, end in pairwise(starts):
        words = {
            str(Position(i, j)): word
            for i in range(start, end)
            for j, word in enumerate(passage.sentences[i])
        }
        offsets = accumulate((len(word) + 1 for word in words.values()), initial=0)
        spans = {
            name: (offset, offset + len(word))
            for (name, word), offset in zip(words.items(), offsets, strict=False)
        }
        inside = [(str(a), str(b)) for a, b in pairs if start <= a.sentence < end]
        if inside:
            yield AnnotatedText.of(f"uds-{start}", " ".join(words.values()), spans, inside)


def _outcomes(
    gold: AnnotatedText, model: thenwhat.Model | None = None
) -> Iterator[tuple[str, str, float]]:
    """For each event of each pair that was found: the genre, the rule, and the pair's score."""
    timeline = thenwhat.timeline(gold.text, model=model)
    entries = [
        next((e for e in timeline if start < e.event.end and e.event.start < end), None)
        for start, end in gold.triggers
    ]
    for earlier, later in ((entries[a], entries[b]) for a, b in gold.pairs):
        if earlier and later:
            score = 0.5 if earlier.rank == later.rank else float(earlier.rank < later.rank)
            genre = "news" if timeline.is_news else "other"
            yield from ((genre, entry.rule, score) for entry in (earlier, later))


def _groups(genre: str, rule: str) -> list[tuple[str, str]]:
    """A rule in its genre, then in any, and then all the rules of its source of evidence."""
    return [(genre, rule), ("any genre", rule), ("any rule", str(KINDS[rule][0]))]


def main(data: Path) -> None:
    written = [*timeset.read_timelines(data / "timeset", "dev"), *timelines.read_short_texts("dev")]
    texts = [*written, *_uds_texts(data / "uds-time")]
    pairs: Counter[tuple[str, str]] = Counter()
    right: dict[tuple[str, str], float] = defaultdict(float)
    outcomes = [outcome for text in texts for outcome in _outcomes(text)]
    bundled = thenwhat.load("bundled")
    with_bundled = (outcome for text in written for outcome in _outcomes(text, bundled))
    outcomes += (outcome for outcome in with_bundled if outcome[1] == "chosen model")
    for genre, rule, score in outcomes:
        for key in _groups(genre, rule):
            pairs[key] += 1
            right[key] += score

    def figures(genre: str, rule: str) -> dict[str, float]:
        groups = _groups(genre, rule)
        key = next((key for key in groups if pairs[key] >= _MIN_PAIRS), groups[-1])
        return {"accuracy": round((right[key] + 1) / (pairs[key] + 2), 2), "pairs": pairs[key]}

    table = {genre: {rule: figures(genre, rule) for rule in KINDS} for genre in ("news", "other")}
    CONFIDENCES_FILE.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
