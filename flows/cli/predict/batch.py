"""Answer a command's queries in batches, and name the one that is at fault in an error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from thenwhat.errors import InputError
from thenwhat.models.queries import Query
from thenwhat.types import text_of

Answerer = Callable[[Sequence[Query]], list[Query]]
_BATCH_SIZE = 32


def answer_all(queries: dict[str, Query], answer: Answerer) -> Iterator[Query]:
    """Each query with its answer added."""
    answer([])  # so that an error in the options is not blamed on a line
    if len(queries) > _BATCH_SIZE:
        _answer_batch(_hardest(queries), answer)
    items = list(queries.items())
    for start in range(0, len(items), _BATCH_SIZE):
        yield from _answer_batch(dict(items[start : start + _BATCH_SIZE]), answer)


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where the events of an error came from. Those on the command line have no place."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def _hardest(queries: dict[str, Query]) -> dict[str, Query]:
    """The queries most likely to exceed the model's limits, to try before printing anything."""
    measures: list[Callable[[Query], int]] = [lambda query: len(query["events"]), _characters]
    measures.append(lambda query: not isinstance(query.get("context"), str | None))
    chosen = {max(queries.items(), key=lambda item: measure(item[1]))[0] for measure in measures}
    return {place: query for place, query in queries.items() if place in chosen}


def _characters(query: Query) -> int:
    return sum(len(text_of(event)) for event in query["events"]) + len(str(query.get("event")))


def _answer_batch(queries: dict[str, Query], answer: Answerer) -> list[Query]:
    try:
        answers = answer(list(queries.values()))
    except InputError:
        answers = []
        for place, query in queries.items():  # one at a time, to name the one at fault
            with naming(place):
                answers += answer([query])
    return [query | result for query, result in zip(queries.values(), answers, strict=True)]
