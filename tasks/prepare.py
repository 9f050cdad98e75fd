"""Prepare: benchmark files to examples, and to the list of stories that training must not see."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from storage import schemas
from storage.artifacts import ArtifactKey
from storage.identity import file_digest
from storage.records import File, Manifest, Output
from storage.store import Store
from tasks.config import ExtractConfig
from tasks.extract.stage import labeller_revision
from tasks.extract.worker import (
    read_archive_files,
    store_labeller,
)
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from thenwhat.benchmarks import custom, evaluation_sets
from thenwhat.benchmarks.base import Dataset
from thenwhat.benchmarks.tasks import BEFORE_OR_AFTER, ORDERING
from thenwhat.examples import Example, Story, examples_in
from thenwhat.srl.frames import Frame, Labeller, Words

# Small, because a file is the unit that evaluation gives to a worker and resumes from.
EVALUATION_EXAMPLES_PER_FILE = 50
_VERSION = 1


@stage
def prepare(
    run: Run, paths: Mapping[str, Path], unscored: Collection[str], config: ExtractConfig
) -> Manifest:
    """Read each dataset from its path: a folder, or a user's file.

    An `unscored` dataset gives only its stories, to decontaminate the training data.
    """
    files = {
        name: [[path.name, file_digest(path)] for path in _dataset(name).files(dataset_path)]
        for name, dataset_path in paths.items()
    }
    # With no benchmark nothing is labelled, so the archive may well be gone by now.
    archive = read_archive_files(config) if paths else {}
    revisions = {"benchmarks": files, **labeller_revision(config, archive)}
    if only_stories := sorted(paths.keys() & unscored):
        revisions["only_stories"] = only_stories
    # The benchmarks have the paper's wording and no nouns, whatever the corpus has.
    key = ArtifactKey("prepare", _VERSION, {"labeller": config.backend}, revisions=revisions)

    def build() -> Output:
        stored = store_labeller(run.store, config, archive)
        parts = {}
        excluded = [_only_stories(run.store, name, paths[name]) for name in only_stories]
        for name, dataset_path in paths.items():
            if name in only_stories:
                continue
            parts[name] = prepare_benchmark(run.store, name, dataset_path, stored.load(run.store))
        output = Output.merge([*parts.values(), *excluded])
        output.details["tasks"] = {name: part.details["task"] for name, part in parts.items()}
        return output

    return run.materialise(key, build)


def prepare_benchmark(store: Store, name: str, dataset_path: Path, labeller: Labeller) -> Output:
    drops: Counter[str] = Counter()
    stories = _dataset(name).read(dataset_path, labeller, drops)
    counts = {f"{name} stories": len(stories)}
    if questions := sum(len(story.questions) for story in stories):
        counts[f"{name} questions"] = questions
    elif pairs := sum(len(story.annotated.pairs) for story in stories if story.annotated):
        counts[f"{name} pairs"] = pairs
    elif edges := sum(len(story.edges) for story in stories):
        counts[f"{name} edges"] = edges
    else:
        lengths = [len(chain) for story in stories for chain in story.chains]
        lengths += [len(chain.events) for story in stories for chain in story.context_chains]
        counts[f"{name} chains"] = len(lengths)
        counts[f"{name} chains of 3 or more events"] = sum(length >= 3 for length in lengths)
    return Output(
        files={
            "stories": _write_stories(store, name, stories),
            name: write_examples(store, examples_in(stories)),
        },
        counts=counts,
        drops=drops,
        details={"task": (BEFORE_OR_AFTER if questions else ORDERING).name},
    )


def write_examples(store: Store, examples: Iterable[Example]) -> list[File]:
    """Write a benchmark's examples, with the narrowest schema that holds their columns."""
    rows = list(examples)
    schema = schemas.EXAMPLES
    if any("asked" in row for row in rows):
        schema = schemas.QUESTIONS
    elif any("pairs" in row for row in rows):
        schema = schemas.ANNOTATED_TEXTS
    elif any("edges" in row for row in rows):
        schema = schemas.PARTIAL_ORDERS
    elif any("context" in row for row in rows):
        schema = schemas.SCENES
    return store.write_rows(rows, schema, EVALUATION_EXAMPLES_PER_FILE)


class _NoLabeller:
    uses_pins = False

    def frames(self, sentences: Sequence[Words], *, nouns: bool = False) -> list[list[Frame]]:
        return [[] for _ in sentences]


def _only_stories(store: Store, name: str, dataset_path: Path) -> Output:
    stories = _dataset(name).read(dataset_path, _NoLabeller(), Counter())
    files = {"stories": _write_stories(store, name, stories)}
    return Output(files=files, counts={f"{name} stories": len(stories)})


def _write_stories(store: Store, name: str, stories: Sequence[Story]) -> list[File]:
    texts = ({"benchmark": name, "doc_id": story.id, "text": story.text} for story in stories)
    return store.write_rows(texts, schemas.STORIES)


def _dataset(name: str) -> Dataset:
    return evaluation_sets().get(name) or custom.dataset(name)
