"""Commands that run the pipeline."""

import logging
import shlex
from pathlib import Path

from flows import embedded
from flows.cli import options
from flows.cli.live_display import LiveDisplay
from flows.cli.terminal import terminal
from flows.cli.wording import show_scores
from flows.config import resolve
from flows.preflight import Inputs, Request, check
from storage import names, runs
from storage.store import Store
from tasks.display import current_display
from thenwhat.errors import InputError, ThenwhatError, describe

_SAMPLE = Path(__file__).parent.parent / "sample"


def demo(
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """Run every stage, small, on the packaged stories."""
    corpus = [str(path) for path in sorted(_SAMPLE.iterdir()) if path.suffix != ".md"]
    run(corpus, "demo", None, settings, store, data, workers, as_json=as_json)
    where = _store_option(store)
    terminal.note(
        "\nThis model is only a smoke test: it had a few steps on a few model-written stories.\n"
        "Next:\n"
        f'  thenwhat order{where} "Mia ate the cake" "Mia baked a cake"\n'
        f'  thenwhat sql{where} "SELECT predicate, text FROM events LIMIT 10"\n'
        f"  thenwhat run{where} YOUR_BOOKS/ --preset cpu    # a real model, in an hour or two"
    )


def run(
    corpus: options.Corpus,
    preset: options.Preset = "cpu",
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    data: options.Data = None,
    workers: options.Workers = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Go from a corpus to a trained model and its scores, reusing what the store holds."""
    resolved = resolve(preset, config, settings or [])
    request = Request(corpus=corpus, config=resolved, store=store, data=data, workers=workers)
    record = _carry_out(request, dry_run, as_json)
    if record and record.version and not as_json:
        terminal.note()
        show_scores(Store(store), names.find_version(Store(store), record.version))


def extract(
    corpus: options.Corpus,
    preset: options.Preset = "cpu",
    config: options.ConfigFile = None,
    settings: options.Settings = None,
    store: options.StoreUrl = options.DEFAULT_STORE,
    workers: options.Workers = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Go from a corpus to events and chains."""
    resolved = resolve(preset, config, settings or [])
    request = Request(
        corpus=corpus, config=resolved, store=store, workers=workers, chains_only=True
    )
    if _carry_out(request, dry_run, as_json):
        terminal.note(f'\nNext: thenwhat sql{_store_option(store)} "SELECT * FROM chains LIMIT 5"')


def _carry_out(request: Request, dry_run: bool, as_json: bool) -> runs.RunRecord | None:
    inputs = check(request)
    if inputs.passed_over:
        examples = ", ".join(path.name for path in inputs.passed_over[:3])
        terminal.note(
            f"Files in no known format, passed over: {len(inputs.passed_over)} ({examples})"
        )
    if dry_run:
        _show_plan(request, inputs, as_json)
        return None

    store, run_id = Store(request.store), runs.new_run_id()
    store.initialise()
    log = store.local_path(runs.log_path(run_id))
    terminal.write_to(*embedded.divert_output(log))
    embedded.configure_prefect(store)
    current_display.set(LiveDisplay(as_json))
    terminal.note(f"Log: {log}")
    try:
        from flows.pipeline import pipeline

        return pipeline(request, run_id)
    except InputError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("The run failed")
        raise ThenwhatError(
            f"{describe(error).rstrip('.')}. The same command goes on from here; see {log}."
        ) from error


def _show_plan(request: Request, inputs: Inputs, as_json: bool) -> None:
    config = request.config.by_key()
    if as_json:
        terminal.json(
            [{"files": inputs.files, "benchmarks": [*inputs.benchmarks], "config": config}]
        )
        return
    terminal.print(f"Corpus files: {len(inputs.files):,}")
    terminal.print(f"Benchmarks: {', '.join(inputs.benchmarks) or 'none'}\n")
    terminal.table(["key", "value"], config.items())


def _store_option(store: str) -> str:
    return "" if store == options.DEFAULT_STORE else f" --store {shlex.quote(store)}"
