"""The `thenwhat` command. Each command imports Ray, Prefect and torch only if it needs them."""

import io
import os
import sys
from typing import Annotated

import typer

import thenwhat
from flows.cli import (
    data_commands,
    events_command,
    import_command,
    model_commands,
    pipeline_commands,
    rating_commands,
    report_command,
    store_commands,
    sweep_command,
    timeline_command,
    upkeep_commands,
)
from flows.cli.terminal import terminal
from storage.filesystems import is_storage_error
from thenwhat.environment import SUPPORTED_PLATFORMS, loopback_without_proxy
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
    pipeline_commands.train,
    pipeline_commands.evaluate,
    pipeline_commands.rerun,
    sweep_command.sweep,
    store_commands.status,
    report_command.report,
    store_commands.sql,
    events_command.events,
    model_commands.order,
    model_commands.insert,
    model_commands.infill,
    timeline_command.timeline,
    upkeep_commands.verify,
    upkeep_commands.gc,
    upkeep_commands.doctor,
):
    app.command()(command)
app.command("import")(import_command.import_model)
app.add_typer(data_commands.data, name="data")
app.add_typer(rating_commands.ratings, name="ratings")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        terminal.print(f"thenwhat {thenwhat.__version__}")
        raise typer.Exit


def main() -> None:
    os.environ.update(loopback_without_proxy())
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack the user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        terminal.note(f"This command needs torch, which is installed with {SUPPORTED_PLATFORMS}.")
        sys.exit(1)
    except Exception as error:
        if not (isinstance(error, ThenwhatError) or is_storage_error(error)):
            raise
        terminal.note(describe(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
