"""Find a command's events: in its arguments, in a file that they name, or on standard input."""

import os
import re
import sys

from flows.cli.inputs import as_path, source_name
from flows.cli.terminal import terminal
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError
from thenwhat.models.queries import Queries, parse_queries

_NO_EVENTS = "Give either the events, each in quotes, or a file with one on each line."
# With a space, only a known suffix tells a file's name from an event such as "Install Node.js".
_FILE_NAME = re.compile(
    r"(?i)\S*(?:[/\\]\S*|\.[a-z]\w{0,4})|.*\.(?:txt|text|md|list|csv|tsv|jsonl?|ndjson|gz|docx?|rtf)"
)


def read_queries(arguments: list[str] | None, input_file: str | None, fewest: int = 1) -> Queries:
    """`fewest` is how many events the command needs, for its answer to say anything."""
    if arguments and input_file:
        raise InputError("Give either the events, or --input FILE.")
    if input_file:
        return _from_file(input_file)
    if not arguments:
        if not sys.stdin or sys.stdin.isatty() or not (queries := _from_file("-")).by_place:
            raise InputError(_NO_EVENTS)
        return queries
    if len(arguments) > 1:
        if file := next(filter(_is_existing_file_name, arguments), None):
            raise InputError(f"{file} is a file: give one file alone, or else only events.")
        return Queries({"": {"events": arguments}})
    [argument] = arguments
    if "\n" in argument.strip():  # as from "$(cat steps.txt)"
        source, queries = "the list", _parsed(argument, "the list")
    elif _names_a_file(argument, fewest):
        source, queries = source_name(argument), _from_file(argument)
    else:
        return Queries({"": {"events": arguments}})
    if not queries.by_place:
        raise InputError(f"There are no events in {source}.")
    return queries


def _is_existing_file_name(argument: str) -> bool:
    return argument == "-" or bool(_FILE_NAME.fullmatch(argument) and _is_file(argument))


def _is_file(argument: str) -> bool:
    """A pipe counts."""
    path = os.path.expanduser(argument)
    return os.path.exists(path) and not os.path.isdir(path)


def _names_a_file(argument: str, fewest: int) -> bool:
    """Whether a lone argument is meant as a file, even a mistyped one, and not as an event."""
    is_one_word = len(argument.split()) == 1
    if argument == "-" or _is_file(argument) or _FILE_NAME.fullmatch(argument):
        return True
    return is_one_word and fewest > 1


def _from_file(file: str) -> Queries:
    with as_path(file) as path:
        try:
            text = read_text(path)
        except InputError as error:  # which names the temporary copy of a pipe
            raise InputError(str(error).replace(str(path), source_name(file))) from None
        except PermissionError as error:
            raise InputError(f"{file} cannot be read ({error.strerror}).") from None
    return _parsed(text, source_name(file))


def _parsed(text: str, source: str) -> Queries:
    queries = parse_queries(text, source)
    for note in queries.notes:
        terminal.note(note)
    return queries
