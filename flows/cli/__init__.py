"""The `thenwhat` command. Each command imports Ray, Prefect and torch only if it needs them."""

import os
import sys
from typing import Annotated

import typer

import thenwhat
from flows.cli import pipeline_commands, store_commands, text_commands
from flows.cli.terminal import terminal
from thenwhat.errors import InputError, ThenwhatError, describe

app = typer.Typer(
    help="Learn from narrative text what happens in which order. Start with `thenwhat demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    pipeline_commands.demo,
    pipeline_commands.run,
    pipeline_commands.extract,
    store_commands.status,
    store_commands.report,
    store_commands.sql,
    text_commands.events,
    text_commands.order,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        terminal.print(f"thenwhat {thenwhat.__version__}")
        raise typer.Exit


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        app()
    except (ThenwhatError, OSError) as error:
        terminal.note(describe(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
