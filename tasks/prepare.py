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
from thenwhat.benchmarks.pinned import Pinned, shipped_pins
from thenwhat.benchmarks.tasks import BEFORE_OR_AFTER, ORDERING
from thenwhat.examples import Example, Story, examples_in
from thenwhat.srl.frames import Frame, Labeller, Words

# MERGED Examples for a benchmark, as files.
# Small, because a file is what evaluation hands to a worker and resumes from.
EVALUATION_EXAMPLES_PER_FILE = 50
_BY_KEY = {"asked": schemas.QUESTIONS, "context": schemas.SCENES}


def write_examples(store: Store, examples: Iterable[Example]) -> list[File]:
    rows = list(examples)
    schema = next(
        (_BY_KEY[key] for key in _BY_KEY if any(key in row for row in rows)), schemas.EXAMPLES
    )
    return store.write_rows(rows, schema, EVALUATION_EXAMPLES_PER_FILE)


_VERSION = 1


@stage
def prepare(
    run: Run, places: Mapping[str, Path], unscored: Collection[str], config: ExtractConfig
) -> Manifest:
    """Read each dataset from its place, which is its folder or a user's own file.

    Those that are `unscored` give only their stories, for training to keep out.
    """
    files = {
        name: [[path.name, file_digest(path)] for path in _dataset(name).files(place)]
        for name, place in places.items()
    }
    # With no benchmark nothing is labelled, so the archive may well be gone by now.
    archive = read_archive_files(config) if places else {}
    revisions = {"benchmarks": files, **labeller_revision(config, archive)}
    if only_stories := sorted(places.keys() & unscored):
        revisions["only_stories"] = only_stories
    key = ArtifactKey("prepare", _VERSION, config.identity(), revisions=revisions)

    def build() -> Output:
        stored = store_labeller(run.store, config, archive)
        parts = {}
        excluded = [_only_stories(run.store, name, places[name]) for name in only_stories]
        for name, place in places.items():
            if name in only_stories:
                continue
            labeller = stored.load(run.store)
            if _dataset(name).has_pinned_frames and config.labeller == "tagger":
                labeller = Pinned(labeller, shipped_pins())
            parts[name] = prepare_benchmark(run.store, name, place, labeller)
        output = Output.merge([*parts.values(), *excluded])
        output.details["tasks"] = {name: part.details["task"] for name, part in parts.items()}
        return output

    return run.materialise(key, build)


def prepare_benchmark(store: Store, name: str, place: Path, labeller: Labeller) -> Output:
    drops: Counter[str] = Counter()
    stories = _dataset(name).read(place, labeller, drops)
    counts = {f"{name} stories": len(stories)}
    if questions := sum(len(story.questions) for story in stories):
        counts[f"{name} questions"] = questions
    else:
        lengths = [len(chain) for story in stories for chain in story.chains]
        lengths += [len(scene.events) for story in stories for scene in story.context_chains]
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


class _NoLabeller:
    def frames(self, sentences: Sequence[Words]) -> list[list[Frame]]:
        return [[] for _ in sentences]


def _only_stories(store: Store, name: str, place: Path) -> Output:
    stories = _dataset(name).read(place, _NoLabeller(), Counter())
    files = {"stories": _write_stories(store, name, stories)}
    return Output(files=files, counts={f"{name} stories": len(stories)})


def _write_stories(store: Store, name: str, stories: Sequence[Story]) -> list[File]:
    texts = ({"benchmark": name, "doc_id": story.id, "text": story.text} for story in stories)
    return store.write_rows(texts, schemas.STORIES)


def _dataset(name: str) -> Dataset:
    return evaluation_sets().get(name) or custom.dataset(name)
