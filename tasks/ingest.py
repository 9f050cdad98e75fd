"""Ingest: corpus files to passages."""

from collections.abc import Sequence
from functools import partial

from storage import lineage
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile
from tasks.run import Run
from tasks.sources import Source, confirm_removals, content_digest, list_corpus
from tasks.stage import stage
from thenwhat.errors import PassingFault

_VERSION = 1
_PROBLEMS_SHOWN = 5


@stage
def ingest(run: Run, corpus: Sequence[str], config: IngestConfig) -> Manifest:
    sources = list_corpus(corpus, run.store).sources
    confirm_removals(run.store, corpus, sources)
    by_digest = {source.digest(run.store): source for source in sources}
    recipe = Recipe("ingest", _VERSION, config.identity(), revisions={"files": sorted(by_digest)})
    locations = {digest: source.location for digest, source in by_digest.items()}
    lineage.record_locations(run.store, recipe.artifact, locations)

    def build() -> Output:
        pool, parts = run.pool(recipe), {}
        with run.display.progress("ingest", len(by_digest)) as show:
            for digest, source in sorted(by_digest.items()):
                write = partial(_write_shards, run.store, source, digest, config)
                parts[digest] = pool.find_or_make(digest, write)
                show(len(parts))
        return _without_copies(parts)

    manifest = run.materialise(recipe, build)
    problems = list(manifest.details["problems"].items())
    for digest, problem in problems[:_PROBLEMS_SHOWN]:
        run.display.note(f"{locations[digest]}: {problem}, so it was left out.")
    if len(problems) > _PROBLEMS_SHOWN:
        run.display.note(f"{len(problems) - _PROBLEMS_SHOWN} more files have such problems.")
    return manifest


def _write_shards(store: Store, source: Source, digest: str, config: IngestConfig) -> Output:
    with source.on_this_machine() as path:
        output = CorpusFile(path, config).write(store)
        if content_digest(path) != digest:
            raise PassingFault(f"{source.location} changed while it was being read.")
    return output


def _without_copies(parts: dict[str, Output]) -> Output:
    """Two files that differ only in how they were saved have the same shards."""
    distinct = {
        part.content_digest() if part.rows("documents") else key: part
        for key, part in parts.items()
    }
    output = Output.merge(distinct.values())
    if copies := len(parts) - len(distinct):
        output.drops["duplicate file"] = copies
    problems = {digest: part.details["first_problem"] for digest, part in parts.items()}
    output.details = {
        "problems": {digest: problem for digest, problem in problems.items() if problem},
        "shards": {key: [f.digest for f in part.files["documents"]] for key, part in parts.items()},
    }
    return output
