"""Commands that run the pipeline, or a part of it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flows import planning
from flows.cli import options
from flows.cli.execution import execute, store_option
from flows.cli.plan import show_plan
from flows.cli.terminal import terminal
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
    """Try the whole pipeline on sample stories, in a few minutes.

    It downloads a pretrained model once. The model that it trains is only a smoke test.
    """
    corpus = [str(path) for path in sorted(_SAMPLE.iterdir()) if path.suffix != ".md"]
    run(corpus, "demo", None, settings, store, data, workers, ray, as_json=as_json)
    in_store = store_option(Store(store))
    terminal.note(
        "\nThis model is only a smoke test, so `order` and `infill` use it only if it is named.\n"
        "Next:\n"
        f'  thenwhat order{in_store} "Mia ate the cake" "Mia baked a cake"\n'
        f'  thenwhat sql{in_store} "SELECT predicate, text FROM events LIMIT 10"\n'
        f"  thenwhat run{in_store} YOUR_BOOKS/    # your own model, in about an hour"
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
    """Extract events from a corpus, train a model, and score it.

    Stages that the store already holds are reused, so the same command resumes a stopped run.
    """
    choices = Choices(store, preset, config, settings or [], data, workers, ray)
    _run_or_plan(partial(planning.from_corpus, corpus), choices, as_json, dry_run)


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
    """Extract events and chains from a corpus, without training."""
    choices = Choices(store, preset, config, settings or [], None, workers, ray)
    extraction = partial(planning.from_corpus, corpus, to_do=planning.EXTRACTION)
    if _run_or_plan(extraction, choices, as_json, dry_run):
        in_store = store_option(Store(store))
        terminal.note(f'\nNext: thenwhat sql{in_store} "SELECT * FROM chains LIMIT 5"')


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
    """Train a model on the most recently extracted chains.

    By default it uses the config of the run that extracted them.
    """
    choices = Choices(store, preset, config, settings or [], data, workers, ray)
    if _run_or_plan(planning.training, choices, as_json, dry_run):
        terminal.note(f"\nNext: thenwhat evaluate{store_option(Store(store))}")


def evaluate(
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Score the newest models on the benchmarks.

    The scores are saved as a numbered version. Use --set models=A,B to choose the models.
    """
    choices = Choices(store, None, None, settings or [], data, workers, ray)
    execute(planning.evaluation(choices), as_json)


def rerun(
    stage: Annotated[str, Argument(metavar="STAGE", help=f"One of {', '.join(planning.STAGES)}.")],
    onward: Annotated[bool, Option("--onward", help="Also run the stages after it.")] = False,
    run_id: options.RunId = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Resume, repair or redo one stage of a run.

    It uses the config that the run recorded.
    """
    opened = Store.existing(store)
    with_stage = (run for run in runs.newest_first(opened) if run.entries(stage) and not run_id)
    recorded = next(with_stage, None) or runs.find_run(opened, run_id)
    choices = Choices(store, workers=workers, ray=ray)
    execute(planning.rerun(recorded, stage, onward, choices), as_json)


def _run_or_plan(
    make_request: Callable[[Choices], Request], choices: Choices, as_json: bool, dry_run: bool
) -> bool:
    """Return whether every stage was run to its end."""
    if dry_run:
        show_plan(make_request, choices, as_json)
        return False
    return execute(make_request(choices), as_json).first_unfinished() is None
