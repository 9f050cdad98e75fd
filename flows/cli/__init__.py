"""The `thenwhat` command. Each command imports Ray, Prefect and torch only if it needs them."""

import io
import os
import sys
from typing import Annotated

import typer

import thenwhat
from flows.cli import data, pipeline, predict, ratings, report, store, sweep, text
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
    pipeline.demo,
    pipeline.run,
    pipeline.extract,
    pipeline.train,
    pipeline.evaluate,
    pipeline.rerun,
    sweep.sweep,
    store.status,
    report.report,
    store.sql,
    text.events,
    predict.order,
    predict.insert,
    predict.infill,
    text.timeline,
    store.verify,
    store.gc,
    store.doctor,
):
    app.command()(command)
app.command("import")(predict.import_model)
app.add_typer(data.data, name="data")
app.add_typer(ratings.ratings, name="ratings")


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
