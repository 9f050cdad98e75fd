"""The `thenwhat` command. Each command imports Ray, Prefect and torch only if it needs them."""

import io
import os
import sys
from typing import Annotated

import typer

import thenwhat
from flows.cli import data, models, pipeline, predict, ratings, report, store, sweep, text, timeline
from flows.cli.help import Command, add_section, command_group
from flows.cli.terminal import terminal
from storage.filesystems import is_storage_error
from thenwhat.environment import SUPPORTED_PLATFORMS, loopback_without_proxy
from thenwhat.errors import InputError, ThenwhatError, describe

app = command_group(
    "thenwhat",
    "Put events in time order, and train models that do so on your own text.\n\n"
    "Run `thenwhat COMMAND --help` for a command's options.",
)
_SECTIONS = {
    "Use a model (these work at once)": [
        Command("order", predict.order, '"Mia ate the cake" "Mia baked a cake"'),
        Command("timeline", timeline.timeline, "story.txt --html story.html"),
        Command("events", text.events, "story.txt"),
        Command("insert", predict.insert, '"Al woke" "Al left" --event "Al got dressed"'),
        Command("infill", predict.infill, '"Al woke" "Al left" --place 1'),
    ],
    "Train on your own text": [
        Command("demo", pipeline.demo, ""),
        Command("run", pipeline.run, "books/ --dry-run"),
        Command("extract", pipeline.extract, "books/"),
        Command("train", pipeline.train, "--set train.steps=2000"),
        Command("evaluate", pipeline.evaluate, "--data data"),
        Command("sweep", sweep.sweep, "books/ --name seeds --vary train.seed=0,1,2"),
    ],
    "Look at the results": [
        Command("status", store.status, ""),
        Command("report", report.report, "--html report.html"),
        Command("sql", store.sql, '"SELECT predicate, text FROM events LIMIT 10"'),
        Command("ratings", ratings.ratings, "export sheet.csv"),
    ],
    "Get data and models": [
        Command("models", models.list_models, ""),
        Command("export", models.export_model, "large my-model/"),
        Command("import", models.import_model, "model.tar.gz my-model/"),
        Command("data", data.data, "fetch caters mctaco --data data"),
    ],
    "Maintain a store or a cluster": [
        Command("rerun", pipeline.rerun, "train --onward"),
        Command("verify", store.verify, ""),
        Command("gc", store.gc, "--keep-versions 3 --dry-run"),
        Command("doctor", store.doctor, "--ray auto --preset gpu"),
    ],
}
for _title, _commands in _SECTIONS.items():
    add_section(app, _title, _commands)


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not cover the user's text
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
