"""The pipeline: corpus to report, or any part of that. Call it inside a Prefect flow."""

import math
import time
from functools import cached_property

from prefect.runtime import flow_run

from flows.logs import uploading_log
from flows.planning import Request
from flows.prefect_display import also_in_prefect
from flows.preflight import Inputs, check, gpu_hint, notes_for
from flows.report import save_page
from flows.unread_keys import as_read
from storage import artifacts, names
from storage.artifacts import code_commit
from storage.records import Manifest
from storage.runs import RunRecord, StageRecord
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
from tasks.train.local_rank import LocalRank, trains_locally
from tasks.train.stage import train
from thenwhat.errors import InputError, Paused
from thenwhat.models import TRAINED
from thenwhat.protocols import Capability


def run_pipeline(request: Request, run_id: str, inputs: Inputs | None = None) -> RunRecord:
    """Run the stages. Without `inputs` the preflight checks run here, and go in the record."""
    store = request.store
    record = new_record(request, run_id, flow_run.id)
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
            if request.redo and _is_intact(run, request.redo):
                run.forced_stage = request.redo
            try:
                Stages(run, request, inputs).run_all()
            except Paused as pause:
                run.display.note(f"{pause} The same command resumes from here.")
    return record


def new_record(request: Request, run_id: str, flow_run_id: str | None = None) -> RunRecord:
    return RunRecord(
        id=run_id,
        corpus=request.corpus,
        data=str(request.data) if request.data else None,
        config=request.config.model_dump(mode="json"),
        stages=request.stages,
        commit=code_commit(),
        workers=request.workers,
        ray=request.ray,
        redoes=request.redoes,
        flow_run=flow_run_id,
    )


class Stages:
    """Calls each stage with its config, and with the results of the stages before it."""

    def __init__(self, run: Run, request: Request, inputs: Inputs) -> None:
        self._run, self._request, self._inputs = run, request, inputs
        self._corpus, self._config = request.corpus, request.config
        self._local_rank = LocalRank()

    def run_all(self) -> None:
        """Run the requested stages. Nothing is started for training until one of them builds."""
        run, to_do = self._run, self._request.to_do
        run.before_first_build = self._prepare_to_train if "train" in to_do else None
        with self._local_rank:
            for stage in to_do:
                for entry in run.record.entries(stage):
                    self.run(entry)
                if stage == "train":
                    run.before_first_build = None
                    self._local_rank.close()  # it is still there if every model was reused

    def _prepare_to_train(self) -> None:
        if hint := gpu_hint(self._request):
            self._run.display.note(hint)
        if trains_locally(self._run.cluster, self._config.train.batch_size):
            self._local_rank.start()

    def run(self, entry: StageRecord) -> None:
        run, config, result_of = self._run, self._config, self._run.result_of
        match entry.stage:
            case "ingest":
                ingest(run, self._corpus, config.ingest)
            case "extract":
                extract(run, result_of("ingest"), config.extract)
            case "chain":
                linking = as_read(config, "chain", config.chain)
                events, documents = result_of("extract"), result_of("ingest")
                chain(run, documents, events, linking)
            case "prepare":
                unscored = config.evaluate.unscored_sources()
                prepare(run, self._inputs.benchmarks, unscored, config.extract)
            case "sample":
                self._sample()
            case "train":
                self._train(str(entry.system))
            case "evaluate":
                self._evaluate()
            case "report":
                self._report()

    def _sample(self) -> None:
        run, config = self._run, self._config
        chains, documents, benchmarks = map(run.result_of, ("chain", "ingest", "prepare"))
        last = retraining.last_dataset(run.store, self._inputs.bases, config.hyperparameters)
        settings, min_change = as_read(config, "sample", config.sample), config.retrain.min_change
        dataset = sample(run, documents, chains, benchmarks, settings, last, min_change)
        if not config.train.smoke_test and (warning := too_small(dataset)):
            run.display.note(warning)

    def _train(self, system: str) -> None:
        run, config, teacher = self._run, self._config, TRAINED[system].teacher
        train(
            run,
            run.result_of("sample"),
            self._inputs.bases[system],
            config.hyperparameters(system),
            config.retrain,
            self._training_deadline,
            self._local_rank,
            system=system,
            teacher=run.result_of("train", teacher) if teacher else None,
        )

    @cached_property
    def _training_deadline(self) -> float:
        """One for all the run's models, counted from when the first starts."""
        return time.time() + 60 * (self._config.train.max_minutes or math.inf)

    def _evaluate(self) -> None:
        models, prepared = self._models(), self._run.result_of("prepare")
        settings = as_read(self._config, "evaluate", self._config.evaluate)
        evaluate(self._run, models, self._inputs.external, prepared, self._dataset(), settings)

    def _report(self) -> None:
        run, config = self._run, self._config
        evaluation, models = run.result_of("evaluate"), self._models()
        scores = report(run, evaluation, models, self._dataset(), config.report)
        _write_page(run)
        orderers = [
            model
            for name, model in models.items()
            if Capability.ORDER in TRAINED[name].capabilities
        ]
        if orderers and not run.is_outdated("report"):
            promote_task = retrying(promote, "promote", config.retry)
            promote_task(run, scores, orderers, run.result_of("sample"), config.evaluate)

    def _models(self) -> dict[str, Manifest]:
        trained = self._config.models if self._run.record.entries("train") else ()
        return {system: self._run.result_of("train", system) for system in trained}

    def _dataset(self) -> Manifest | None:
        return self._run.result_of("sample") if self._run.record.entries("sample") else None


def _write_page(run: Run) -> None:
    """Save the report page. It reads sweeps and ratings, but corrupt ones do not fail the run."""
    version = names.find_version(run.store, str(run.record.version))
    try:
        run.display.note(f"Page: {retrying(save_page, 'page', run.retry)(run.store, version)}")
    except (InputError, CorruptArtifactError) as error:
        run.display.note(f"The page was not written. {error}")


def _is_intact(run: Run, stage: str) -> bool:
    """Whether a stage finished and is intact. Corrupt files are discarded on the way.

    Rerunning an intact stage rebuilds all of it; otherwise only what is missing is rebuilt.
    """
    intact = True
    for entry in run.record.entries(stage):
        try:
            manifest = artifacts.load(run.store, entry.result) if entry.result else None
        except CorruptArtifactError:
            manifest = None
        if manifest is None or discard_damaged(run.store, manifest):
            intact = False
    return intact
