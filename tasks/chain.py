"""Chain: link the events of a passage that share an entity, in DuckDB."""

from functools import partial

import pyarrow.compute as pc

from storage import schemas, views
from storage.artifacts import Recipe
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks import shards, sql
from tasks.config import ChainConfig
from tasks.run import Run
from tasks.shards import ShardJob
from tasks.stage import stage
from thenwhat.errors import InputError

_VERSION = 1


@stage
def chain(run: Run, events: Manifest, config: ChainConfig) -> Manifest:
    recipe = Recipe("chain", _VERSION, config.identity(), {"events": events})

    def build() -> Output:
        pool, work = run.pool(recipe), partial(chain_shard, config=config)
        output = shards.here(
            run, "chain", [ShardJob(pool, f, work) for f in events.files["events"]]
        )
        if not output.rows("chains"):
            raise InputError(
                f"The corpus yields no chain: of its {events.rows('events')} events, no two in "
                "different sentences of a passage share a word such as a name or a noun."
            )
        return output

    return run.materialise(recipe, build)


def chain_shard(store: Store, shard: File, config: ChainConfig) -> Output:
    bounds = config.model_dump(exclude={"linking", "keep"})
    parameters = {"stopwords": sql.read("stopwords.txt").split(), **bounds}
    with views.connect(store) as connection:
        connection.register("events", store.read_table(shard))
        found = connection.sql(sql.read("chains.sql"), params=parameters).to_arrow_table()
    if not len(found):
        return Output()
    chains = found.select(schemas.CHAINS.names).cast(schemas.CHAINS).combine_chunks()
    long_ones = len(chains.filter(pc.field("length") >= 3))
    return Output(
        files={"chains": [store.write_table(chains)]},
        counts={"chains": len(chains), "of 3 or more events": long_ones},
        drops={"path past chain.max_per_start": found["paths_found"][0].as_py() - len(chains)},
    )
