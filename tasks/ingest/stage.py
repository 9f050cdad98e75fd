"""Ingest: cut corpus files into passages, and take any ready-made chains that they hold."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from storage import artifacts, schemas
from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import Manifest, Output
from storage.shard_cache import ShardCache
from tasks.config import IngestConfig
from tasks.ingest.dedup import find_duplicates
from tasks.ingest.shards import group_files
from tasks.ingest.sources import Source, confirm_removals, list_corpus
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from thenwhat.text import displayable

_VERSION = 4
_PROBLEMS_SHOWN = 5


@stage
def ingest(run: Run, corpus: Sequence[str], config: IngestConfig) -> Manifest:
    sources, _, _, stores = list_corpus(corpus, run.store)
    confirm_removals(run.store, corpus, sources, stores)
    by_digest = {source.digest(run.store): source for source in sources}
    key = ArtifactKey("ingest", _VERSION, config.identity(), revisions={"files": sorted(by_digest)})
    locations = {digest: displayable(source.location) for digest, source in by_digest.items()}
    artifacts.record_locations(run.store, key.artifact, locations)

    manifest = run.materialise(key, partial(read_files, run, by_digest, config, "ingest"))
    if duplicate_files := len(sources) - len(by_digest):
        run.display.note(f"Files that are exact copies of others, read once: {duplicate_files:,}")
    _show_problems(run, manifest, locations)
    return manifest


def read_files(
    run: Run, by_digest: Mapping[str, Source], config: IngestConfig, label: str
) -> Output:
    cache = run.shard_cache(ArtifactKey("ingest", _VERSION, config.identity()))
    with run.display.progress(label, len(by_digest)) as on_progress:
        return read_corpus(cache, by_digest, config, on_progress)


def read_corpus(
    cache: ShardCache,
    by_digest: Mapping[str, Source],
    config: IngestConfig,
    on_progress: Callable[[int], None],
) -> Output:
    """Read each file twice: to find duplicates across the corpus, then to write the rest."""
    store, groups = cache.store, group_files(by_digest)
    outputs = [
        cache.get_or_build(
            digest_of(list(group.sources)), partial(group.fingerprints, store, config)
        )
        for group in groups
    ]
    duplicates = find_duplicates(store, Output.merge(outputs).all_files())
    done = 0
    for group in groups:
        to_skip = {
            digest: duplicates.by_file[digest]
            for digest in group.sources
            if digest in duplicates.by_file
        }
        key = digest_of(
            [
                list(group.sources),
                {digest: positions.bits.hex() for digest, positions in to_skip.items()},
            ]
        )
        outputs.append(cache.get_or_build(key, partial(group.write, store, config, to_skip)))
        done += len(group.sources)
        on_progress(done)
    tables = Output(
        files={table: [] for table in schemas.INGESTED} | {"origins": duplicates.origins}
    )
    return Output.merge([tables, *outputs])


def _show_problems(run: Run, manifest: Manifest, locations: Mapping[str, str]) -> None:
    """Show the first problem of each of a few files."""
    by_file = groupby(run.store.read_rows(manifest.files["problems"]), itemgetter("file"))
    shown = [next(problems) for _, problems in islice(by_file, _PROBLEMS_SHOWN)]
    for problem in shown:
        run.display.note(f"Left out of {locations[problem['file']]}: {problem['detail']}.")
    if more := manifest.rows("problems") - len(shown):
        run.display.note(f'{more:,} more such problems: thenwhat sql "SELECT * FROM problems"')
