"""Ingest: corpus files to passages."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from storage.artifacts import Recipe
from storage.identity import digest_of, file_digest
from storage.pool import Pool
from storage.records import Manifest, Output
from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile
from tasks.run import Run
from tasks.stage import stage
from thenwhat.corpus import suffix_of

_VERSION = 1
_PROBLEMS_SHOWN = 5


@stage
def ingest(run: Run, files: Sequence[Path], config: IngestConfig) -> Manifest:
    # The suffix is part of what a file holds: it says how the bytes are read.
    paths = {digest_of([file_digest(path), suffix_of(path)]): path for path in files}
    run.record.corpus_files = {digest: str(path) for digest, path in paths.items()}
    recipe = Recipe("ingest", _VERSION, config.identity(), revisions={"files": sorted(paths)})

    def build() -> Output:
        pool, parts = Pool(run.store, recipe), {}
        with run.display.progress("ingest", len(paths)) as show:
            for digest, path in sorted(paths.items()):
                write = partial(CorpusFile(path, config).write, run.store)
                parts[digest] = pool.find_or_make(digest, write)
                show(len(parts))
        return _without_copies(parts)

    manifest = run.materialise(recipe, build)
    problems = list(manifest.details["problems"].items())
    for digest, problem in problems[:_PROBLEMS_SHOWN]:
        run.display.note(f"{paths[digest]}: {problem}, so it was left out.")
    if len(problems) > _PROBLEMS_SHOWN:
        run.display.note(f"{len(problems) - _PROBLEMS_SHOWN} more files have such problems.")
    return manifest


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
