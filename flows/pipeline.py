"""The pipeline: corpus to report."""

from prefect import flow

from flows.config import RunConfig
from flows.preflight import Inputs, Request, check
from storage.provenance import code_commit
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.chain import chain
from tasks.cluster import Cluster
from tasks.evaluate import evaluate
from tasks.extract import extract
from tasks.ingest import ingest
from tasks.prepare import prepare
from tasks.report import report
from tasks.run import Run
from tasks.sample import sample
from tasks.train import train


@flow(name="thenwhat", flow_run_name="{run_id}", persist_result=False)
def pipeline(request: Request, run_id: str) -> RunRecord:
    inputs = check(request)
    store = Store(request.store)
    store.initialise()
    record = RunRecord(
        id=run_id,
        corpus=request.corpus,
        data=str(request.data.absolute()) if request.data else None,
        config=request.config.model_dump(mode="json"),
        stages=_pending_stages(request),
        commit=code_commit(),
    )
    with Cluster(request.workers) as cluster:
        run = Run(store, record, cluster)
        with run.heartbeat():
            _run_stages(run, inputs, request.config)
    return record


def _run_stages(run: Run, inputs: Inputs, config: RunConfig) -> None:
    documents = ingest(run, inputs.files, config.ingest)
    events = extract(run, documents, config.extract)
    chains = chain(run, events, config.chain)
    if inputs.base is None:
        return
    benchmarks = prepare(run, inputs.benchmarks, config.extract)
    dataset = sample(run, documents, chains, benchmarks, config.sample)
    models = {name: train(run, name, dataset, inputs.base, config.train) for name in config.models}
    evaluation = evaluate(run, models, benchmarks, dataset, config.evaluate)
    report(run, evaluation, models, dataset, config.report)


def _pending_stages(request: Request) -> list[StageRecord]:
    stages = [StageRecord(stage=name) for name in ("ingest", "extract", "chain")]
    if not request.chains_only:
        stages += [StageRecord(stage=name) for name in ("prepare", "sample")]
        stages += [StageRecord(stage="train", system=name) for name in request.config.models]
        stages += [StageRecord(stage=name) for name in ("evaluate", "report")]
    return stages
