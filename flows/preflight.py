"""Everything that can be checked before Prefect or Ray starts."""

from collections import Counter
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from flows.config import RunConfig
from flows.planning import Request
from storage.store import Store
from tasks.config import EvaluateConfig, IngestConfig
from tasks.evaluate.systems import System, external_systems, prompted
from tasks.evaluate.timelines import timeline_systems
from tasks.extract.worker import check_labeller
from tasks.ingest.rows import Tally, has_usable_text
from tasks.ingest.sources import Listing, Source, list_corpus
from thenwhat.benchmarks import BENCHMARKS, default_benchmarks, evaluation_sets
from thenwhat.devices import usable_gpus
from thenwhat.errors import InputError
from thenwhat.models import TRAINED
from training.pretrained import PretrainedModel, locate


class Inputs(NamedTuple):
    """What the checks found. A field is empty unless a stage to run needs it."""

    sources: list[Source]
    passed_over: list[str]
    side_files: list[str]
    stores: list[str]
    benchmarks: dict[str, Path]
    bases: dict[str, PretrainedModel]  # of each model to train
    external: list[System]


def check(request: Request) -> Inputs:
    listing, to_do, config = Listing([], [], [], []), set(request.to_do), request.config
    if "ingest" in to_do:
        listing = list_corpus(request.corpus, request.store)
        _check_for_a_passage(listing.sources, config.ingest)
    benchmarks = {}
    if "prepare" in to_do:
        benchmarks = _downloaded_benchmarks(request.data, config.evaluate) | _custom_benchmarks(
            config.evaluate
        )
    if "extract" in to_do or benchmarks:
        labels_here = not request.ray or bool(benchmarks)
        check_labeller(request.store, config.extract, labels_here)
    if "train" in to_do:
        _check_for_a_teacher(config.models)
    bases = bases_of(config, request.store) if to_do & {"sample", "train"} else {}
    external = []
    if "evaluate" in to_do:
        external = [*external_systems(request.store, config.evaluate), *prompted(config.prompted)]
        external += timeline_systems(config.evaluate)
    return Inputs(*listing, benchmarks, bases, external)


def notes_for(request: Request) -> list[str]:
    """The notes to show before a run starts."""
    if "sample" not in request.to_do or not (share := request.config.sample.packaged_share):
        return list(request.notes)
    mixing = (
        f"Training mixes in the packaged, model-written stories: {share:.0%} of the chains, or "
        "more if the corpus runs short. `--set sample.packaged_share=0` turns that off."
    )
    return [*request.notes, mixing]


def gpu_hint(request: Request) -> str | None:
    """Advice for a run that is going to train. Probing for a GPU takes seconds."""
    if request.has_default_preset and usable_gpus():
        return "This machine has a GPU: `--preset gpu` trains a much better model on it."
    return None


def bases_of(config: RunConfig, store: Store) -> dict[str, PretrainedModel]:
    """The pretrained model that each model to train starts from."""
    specs, values = [TRAINED[name] for name in config.models], config.by_key()
    one_per_key = {spec.base_key: spec for spec in specs}
    bases = {key: locate(values[key], store, spec) for key, spec in one_per_key.items()}
    return {spec.name: bases[spec.base_key] for spec in specs}


def _check_for_a_teacher(models: tuple[str, ...]) -> None:
    for position, student in enumerate(models):
        if (teacher := TRAINED[student].teacher) and teacher not in models[:position]:
            raise InputError(f"{student} learns from {teacher}: set models={teacher},{student}.")


def _check_for_a_passage(sources: list[Source], config: IngestConfig) -> None:
    """Read until the first usable passage, and explain why if there is none."""
    problem = None
    drops: Counter[str] = Counter()
    for source in sources:
        tally = Tally()
        with source.local_copy() as path:
            if has_usable_text(path, config, tally):
                return
        drops += tally.drops
        problem = problem or (tally.first_problem and f"{source.location}: {tally.first_problem}")
    if problem:
        raise InputError(f"The corpus has no usable text ({problem}).")
    if not drops:
        raise InputError("The corpus is empty: its files hold no text.")
    reasons = ", ".join(f"{reason}: {count}" for reason, count in drops.items())
    hint = "; --set ingest.cut=none keeps dialogue" if drops["sentence of dialogue"] else ""
    raise InputError(
        f"The corpus yields no chain, having no two sentences of narration in a row "
        f"({reasons}){hint}."
    )


def _custom_benchmarks(config: EvaluateConfig) -> dict[str, Path]:
    if missing := next((file for file in config.files if not Path(file).is_file()), None):
        raise InputError(f"evaluate.files has {missing}, which is not a file.")
    return {Path(file).stem: Path(file) for file in config.files}


def _downloaded_benchmarks(data: Path | None, config: EvaluateConfig) -> dict[str, Path]:
    if data is None:
        return {}
    if not data.is_dir():
        raise InputError(f"--data is {data}, which is not a folder.")
    # Every dataset that is present is kept out of training, whichever this run scores.
    unscored = config.unscored_sources()
    datasets = {
        name: dataset
        for name, dataset in evaluation_sets().items()
        if not (dataset.only_when_scored and name in unscored)
    }
    folders = {name: data / dataset.folder for name, dataset in datasets.items()}
    present = {name: folder for name, folder in folders.items() if datasets[name].files(folder)}
    if not present:
        wanted = {
            BENCHMARKS[name].dataset.name for name in (*default_benchmarks(), *config.benchmarks)
        }
        names = dict.fromkeys(datasets[name].folder for name in datasets if name in wanted)
        expected = ", ".join(str(data / name) for name in names)
        raise InputError(
            f"--data holds no benchmark: there are no benchmark files in {expected}. Leave it out, "
            f"or get them with `thenwhat data fetch {' '.join(names)} --data {quote(str(data))}`."
        )
    return present
