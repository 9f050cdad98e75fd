"""Prepare: benchmark files to examples, and to the list of stories that training must not see."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from storage import schemas
from storage.artifacts import Recipe
from storage.identity import file_digest
from storage.records import Manifest, Output
from storage.store import Store
from tasks import labelling
from tasks.config import ExtractConfig
from tasks.examples import EVALUATION_EXAMPLES_PER_FILE, examples_of
from tasks.extract import labeller_revision
from tasks.run import Run
from tasks.stage import stage
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.srl.frames import Labeller

_VERSION = 1


@stage
def prepare(run: Run, folders: Mapping[str, Path], config: ExtractConfig) -> Manifest:
    files = {
        name: [[path.name, file_digest(path)] for path in BENCHMARKS[name].files(folder)]
        for name, folder in folders.items()
    }
    # With no benchmark nothing is labelled, so the archive may well be gone by now.
    archive = labelling.archive_files(config) if folders else {}
    revisions = {"benchmarks": files, **labeller_revision(config, archive)}
    recipe = Recipe("prepare", _VERSION, config.identity(), revisions=revisions)

    def parts() -> Iterator[Output]:
        stored = labelling.share(run.store, config, archive)
        for name, folder in folders.items():
            yield prepare_benchmark(run.store, name, folder, stored.load(run.store))

    return run.materialise(recipe, lambda: Output.merge(parts()))


def prepare_benchmark(store: Store, name: str, folder: Path, labeller: Labeller) -> Output:
    drops: Counter[str] = Counter()
    stories = BENCHMARKS[name].read(folder, labeller, drops)
    texts = ({"benchmark": name, "doc_id": story.id, "text": story.text} for story in stories)
    examples = (
        example
        for story in stories
        for number, chain in enumerate(story.chains)
        for example in examples_of(f"{story.id}:{number}", story.id, [*map(asdict, chain)])
    )
    lengths = [len(chain) for story in stories for chain in story.chains]
    return Output(
        files={
            "stories": store.write_rows(texts, schemas.STORIES),
            name: store.write_rows(examples, schemas.EXAMPLES, EVALUATION_EXAMPLES_PER_FILE),
        },
        counts={
            f"{name} stories": len(stories),
            f"{name} chains": len(lengths),
            f"{name} chains of 3 or more events": sum(length >= 3 for length in lengths),
        },
        drops=drops,
    )
