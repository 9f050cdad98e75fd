"""A chain as examples for a benchmark."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from thenwhat.shuffles import distinct_shuffles

# Small, because a file is what evaluation hands to a worker and resumes from.
EVALUATION_EXAMPLES_PER_FILE = 50
# With its tags and its verb, an event is three words longer in the output.
WORDS_ADDED = 3


def examples_of(
    chain_id: str,
    doc_id: str,
    events: Sequence[Mapping[str, Any]],
    seed: int = 0,
    shuffles: int = 2,
) -> Iterator[dict[str, Any]]:
    inputs = distinct_shuffles(len(events), f"{seed}/{chain_id}", shuffles)
    for number, shown in enumerate(inputs):
        yield {
            "example_id": f"{chain_id}/{number}",
            "doc_id": doc_id,
            "events": [{"predicate": e["predicate"], "text": e["text"]} for e in events],
            "shown": shown,
            "words": sum(len(event["text"].split()) + WORDS_ADDED for event in events),
        }
