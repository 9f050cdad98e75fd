"""Extract: passages to events, on Ray workers."""

from contextlib import closing
from functools import partial

from storage.artifacts import Recipe
from storage.identity import folder_digest
from storage.records import Manifest, Output
from tasks import shards
from tasks.config import ExtractConfig
from tasks.run import Run
from tasks.shard_work import extract_shard, try_passage
from tasks.shards import ShardJob
from tasks.stage import stage
from tasks.workers import Crash, run_all
from thenwhat.errors import ThenwhatError
from thenwhat.srl import BACKENDS

_VERSION = 1


def labeller_revision(config: ExtractConfig) -> dict[str, object]:
    """What decides a text's events: the weights, and the code that reads their tags."""
    return {"labeller": folder_digest(BACKENDS[config.labeller].folder), "extraction": _VERSION}


@stage
def extract(run: Run, documents: Manifest, config: ExtractConfig) -> Manifest:
    revision = labeller_revision(config)
    recipe = Recipe("extract", _VERSION, config.identity(), {"documents": documents}, revision)
    pool, work = run.pool(recipe, revision), partial(extract_shard, labeller=config.labeller)
    passages = documents.rows("documents")
    reasons: dict[str, str] = {}

    def limit(set_aside: int) -> None:
        if set_aside > config.max_set_aside * passages:
            raise ThenwhatError(
                f"{set_aside:,} of {passages:,} passages keep killing their workers, which is past "
                f"extract.max_set_aside, {config.max_set_aside:g}."
            )

    def without_killers(job: ShardJob) -> ShardJob:
        """Try each passage of the shard alone."""
        ids = run.store.read_table(job.shard)["doc_id"].to_pylist()
        tries = [partial(try_passage, run.store, job.shard, one, config.labeller) for one in ids]
        with closing(run_all(run.cluster, tries)) as answers:
            for number, answer in answers:
                if isinstance(answer, Crash):
                    reasons[ids[number]] = answer.reason
                    run.display.note(f"Passage {ids[number]} is set aside: {answer.reason}.")
                    limit(len(reasons))
        own = {one: reasons[one] for one in ids if one in reasons}
        return job._replace(work=partial(work, set_aside=own))

    def build() -> Output:
        jobs = [ShardJob(pool, shard, work) for shard in documents.files["documents"]]
        output = shards.on_ray(run, "extract", jobs, rescue=without_killers)
        limit(output.rows("set_aside"))
        return output

    return run.materialise(recipe, build)
