"""Commands that ask a model about the events at hand, with no cluster."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flows.cli import inputs, options
from flows.cli.inputs import Line, load_model
from flows.cli.terminal import terminal
from thenwhat import Event, InputError, Model, Ordering
from thenwhat.models import DECODINGS, STUDENT, TEACHER
from thenwhat.models.inputs import as_event, as_events
from thenwhat.models.model import checked_gap
from thenwhat.protocols import Capability, Sampling

_Batch = Annotated[
    str | None,
    Option("--input", metavar="FILE", help='Lines of {"events": [...]}; - is standard input.'),
]
_InOrder = Annotated[
    list[str] | None, Argument(metavar="[EVENT]...", help="Events, the earliest first.")
]
_USUAL = Sampling()


def order(
    given: Annotated[
        list[str] | None, Argument(metavar="[EVENT]...", help="Events in any order.")
    ] = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Show the N best orders, with their scores.")
    ] = None,
    context: Annotated[
        str | None, Option(metavar="TEXT", help="The text around them, for a model that reads it.")
    ] = None,
    model: options.ModelName = None,
    batch: _Batch = None,
    decoding: Annotated[
        str | None, Option(metavar="NAME", help=f"A TemporalBART's: {', '.join(DECODINGS)}.")
    ] = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Put events in the order in which they happen."""
    if top and context:
        raise InputError("A model that reads a context gives one order: leave out --top.")

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        if context and not lines:
            loaded.order([], context=context)
        lists = [*map(_events, lines)]
        # To any other model a line's "context" is one more key of the user's own.
        contexts = [
            line.get("context", context) if loaded.reads_context else context for line in lines
        ]
        if top is None:
            orderings = loaded.order_many(lists, contexts=contexts)
            return [*map(partial(_ordered, loaded), orderings, lines)]
        found = loaded.rank_many(lists, top)
        return [{"order": best[0].order, "ranked": [*map(asdict, best)]} for best in found]

    # Only a TemporalBART ranks orders or has decodings, and only it can infill.
    needs = (
        Capability.ORDER_TRIGGERS
        if context
        else Capability.INFILL
        if top or decoding
        else Capability.ORDER
    )
    load = partial(load_model, model, store, needs, decoding)
    _serve(load, answer, {"events": given}, batch, None if as_json else _show_order)


def insert(
    given: _InOrder = None,
    event: Annotated[str | None, Option(metavar="TEXT", help="The event to place.")] = None,
    model: options.ModelName = None,
    batch: _Batch = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Find where a new event belongs among events that are in their order."""
    if (event is None) == (batch is None):
        raise InputError('Give either --event TEXT, or --input FILE with "event" on each line.')

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        asked = [(_events(line), _event(line["event"])) for line in lines]
        return [*map(asdict, loaded.insert_many(asked))]

    line, show = {"events": given, "event": event}, None if as_json else _show_places
    load = partial(load_model, model, store, Capability.INSERT)
    _serve(load, answer, line, batch, show, _check_insertion, also_needs="event")


def infill(
    given: _InOrder = None,
    place: Annotated[
        int | None,
        Option(min=0, metavar="N", help="How many of the events come before it. By default, all."),
    ] = None,
    samples: Annotated[int, Option(min=1, metavar="N", help="How many to write.")] = _USUAL.samples,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another gives others.")] = _USUAL.seed,
    top_p: Annotated[float, Option(metavar="P", help="The nucleus.")] = _USUAL.top_p,
    model: options.ModelName = None,
    batch: _Batch = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    as_json: options.Json = False,
) -> None:
    """Write a new event before, between or after events that are in their order.

    With no trained TemporalBART in the store it uses large, which downloads 1.6 GB once.
    """

    def answer(loaded: Model, lines: Sequence[Line]) -> list[Line]:
        wanted = [line.get("place", place) for line in lines]
        gaps = [
            (events, len(events) if at is None else at)
            for events, at in zip(map(_events, lines), wanted, strict=True)
        ]
        written = loaded.infill_many(gaps, samples=samples, seed=seed, top_p=top_p)
        return [{"place": at, "written": new} for (_, at), new in zip(gaps, written, strict=True)]

    show = None if as_json else _show_written
    load = partial(load_model, model, store, Capability.INFILL)
    _serve(load, answer, {"events": given}, batch, show, partial(_check_gap, place))


def _check_events(line: Line) -> None:
    as_events(_events(line), finds_verbs=False)


def _check_insertion(line: Line) -> None:
    _check_events(line)
    as_event(_event(line["event"]), "The new event", finds_verbs=False)


def _check_gap(default_place: int | None, line: Line) -> None:
    checked_gap(_events(line), line.get("place", default_place), finds_verbs=False)


def _serve(
    load: Callable[[], Model],
    answer: Callable[[Model, Sequence[Line]], list[Line]],
    line: Line,
    batch: str | None,
    show: Callable[[Line], None] | None,
    check: Callable[[Line], None] = _check_events,
    also_needs: str | None = None,
) -> None:
    if bool(line["events"]) == bool(batch):
        raise InputError("Give either the events, or --input FILE.")
    if batch:
        lines = inputs.read_lines(batch, check, also_needs)
        terminal.json(inputs.answered(lines, partial(answer, load()), batch))
    elif show:
        show(answer(load(), [line])[0] | line)
    else:
        terminal.json([answer(load(), [line])[0] | line])


def _events(line: Line) -> list[str | Event]:
    return [*map(_event, line["events"])]


def _event(given: Any) -> str | Event:
    if isinstance(given, str):
        return given
    match given:
        case {"start": int(start), "end": int(end)}:
            return Event(given["predicate"], given["text"], start=start, end=end)
    return Event(given["predicate"], given["text"])


def _ordered(model: Model, found: Ordering, line: Line) -> Line:
    more = {"confidences": found.confidences, "unread": found.unread}
    due = {"confidences"} if model.name in (TEACHER, STUDENT) else set()
    if "order" in line:  # another model's answer, none of which may stay beside this one
        due |= line.keys()
    return {"order": found.order} | {key: one for key, one in more.items() if one or key in due}


def _show_order(line: Line) -> None:
    for number, found in enumerate(line.get("ranked", [line])):
        if "score" in found:
            tags = found["tags_score"]
            of_tags = "" if tags is None else f", of its tags {tags:.2f}"
            terminal.print("\n" * (number > 0) + f"Log-probability {found['score']:.2f}{of_tags}")
        notes = [f"  ({one:.0%} before the next)" for one in found.get("confidences", [])]
        for place, (index, note) in enumerate(zip_longest(found["order"], notes, fillvalue=""), 1):
            terminal.print(f"{place}. {line['events'][index]}{note}")


def _show_places(line: Line) -> None:
    for place, probability in enumerate(line["probabilities"]):
        terminal.print(f"{probability:>4.0%}" + f"  > {line['event']}" * (place == line["place"]))
        if place < len(line["events"]):
            terminal.print(f"        {line['events'][place]}")


def _show_written(line: Line) -> None:
    before, after = line["events"][: line["place"]], line["events"][line["place"] :]
    for mark, texts in ((" ", before), (">", line["written"]), (" ", after)):
        for text in texts:
            terminal.print(f"{mark} {text}")


# MERGED `thenwhat import`: a checkpoint of TemporalBART's authors, as a model folder.
def import_model(
    archive: Annotated[
        Path, Argument(metavar="ARCHIVE", help="Their model.tar.gz, packed or not.")
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new folder for the model.")],
    tokenizer: Annotated[
        str, Option(metavar="NAME|DIR", help="A BART with the same vocabulary.")
    ] = "facebook/bart-base",
) -> None:
    """Convert a checkpoint that TemporalBART's authors released."""
    from transformers.utils.logging import disable_progress_bar

    from thenwhat.models.temporalbart.convert import convert

    disable_progress_bar()
    convert(archive.expanduser(), folder.expanduser(), tokenizer)
    terminal.note(f"The model is in {folder}: give that to --model.")
