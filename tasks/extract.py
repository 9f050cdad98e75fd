"""Extract: passages to events, on Ray workers."""

from functools import partial

from storage.artifacts import Recipe
from storage.identity import folder_digest
from storage.pool import Pool
from storage.records import Manifest
from tasks.config import ExtractConfig
from tasks.run import Run, ShardJob
from tasks.shard_work import extract_shard
from tasks.stage import stage
from thenwhat.srl import BACKENDS

_VERSION = 1


def labeller_revision(config: ExtractConfig) -> dict[str, object]:
    """What decides a text's events: the weights, and the code that reads their tags."""
    return {"labeller": folder_digest(BACKENDS[config.labeller].folder), "extraction": _VERSION}


@stage
def extract(run: Run, documents: Manifest, config: ExtractConfig) -> Manifest:
    revision = labeller_revision(config)
    recipe = Recipe("extract", _VERSION, config.identity(), {"documents": documents}, revision)
    pool, work = Pool(run.store, recipe, revision), partial(extract_shard, labeller=config.labeller)
    jobs = [ShardJob(pool, shard, work) for shard in documents.files["documents"]]
    return run.materialise(recipe, partial(run.over_shards, "extract", jobs, on_ray=True))
