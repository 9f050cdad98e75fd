"""The pipeline: corpus to report, or any part of that. Call it inside a Prefect flow."""

import math
import time
from collections.abc import Callable

from prefect.runtime import flow_run

from flows.logs import uploading_log
from flows.planning import Request
from flows.prefect_display import also_in_prefect
from flows.preflight import Inputs, check, notes_for
from flows.report import save_page
from flows.unread_keys import as_read
from storage import artifacts, names
from storage.artifacts import code_commit
from storage.records import Manifest
from storage.runs import RunRecord
from storage.store import CorruptArtifactError
from storage.verify import discard_damaged
from tasks.chain import chain
from tasks.evaluate.stage import evaluate
from tasks.extract.stage import extract
from tasks.ingest.stage import ingest
from tasks.prepare import prepare
from tasks.report.promote import promote
from tasks.report.stage import report
from tasks.runtime.cluster import Cluster
from tasks.runtime.run import Run
from tasks.runtime.stage import retrying
from tasks.sample.stage import sample, too_small
from tasks.train import retraining
from tasks.train.stage import train
from thenwhat.errors import InputError, Paused
from thenwhat.models import STUDENT, TEACHER, TRAINED
from thenwhat.protocols import Capability


def carry_out(request: Request, run_id: str, inputs: Inputs | None = None) -> RunRecord:
    """`inputs` are checked here if they have not been, so that the record says if they fail."""
    store = request.store
    record = RunRecord(
        id=run_id,
        corpus=request.corpus,
        data=str(request.data) if request.data else None,
        config=request.config.model_dump(mode="json"),
        stages=request.stages,
        commit=code_commit(),
        workers=request.workers,
        ray=request.ray,
        redoes=request.redoes,
        flow_run=flow_run.id,
    )
    with (
        uploading_log(store, run_id),
        also_in_prefect(),
        Cluster(store, request.workers, request.ray) as cluster,
    ):
        run = Run(store, record, cluster, request.config.retry)
        with run.heartbeat():
            inputs = inputs or retrying(check, "preflight", run.retry)(request)
            for note in notes_for(request):
                run.display.note(note)
            if request.redo and _is_sound(run, request.redo):
                run.forced_stage = request.redo
            steps = _steps(run, request, inputs)
            try:
                for stage in request.to_do:
                    steps[stage]()
            except Paused as pause:
                run.display.note(f"{pause} The same command goes on from here.")
    return record


def _steps(run: Run, request: Request, inputs: Inputs) -> dict[str, Callable[[], object]]:
    config, made, retrain = request.config, run.result_of, request.config.retrain
    linking = as_read(config, "chain", config.chain)
    scoring = as_read(config, "evaluate", config.evaluate)
    unscored = config.evaluate.unscored_sources()

    def models() -> dict[str, Manifest]:
        trained = config.models if run.record.entries("train") else ()
        return {system: made("train", system) for system in trained}

    def dataset() -> Manifest | None:
        return made("sample") if run.record.entries("sample") else None

    def sample_or_keep() -> None:
        last = retraining.last_dataset(run.store, inputs.bases, config.training_of)
        from_corpus = made("ingest"), made("chain")
        own = as_read(config, "sample", config.sample)
        drawn = sample(run, *from_corpus, made("prepare"), own, last, retrain.min_change)
        if not config.train.smoke_test and (warning := too_small(drawn)):
            run.display.note(warning)

    def train_each() -> None:
        deadline = time.time() + 60 * (config.train.max_minutes or math.inf)
        for system, base in inputs.bases.items():
            own = config.training_of(system)
            teacher = made("train", TEACHER) if system == STUDENT else None
            train(run, made("sample"), base, own, retrain, deadline, system=system, teacher=teacher)

    def report_and_promote() -> None:
        scores = report(run, made("evaluate"), models(), dataset(), config.report)
        _write_page(run)
        orderers = [
            model for name, model in models().items() if Capability.ORDER in TRAINED[name].can
        ]
        if orderers and not run.is_outdated("report"):
            as_task = retrying(promote, "promote", config.retry)
            as_task(run, scores, orderers, made("sample"), config.evaluate)

    return {
        "ingest": lambda: ingest(run, request.corpus, config.ingest),
        "extract": lambda: extract(run, made("ingest"), config.extract),
        "chain": lambda: chain(run, made("ingest"), made("extract"), linking),
        "prepare": lambda: prepare(run, inputs.benchmarks, unscored, config.extract),
        "sample": sample_or_keep,
        "train": train_each,
        "evaluate": lambda: evaluate(
            run, models(), inputs.outside, made("prepare"), dataset(), scoring
        ),
        "report": report_and_promote,
    }


def _write_page(run: Run) -> None:
    """It also reads sweeps and ratings, whose damage is no reason for this run to fail."""
    version = names.find_version(run.store, str(run.record.version))
    try:
        run.display.note(f"Page: {retrying(save_page, 'page', run.retry)(run.store, version)}")
    except (InputError, CorruptArtifactError) as error:
        run.display.note(f"The page was not written. {error}")


def _is_sound(run: Run, stage: str) -> bool:
    """A sound stage is redone from nothing. Of a failed or damaged one, what is sound stays."""
    sound = True
    for entry in run.record.entries(stage):
        try:
            manifest = artifacts.load(run.store, entry.result) if entry.result else None
        except CorruptArtifactError:
            manifest = None
        if manifest is None or discard_damaged(run.store, manifest):
            sound = False
    return sound
