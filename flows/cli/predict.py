"""Commands that order, insert or infill events with a model, and one that imports a model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flows.cli import options
from flows.cli.batch import Line, answer_lines, read_lines
from flows.cli.inputs import load_model
from flows.cli.progress import live_display
from flows.cli.terminal import terminal
from thenwhat import Event, InputError, Model, Ordering
from thenwhat.models import DECODINGS, import_checkpoint
from thenwhat.models.inputs import as_event, as_events
from thenwhat.models.model import checked_gap
from thenwhat.protocols import Capability, Sampling

_BatchFile = Annotated[
    str | None,
    Option(
        "--input",
        metavar="FILE",
        help='Answer a batch: JSON Lines of {"events": [...]}, or - for standard input.',
    ),
]
_OrderedEvents = Annotated[
    list[str] | None, Argument(metavar="EVENT", help="Events in time order, each a quoted phrase.")
]
_IgnoreTimes = Annotated[
    bool, Option("--ignore-times", help="Ask the model alone, whatever times the events state.")
]
_DEFAULT = Sampling()


def order(
    events: Annotated[
        list[str] | None,
        Argument(metavar="EVENT", help="Events in any order, each a quoted phrase."),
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
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Put events in the order in which they happen."""
    if top and context:
        raise InputError("A model that reads a context gives one order: leave out --top.")

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        if context and not lines:
            loaded.order([], context=context)
        queries = [_events(line) for line in lines]
        if top is not None:
            return [
                {"order": ranked[0].order, "ranked": [asdict(candidate) for candidate in ranked]}
                for ranked in loaded.rank_many(queries, top)
            ]
        # To a model that reads no context, a line's "context" is just another key of the user's.
        contexts = [
            line.get("context", context) if loaded.reads_context else context for line in lines
        ]
        orderings = loaded.order_many(queries, contexts=contexts)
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
    load = partial(load_model, model, store, needs, decoding, stated_times=not ignore_times)
    _serve(load, answer, {"events": events}, batch, None if as_json else _show_order)


def insert(
    events: _OrderedEvents = None,
    event: Annotated[str | None, Option(metavar="TEXT", help="The new event to place.")] = None,
    model: options.ModelName = None,
    batch: _BatchFile = None,
    ignore_times: _IgnoreTimes = False,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Find where a new event belongs in a sequence of events."""
    if (event is None) == (batch is None):
        raise InputError('Give either --event TEXT, or --input FILE with "event" on each line.')

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        queries = [(_events(line), _event(line["event"])) for line in lines]
        return [asdict(insertion) for insertion in loaded.insert_many(queries)]

    line, show = {"events": events, "event": event}, None if as_json else _show_places
    load = partial(load_model, model, store, Capability.INSERT, stated_times=not ignore_times)
    _serve(load, answer, line, batch, show, _check_insertion, required_key="event")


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
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Write a new event into a sequence of events.

    Unless the store has a trained TemporalBART, it uses the model large, which downloads 1.6 GB
    once.
    """

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        gaps = []
        for line in lines:
            position = line.get("place", place)
            gaps.append((_events(line), len(line["events"]) if position is None else position))
        written = loaded.infill_many(gaps, samples=samples, seed=seed, top_p=top_p)
        return [
            {"place": position, "written": candidates}
            for (_, position), candidates in zip(gaps, written, strict=True)
        ]

    show = None if as_json else _show_written
    load = partial(load_model, model, store, Capability.INFILL)
    _serve(load, answer, {"events": events}, batch, show, partial(_check_gap, place))


def import_model(
    archive: Annotated[
        Path, Argument(metavar="ARCHIVE", help="The authors' model.tar.gz, or its unpacked folder.")
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new folder for the model.")],
    tokenizer: Annotated[
        str,
        Option(metavar="NAME|DIR", help="A BART model whose tokenizer has the same vocabulary."),
    ] = "facebook/bart-base",
) -> None:
    """Convert a checkpoint that TemporalBART's authors released."""
    with live_display("convert the checkpoint"):
        import_checkpoint(archive.expanduser(), folder.expanduser(), tokenizer)
    terminal.note(f"The model is in {folder}: give that to --model.")


def _check_events(line: Line) -> None:
    as_events(_events(line), find_verbs=False)


def _check_insertion(line: Line) -> None:
    _check_events(line)
    as_event(_event(line["event"]), "The new event", find_verbs=False)


def _check_gap(default_place: int | None, line: Line) -> None:
    checked_gap(_events(line), line.get("place", default_place), find_verbs=False)


def _serve(
    load: Callable[[], Model],
    answer: Callable[[Model, Sequence[Line]], list[Line]],
    line: Line,
    batch: str | None,
    show: Callable[[Line], None] | None,
    check: Callable[[Line], None] = _check_events,
    required_key: str | None = None,
) -> None:
    """Answer the query on the command line, or each line of the batch file."""
    if bool(line["events"]) == bool(batch):
        raise InputError("Give either the events, or --input FILE.")
    if batch:
        lines = read_lines(batch, check, required_key)
        terminal.json(answer_lines(lines, partial(answer, load()), batch))
    elif show:
        show(answer(load(), [line])[0] | line)
    else:
        terminal.json([answer(load(), [line])[0] | line])


def _events(line: Line) -> list[str | Event]:
    return [_event(value) for value in line["events"]]


def _event(value: Any) -> str | Event:
    if isinstance(value, str):
        return value
    match value:
        case {"start": int(start), "end": int(end)}:
            return Event(value["predicate"], value["text"], start=start, end=end)
    return Event(value["predicate"], value["text"])


def _order_fields(model: Model, ordering: Ordering, line: Line) -> Line:
    optional = {"confidences": ordering.confidences, "unread": ordering.unread}
    required = {"confidences"} if model.gives_confidences else set()
    if "order" in line:  # it holds another model's answer, all of which must be overwritten
        required |= line.keys()
    fields = {key: value for key, value in optional.items() if value or key in required}
    return {"order": ordering.order, **fields}


def _show_order(line: Line) -> None:
    for rank, candidate in enumerate(line.get("ranked", [line])):
        if rank:
            terminal.print()
        if "score" in candidate:
            tags_score = candidate["tags_score"]
            of_tags = "" if tags_score is None else f", of its tags {tags_score:.2f}"
            terminal.print(f"Log-probability {candidate['score']:.2f}{of_tags}")
        notes = [f"  ({prob:.0%} before the next)" for prob in candidate.get("confidences", [])]
        rows = zip_longest(candidate["order"], notes, fillvalue="")
        for position, (index, note) in enumerate(rows, start=1):
            terminal.print(f"{position}. {line['events'][index]}{note}")


def _show_places(line: Line) -> None:
    for place, probability in enumerate(line["probabilities"]):
        chosen = f"  > {line['event']}" if place == line["place"] else ""
        terminal.print(f"{probability:>4.0%}{chosen}")
        if place < len(line["events"]):
            terminal.print(f"        {line['events'][place]}")


def _show_written(line: Line) -> None:
    before, after = line["events"][: line["place"]], line["events"][line["place"] :]
    for mark, texts in ((" ", before), (">", line["written"]), (" ", after)):
        for text in texts:
            terminal.print(f"{mark} {text}")
