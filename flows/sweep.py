"""The sweep: the pipeline once for each point, as subflows. Call it inside a Prefect flow."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from prefect import flow
from prefect.artifacts import create_table_artifact

from flows.grid import PlannedPoint, as_text
from flows.logs import divert_output
from flows.pipeline import run_pipeline
from flows.planning import Request
from flows.prefect_display import also_in_prefect
from storage import artifacts, names, runs, sweeps
from storage.identity import digest_of
from storage.runs import RunRecord
from storage.store import Store
from storage.sweeps import Point
from tasks.report.scores import scores_of
from tasks.report.sweeps import summary
from tasks.runtime.display import current_display
from tasks.runtime.stage import retrying
from thenwhat.errors import describe


def run_sweep(name: str, planned: Sequence[PlannedPoint]) -> list[Point]:
    """Run every point, and return how each ended. A failed point does not stop the others."""
    store, retry = planned[0].request.store, planned[0].request.config.retry
    points = []
    for number, plan in enumerate(planned, start=1):
        _note(f"Point {number} of {len(planned)}: {plan.label}")
        points.append(_run_point(plan))
        retrying(sweeps.add, f"record point {number}", retry)(store, name, points[-1])
    if rows := summary(sweeps.find(store, name)):
        table = [
            {key: as_text(value) for key, value in row.pop("settings").items()} | row
            for row in rows
        ]
        create_table_artifact(table, key="sweep", description=f"Sweep {name}, over its seeds")
    return points


def _run_point(planned: PlannedPoint) -> Point:
    store, run_id = planned.request.store, runs.new_run_id()
    point = Point(settings=planned.settings, varied=list(planned.varied), run=run_id)
    with _logging_to(store, run_id):
        try:
            record = _as_subflow(planned.request, run_id)
            if record.first_unfinished():
                return point.model_copy(update={"state": "paused"})
            return _with_results(point, store, record)
        except Exception as error:
            logging.getLogger(__name__).exception("The point failed")
            log = store.path(runs.log_path(run_id))
            _note(f"This point failed. {describe(error).rstrip('.')}. See {log}.")
            return point.model_copy(update={"state": "failed", "error": describe(error)})


def _as_subflow(request: Request, run_id: str) -> RunRecord:
    @flow(name="thenwhat", flow_run_name=run_id, persist_result=False)
    def point() -> RunRecord:
        return run_pipeline(request, run_id)

    return point()


def _with_results(point: Point, store: Store, record: RunRecord) -> Point:
    manifests = [artifacts.load(store, entry.result) for entry in record.stages if entry.result]
    sampled = (
        manifest.counts["training chains"] for manifest in manifests if manifest.stage == "sample"
    )
    # No seed changes these: the corpus's text, and the digests of benchmark files and models.
    inputs = [manifest.digest for manifest in manifests if manifest.stage == "ingest"]
    revisions = [
        manifest.revisions
        for manifest in manifests
        if manifest.stage in ("extract", "prepare", "train")
    ]
    results = {
        "version": record.version,
        "inputs": digest_of([inputs, revisions])[:8],
        "training_chains": next(sampled, None),
        "scores": scores_of(store, names.find_version(store, str(record.version))),
    }
    return point.model_copy(update=results)


@contextmanager
def _logging_to(store: Store, run_id: str) -> Iterator[None]:
    """Give a point its own log, as any run has."""
    before = divert_output(store, run_id)
    try:
        yield
    finally:
        for stream, earlier in zip((sys.stdout, sys.stderr), before, strict=True):
            with suppress(OSError):
                stream.flush()
            os.dup2(earlier.fileno(), stream.fileno())
            earlier.close()


def _note(message: str) -> None:
    with also_in_prefect():
        current_display.get().note(message)
