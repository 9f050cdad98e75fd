"""Ingest: corpus files to passages, and to chains where a file has them ready-made."""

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
from tasks.ingest.dedup import find_copies
from tasks.ingest.shards import parts_of
from tasks.ingest.sources import Source, confirm_removals, list_corpus
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from thenwhat.text import displayable

_VERSION = 3
_PROBLEMS_SHOWN = 5


@stage
def ingest(run: Run, corpus: Sequence[str], config: IngestConfig) -> Manifest:
    sources, _, stores = list_corpus(corpus, run.store)
    confirm_removals(run.store, corpus, sources, stores)
    by_digest = {source.digest(run.store): source for source in sources}
    key = ArtifactKey("ingest", _VERSION, config.identity(), revisions={"files": sorted(by_digest)})
    locations = {digest: displayable(source.location) for digest, source in by_digest.items()}
    artifacts.record_locations(run.store, key.artifact, locations)

    manifest = run.materialise(key, partial(read_files, run, by_digest, config, "ingest"))
    if alike := len(sources) - len(by_digest):
        run.display.note(f"Files that are exact copies of others, read once: {alike:,}")
    _show_problems(run, manifest, locations)
    return manifest


def read_files(
    run: Run, by_digest: Mapping[str, Source], config: IngestConfig, label: str
) -> Output:
    cache = run.shard_cache(ArtifactKey("ingest", _VERSION, config.identity()))
    with run.display.progress(label, len(by_digest)) as show:
        return read_corpus(cache, by_digest, config, show)


def read_corpus(
    cache: ShardCache,
    by_digest: Mapping[str, Source],
    config: IngestConfig,
    show: Callable[[int], None],
) -> Output:
    """Each file is read twice: to find the copies among all documents, and to write the rest."""
    store, parts = cache.store, parts_of(by_digest)
    outputs = [
        cache.get_or_build(digest_of([*part.sources]), partial(part.fingerprints, store, config))
        for part in parts
    ]
    copies = find_copies(store, Output.merge(outputs).all_files())
    done = 0
    for part in parts:
        own = {
            digest: copies.by_file[digest] for digest in part.sources if digest in copies.by_file
        }
        key = digest_of([[*part.sources], {digest: one.bits.hex() for digest, one in own.items()}])
        outputs.append(cache.get_or_build(key, partial(part.write, store, config, own)))
        show(done := done + len(part.sources))
    tables = Output(files={table: [] for table in schemas.INGESTED} | {"origins": copies.origins})
    return Output.merge([tables, *outputs])


def _show_problems(run: Run, manifest: Manifest, locations: Mapping[str, str]) -> None:
    """The first problem of each of a few files."""
    by_file = groupby(run.store.read_rows(manifest.files["problems"]), itemgetter("file"))
    shown = [next(problems) for _, problems in islice(by_file, _PROBLEMS_SHOWN)]
    for problem in shown:
        run.display.note(f"Left out of {locations[problem['file']]}: {problem['detail']}.")
    if more := manifest.rows("problems") - len(shown):
        run.display.note(f'{more:,} more such problems: thenwhat sql "SELECT * FROM problems"')
