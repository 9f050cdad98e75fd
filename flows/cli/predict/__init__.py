"""Commands that order, insert or infill events with a model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Annotated

from typer import Argument, Option

from flows.cli import options
from flows.cli.inputs import load_model
from flows.cli.predict.arguments import read_queries
from flows.cli.predict.batch import answer_all, naming
from flows.cli.terminal import terminal
from flows.cli.tuning import tune_for_a_short_run
from thenwhat import InputError, Model, Ordering
from thenwhat.models import DECODINGS
from thenwhat.models.inputs import as_event, as_events
from thenwhat.models.model import checked_gap
from thenwhat.models.queries import Queries, Query
from thenwhat.protocols import Capability, Sampling
from thenwhat.types import text_of

_OR_A_FILE = (
    "Or one file, or - for standard input, with an event on each line or what `events --json` "
    "prints."
)
_BatchFile = Annotated[
    str | None,
    Option(
        "--input",
        metavar="FILE",
        help='Answer a batch: JSON Lines of {"events": [...]}, or - for standard input.',
    ),
]
_OrderedEvents = Annotated[
    list[str] | None,
    Argument(metavar="EVENT", help=f"Events in time order, each a quoted phrase. {_OR_A_FILE}"),
]
_Device = Annotated[
    str | None, Option(metavar="NAME", help="The torch device to run on, such as cuda.")
]
_IgnoreTimes = Annotated[
    bool, Option("--ignore-times", help="Ask the model alone, whatever times the events state.")
]
_DEFAULT = Sampling()


def order(
    events: Annotated[
        list[str] | None,
        Argument(metavar="EVENT", help=f"Events in any order, each a quoted phrase. {_OR_A_FILE}"),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Show the N best orders, with their scores.")
    ] = None,
    context: Annotated[
        str | None,
        Option(metavar="TEXT", help="The text around the events, for a model that reads it."),
    ] = None,
    model: options.ModelName = None,
    batch: _BatchFile = None,
    decoding: Annotated[
        str | None,
        Option(metavar="NAME", help=f"How a TemporalBART decodes: {', '.join(DECODINGS)}."),
    ] = None,
    ignore_times: _IgnoreTimes = False,
    device: _Device = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Put events in the order in which they happen."""
    if top and context:
        raise InputError("A model that reads a context gives one order: leave out --top.")

    def answer(loaded: Model, lines: Sequence[Query]) -> list[Query]:
        if context and not lines:
            loaded.order([], context=context)
        lists = [line["events"] for line in lines]
        if top is not None:
            return [
                {"order": ranked[0].order, "ranked": [asdict(candidate) for candidate in ranked]}
                for ranked in loaded.rank_many(lists, top)
            ]
        # To a model that reads no context, a line's "context" is just another key of the user's.
        contexts = [
            line.get("context", context) if loaded.reads_context else context for line in lines
        ]
        orderings = loaded.order_many(lists, contexts=contexts)
        return [
            _order_fields(loaded, ordering, line)
            for ordering, line in zip(orderings, lines, strict=True)
        ]

    if context:
        needs = Capability.ORDER_TRIGGERS
    elif top or decoding:
        needs = Capability.RANK_ORDERS  # the same models have decodings
    else:
        needs = Capability.ORDER
    load = partial(load_model, model, store, needs, decoding, not ignore_times, device)
    queries = read_queries(events, batch, fewest=2)
    if not as_json and [len(query["events"]) for query in queries.by_place.values()] == [1]:
        terminal.note("That is one event: give each its own quotes, or its own line of a file.")
    _serve(load, answer, queries, None if as_json else _show_order, _check_events)


def insert(
    events: _OrderedEvents = None,
    event: Annotated[str | None, Option(metavar="TEXT", help="The new event to place.")] = None,
    model: options.ModelName = None,
    batch: _BatchFile = None,
    ignore_times: _IgnoreTimes = False,
    device: _Device = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Find where a new event belongs in a sequence of events."""
    queries = read_queries(events, batch)
    if (event is not None) == queries.is_batch and queries.by_place:
        raise InputError('Give either --event TEXT, or --input FILE with "event" on each line.')
    if event is not None:
        for query in queries.by_place.values():
            query["event"] = event

    def answer(loaded: Model, lines: Sequence[Query]) -> list[Query]:
        pairs = [(line["events"], line["event"]) for line in lines]
        return [asdict(insertion) for insertion in loaded.insert_many(pairs)]

    load = partial(load_model, model, store, Capability.INSERT, None, not ignore_times, device)
    _serve(load, answer, queries, None if as_json else _show_places, _check_insertion)


def infill(
    events: _OrderedEvents = None,
    place: Annotated[
        int | None,
        Option(
            min=0, metavar="N", help="Write it after the first N events. By default, after all."
        ),
    ] = None,
    samples: Annotated[
        int, Option(min=1, metavar="N", help="How many candidates to write.")
    ] = _DEFAULT.samples,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="The random seed for sampling.")
    ] = _DEFAULT.seed,
    top_p: Annotated[
        float, Option(metavar="P", help="The top-p of nucleus sampling.")
    ] = _DEFAULT.top_p,
    model: options.ModelName = None,
    batch: _BatchFile = None,
    device: _Device = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Write a new event into a sequence of events.

    Unless the store has a trained TemporalBART, it uses the model large, which downloads 1.6 GB
    once.
    """

    def answer(loaded: Model, lines: Sequence[Query]) -> list[Query]:
        gaps = []
        for line in lines:
            position = line.get("place", place)
            gaps.append((line["events"], len(line["events"]) if position is None else position))
        written = loaded.infill_many(gaps, samples=samples, seed=seed, top_p=top_p)
        return [
            {"place": position, "written": candidates}
            for (_, position), candidates in zip(gaps, written, strict=True)
        ]

    show = None if as_json else _show_written
    load = partial(load_model, model, store, Capability.INFILL, device=device)
    _serve(load, answer, read_queries(events, batch), show, partial(_check_gap, place))


def _check_events(line: Query) -> None:
    as_events(line["events"], find_verbs=False)


def _check_insertion(line: Query) -> None:
    _check_events(line)
    if "event" not in line:
        raise InputError('It has no "event".')
    as_event(line["event"], "The new event", find_verbs=False)


def _check_gap(default_place: int | None, line: Query) -> None:
    checked_gap(line["events"], line.get("place", default_place), find_verbs=False)


def _serve(
    load: Callable[[], Model],
    answer: Callable[[Model, Sequence[Query]], list[Query]],
    queries: Queries,
    show: Callable[[Query], None] | None,
    check: Callable[[Query], None],
) -> None:
    """Check every query before the model loads, and then answer them. A batch gets JSON."""
    if len(queries.by_place) == 1:
        tune_for_a_short_run()
    for place, query in queries.by_place.items():
        with naming(place):
            check(query)
    results = answer_all(queries.by_place, partial(answer, load()))
    if show is None or queries.is_batch:
        terminal.json(results)
        return
    for number, result in enumerate(results):
        if number:
            terminal.print()
        if len(queries.by_place) > 1:
            terminal.print(f"{result.get('doc_id', '')}:")
        show(result | {"events": [text_of(event) for event in result["events"]]})


def _order_fields(model: Model, ordering: Ordering, line: Query) -> Query:
    optional = {"confidences": ordering.confidences, "unread": ordering.unread}
    required = {"confidences"} if model.gives_confidences else set()
    if "order" in line:  # it holds another model's answer, all of which must be overwritten
        required |= line.keys()
    fields = {key: value for key, value in optional.items() if value or key in required}
    return {"order": ordering.order, **fields}


def _show_order(line: Query) -> None:
    for rank, candidate in enumerate(line.get("ranked", [line])):
        if rank:
            terminal.print()
        if "score" in candidate:
            tags_score = candidate["tags_score"]
            of_tags = "" if tags_score is None else f", of its tags {tags_score:.2f}"
            terminal.print(f"Log-probability {candidate['score']:.2f}{of_tags}")
        events = [line["events"][index] for index in candidate["order"]]
        confidences = candidate.get("confidences", [])
        terminal.print(str(Ordering(candidate["order"], confidences=confidences, events=events)))


def _show_places(line: Query) -> None:
    for place, probability in enumerate(line["probabilities"]):
        chosen = f"  > {line['event']}" if place == line["place"] else ""
        terminal.print(f"{probability:>4.0%}{chosen}")
        if place < len(line["events"]):
            terminal.print(f"        {line['events'][place]}")


def _show_written(line: Query) -> None:
    before, after = line["events"][: line["place"]], line["events"][line["place"] :]
    for mark, texts in ((" ", before), (">", line["written"]), (" ", after)):
        for text in texts:
            terminal.print(f"{mark} {text}")
