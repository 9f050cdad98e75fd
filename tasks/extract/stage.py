"""Extract: label passages' semantic roles on Ray workers, and write their events."""

from contextlib import closing
from functools import partial

from storage.artifacts import ArtifactKey
from storage.records import Manifest, Output
from tasks.config import ExtractConfig
from tasks.extract.worker import (
    ArchiveFiles,
    StoredLabeller,
    extract_shard,
    labeller_digests,
    read_archive_files,
    store_labeller,
    try_passage,
)
from tasks.runtime import shards
from tasks.runtime.actors import Crash, Sizing, run_all
from tasks.runtime.run import Run
from tasks.runtime.shards import ShardJob
from tasks.runtime.stage import stage
from thenwhat.errors import ThenwhatError

_VERSION = 4
_WORKERS_PER_GPU = 4  # most of tagging is spent on the CPU, so one worker leaves a GPU idle


def labeller_revision(config: ExtractConfig, archive: ArchiveFiles) -> dict[str, object]:
    """What decides a text's events: the weights, and the code that reads their tags."""
    return labeller_digests(config, archive) | {"extraction": _VERSION}


@stage
def extract(run: Run, documents: Manifest, config: ExtractConfig) -> Manifest:
    archive = read_archive_files(config)
    revision = labeller_revision(config, archive)
    key = ArtifactKey("extract", _VERSION, config.identity(), {"documents": documents}, revision)
    build = partial(label_passages, run, documents, config, archive, "extract")
    return run.materialise(key, build)


def label_passages(
    run: Run, documents: Output, config: ExtractConfig, archive: ArchiveFiles, label: str
) -> Output:
    key = ArtifactKey("extract", _VERSION, config.identity())
    cache = run.shard_cache(key, labeller_revision(config, archive))
    passages = documents.rows("documents")
    reasons: dict[str, str] = {}

    def check_limit(count: int) -> None:
        if count > config.max_set_aside * passages:
            raise ThenwhatError(
                f"{count:,} of {passages:,} passages keep killing their workers, which is past "
                f"extract.max_set_aside, {config.max_set_aside:g}."
            )

    def isolate_crashes(labeller: StoredLabeller, job: ShardJob) -> ShardJob:
        """Try each passage of a shard alone, and set aside those that crash their worker."""
        ids = run.store.read_table(job.shard)["doc_id"].to_pylist()
        probes = [partial(try_passage, run.store, job.shard, doc_id, labeller) for doc_id in ids]
        with closing(run_all(run.cluster, probes, Sizing())) as results:
            for i, result in results:
                if isinstance(result, Crash):
                    reasons[ids[i]] = result.reason
                    run.display.note(f"Passage {ids[i]} is set aside: {result.reason}.")
                    check_limit(len(reasons))
        set_aside = {doc_id: reasons[doc_id] for doc_id in ids if doc_id in reasons}
        return job._replace(work=partial(extract_shard, labeller=labeller, set_aside=set_aside))

    labeller = store_labeller(run.store, config, archive)
    work = partial(extract_shard, labeller=labeller)
    jobs = [ShardJob(cache, shard, work) for shard in documents.files["documents"]]
    rescue = partial(isolate_crashes, labeller)
    output = shards.on_ray(run, label, jobs, Sizing(per_gpu=_WORKERS_PER_GPU), rescue)
    check_limit(output.rows("set_aside"))
    return output
