"""Ingest: cut corpus files into passages, and take any ready-made chains that they hold."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby, islice
from operator import itemgetter

from storage import artifacts, schemas
from storage.artifacts import ArtifactKey
from storage.identity import digest_of
from storage.records import Manifest, Output
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest.dedup import Bitset, find_duplicates, remove_duplicates
from tasks.ingest.parallel import read_groups
from tasks.ingest.shards import FileGroup, group_files
from tasks.ingest.sources import Source, confirm_removals, list_corpus
from tasks.runtime.cluster import Cluster
from tasks.runtime.run import Run
from tasks.runtime.shards import in_threads
from tasks.runtime.stage import stage
from thenwhat.text import displayable

_VERSION = 5
_PROBLEMS_SHOWN = 5


@stage
def ingest(run: Run, corpus: Sequence[str], config: IngestConfig) -> Manifest:
    sources, _, _, stores = list_corpus(corpus, run.store)
    confirm_removals(run.store, corpus, sources, stores)
    by_digest = hash_files(sources, run.store)
    key = ArtifactKey("ingest", _VERSION, config.identity(), revisions={"files": sorted(by_digest)})
    locations = {digest: displayable(source.location) for digest, source in by_digest.items()}
    artifacts.record_locations(run.store, key.artifact, locations)

    manifest = run.materialise(key, partial(read_files, run, by_digest, config, "ingest"))
    if duplicate_files := len(sources) - len(by_digest):
        run.display.note(f"Files that are exact copies of others, read once: {duplicate_files:,}")
    _show_problems(run, manifest, locations)
    return manifest


def hash_files(sources: Sequence[Source], store: Store) -> dict[str, Source]:
    """The files by digest. Of exact copies, the last is kept."""
    digests = in_threads(lambda source: source.digest(store), sources)
    return dict(zip(digests, sources, strict=True))


def read_files(
    run: Run, by_digest: Mapping[str, Source], config: IngestConfig, label: str
) -> Output:
    cache = run.shard_cache(ArtifactKey("ingest", _VERSION, config.identity()))
    with run.display.progress(label, len(by_digest)) as on_progress:
        return read_corpus(cache, by_digest, config, on_progress, run.cluster)


def read_corpus(
    cache: ShardCache,
    by_digest: Mapping[str, Source],
    config: IngestConfig,
    on_progress: Callable[[int], None],
    cluster: Cluster | None = None,
) -> Output:
    """Read the files that are not cached, then remove the duplicates from the whole corpus."""
    groups = group_files(by_digest)
    cached = in_threads(cache.find, (group.key for group in groups))
    pending = [group for group, output in zip(groups, cached, strict=True) if output is None]
    done = len(by_digest) - sum(len(group.sources) for group in pending)
    on_progress(done)
    cluster = cluster or Cluster(cache.store, workers=1, address=None)
    with closing(read_groups(pending, cache, config, cluster)) as finished:
        for group in finished:
            done += len(group.sources)
            on_progress(done)

    fingerprints = Output.merge(in_threads(lambda group: group.fingerprints(cache, config), groups))
    duplicates = find_duplicates(cache.store, fingerprints.all_files())
    outputs = in_threads(partial(_deduplicated, cache, config, duplicates.by_file), groups)
    tables = Output(
        files={table: [] for table in schemas.INGESTED} | {"origins": duplicates.origins}
    )
    return Output.merge([tables, *outputs])


def _deduplicated(
    cache: ShardCache, config: IngestConfig, by_file: Mapping[str, Bitset], group: FileGroup
) -> Output:
    duplicates = {digest: by_file[digest] for digest in group.sources if digest in by_file}
    if not duplicates:
        return group.tables(cache, config)
    positions = {digest: bitset.bits.hex() for digest, bitset in duplicates.items()}
    return cache.get_or_build(
        digest_of([group.key, positions]),
        lambda: remove_duplicates(cache.store, group.tables(cache, config), duplicates),
    )


def _show_problems(run: Run, manifest: Manifest, locations: Mapping[str, str]) -> None:
    """Show the first problem of each of a few files."""
    by_file = groupby(run.store.read_rows(manifest.files["problems"]), itemgetter("file"))
    shown = [next(problems) for _, problems in islice(by_file, _PROBLEMS_SHOWN)]
    for problem in shown:
        run.display.note(f"Left out of {locations[problem['file']]}: {problem['detail']}.")
    if more := manifest.rows("problems") - len(shown):
        run.display.note(f'{more:,} more such problems: thenwhat sql "SELECT * FROM problems"')
