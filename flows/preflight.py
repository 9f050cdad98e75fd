"""Everything that can be checked before Prefect or Ray starts."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from flows.planning import Request
from tasks import labelling
from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile
from tasks.sources import Listing, Source, list_corpus
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.errors import InputError
from training.base_model import BaseModel, locate


class Inputs(NamedTuple):
    """Only what the stages to do have need of."""

    sources: list[Source]
    passed_over: list[str]
    benchmarks: dict[str, Path]
    base: BaseModel | None

    def base_model(self) -> BaseModel:
        assert self.base, "check() finds it for every stage that asks"
        return self.base


def check(request: Request) -> Inputs:
    listing, to_do, config = Listing([], []), set(request.to_do), request.config
    if "ingest" in to_do:
        listing = list_corpus(request.corpus, request.store)
        _check_for_a_passage(listing.sources, config.ingest)
    benchmarks = _benchmarks(request.data) if "prepare" in to_do else {}
    if "extract" in to_do or benchmarks:
        labelling.check(config.extract, labels_here=not request.ray or bool(benchmarks))
    base = locate(config.train.base, request.store) if to_do & {"sample", "train"} else None
    return Inputs(*listing, benchmarks, base)


def _check_for_a_passage(sources: list[Source], config: IngestConfig) -> None:
    problem = None
    drops: Counter[str] = Counter()
    for source in sources:
        with source.on_this_machine() as path:
            file = CorpusFile(path, config)
            if any(file.rows()):
                return
        drops += file.drops
        problem = problem or (file.first_problem and f"{source.location}: {file.first_problem}")
    if problem:
        raise InputError(f"The corpus has no usable text ({problem}).")
    if not drops:
        raise InputError("The corpus is empty: its files hold no text.")
    left_out = ", ".join(f"{reason}: {count}" for reason, count in drops.items())
    hint = "; --set ingest.cut=none keeps dialogue" if drops["sentence of dialogue"] else ""
    raise InputError(
        f"The corpus yields no chain, having no two sentences of narration in a row "
        f"({left_out}){hint}."
    )


def _benchmarks(data: Path | None) -> dict[str, Path]:
    if data is None:
        return {}
    if not data.is_dir():
        raise InputError(f"--data is {data}, which is not a folder.")
    found = {name: data / name for name, known in BENCHMARKS.items() if known.files(data / name)}
    if not found:
        expected = ", ".join(str(data / name) for name in BENCHMARKS)
        raise InputError(f"--data holds no benchmark: there are no benchmark files in {expected}.")
    return found
