"""Commands that run the pipeline, or a part of it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows import planning
from flows.cli import options
from flows.cli.execution import execute
from flows.cli.plan import show_plan
from flows.cli.terminal import store_option, terminal
from flows.planning import Choices, Request
from storage import runs
from storage.store import Store

_SAMPLE = Path(__file__).parent.parent / "sample"


def demo(
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Run every stage, small, on the packaged stories."""
    corpus = [str(path) for path in sorted(_SAMPLE.iterdir()) if path.suffix != ".md"]
    run(corpus, "demo", None, settings, store, data, workers, ray, as_json=as_json)
    where = store_option(Store(store))
    terminal.note(
        "\nThis model is only a smoke test, so `order` and `infill` use it only if it is named.\n"
        "Next:\n"
        f'  thenwhat order{where} "Mia ate the cake" "Mia baked a cake"\n'
        f'  thenwhat sql{where} "SELECT predicate, text FROM events LIMIT 10"\n'
        f"  thenwhat run{where} YOUR_BOOKS/    # your own model, in an hour or two"
    )


def run(
    corpus: options.Corpus,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Go from a corpus to a trained model and its scores, reusing what the store holds."""
    choices = Choices(store, preset, config, settings or [], data, workers, ray)
    _do(planning.from_corpus(corpus, choices), as_json, dry_run)


def extract(
    corpus: options.Corpus,
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Go from a corpus to events and chains."""
    choices = Choices(store, preset, config, settings or [], None, workers, ray)
    if _do(planning.from_corpus(corpus, choices, planning.EXTRACTION), as_json, dry_run):
        where = store_option(Store(store))
        terminal.note(f'\nNext: thenwhat sql{where} "SELECT * FROM chains LIMIT 5"')


def train(
    preset: options.Preset = None,
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Train on the newest chains, by default with the config of the run that made them."""
    choices = Choices(store, preset, config, settings or [], data, workers, ray)
    if _do(planning.training(choices), as_json, dry_run):
        terminal.note(f"\nNext: thenwhat evaluate{store_option(Store(store))}")


def evaluate(
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Score the newest models, or those named by --set models=A,B, as a numbered version."""
    choices = Choices(store, None, None, settings or [], data, workers, ray)
    execute(planning.evaluation(choices), as_json)


def rerun(
    stage: Annotated[str, Argument(help=", ".join(planning.STAGES), show_default=False)],
    onward: Annotated[bool, Option("--onward", help="Then do the stages after it.")] = False,
    run_id: options.RunId = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Finish, repair or redo one stage, with the config that its run recorded."""
    opened = Store.existing(store)
    with_stage = (one for one in runs.newest_first(opened) if one.entries(stage) and not run_id)
    recorded = next(with_stage, None) or runs.find_run(opened, run_id)
    choices = Choices(store, workers=workers, ray=ray)
    execute(planning.again(recorded, stage, onward, choices), as_json)


def _do(request: Request, as_json: bool, dry_run: bool) -> bool:
    """Says whether the stages were run to their end."""
    if dry_run:
        show_plan(request, as_json)
    return not dry_run and execute(request, as_json).first_unfinished() is None
