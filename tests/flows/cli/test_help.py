import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from flows.cli import app


def command_paths(group, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield (*path, name)
        yield from command_paths(command, (*path, name))


PATHS = list(command_paths(get_command(app)))


def help_of(*path):
    return CliRunner().invoke(app, [*path, "--help"], prog_name="thenwhat").stdout


def test_commands_are_grouped_with_those_that_work_at_once_first():
    page = help_of()
    assert len(re.findall(r"^\w.*:$", page, re.MULTILINE)) == 6  # the options, and five sections
    listed = re.findall(r"^  ([a-z]+) {2,}.*\.\n +\$ thenwhat \1\b", page, re.MULTILINE)
    assert listed[:2] == ["order", "timeline"]
    assert sorted(listed) == sorted(path[0] for path in PATHS if len(path) == 1)


@pytest.mark.parametrize("path", [(), *PATHS], ids=" ".join)
def test_a_page_fits_80_columns_and_shows_no_python_type(path):
    page = help_of(*path)
    assert max(map(len, page.splitlines())) <= 80
    assert not re.search(r"<\w+(\[\w+\])?>|\[\[|\{[A-Z]|\w\.\.\.\n +\$", page)


@pytest.mark.parametrize("path", PATHS, ids=" ".join)
def test_each_command_has_an_example_that_parses(path):
    example = help_of(*path).partition("Example:")[2].partition(" > ")[0]
    program, *arguments = shlex.split(example)
    assert (program, *arguments[: len(path)]) == ("thenwhat", *path)
    command = get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context(program, arguments).args == []
