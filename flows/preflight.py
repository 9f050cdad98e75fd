"""Everything that can be checked before Prefect or Ray starts."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from flows.config import RunConfig
from storage.store import Store
from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.config import Config
from thenwhat.corpus.files import find_files
from thenwhat.errors import InputError
from training.base_model import BaseModel, locate


class Request(Config):
    """What a user asks of the pipeline."""

    corpus: list[str]
    config: RunConfig
    store: str
    data: Path | None = None
    workers: int | None = None
    chains_only: bool = False


class Inputs(NamedTuple):
    files: list[Path]
    passed_over: list[Path]
    benchmarks: dict[str, Path]
    base: BaseModel | None  # None if the run stops at chains


def check(request: Request) -> Inputs:
    files, passed_over = find_files(request.corpus, outside=Path(Store(request.store).root))
    if unreadable := next((path for path in files if not os.access(path, os.R_OK)), None):
        raise InputError(f"{unreadable} is a broken link, or you may not read it.")
    _check_for_a_passage(files, request.config.ingest)
    if request.chains_only:
        return Inputs(files, passed_over, {}, None)
    return Inputs(files, passed_over, _benchmarks(request.data), locate(request.config.train.base))


def _check_for_a_passage(files: list[Path], config: IngestConfig) -> None:
    problem = None
    drops: Counter[str] = Counter()
    for path in files:
        file = CorpusFile(path, config)
        if any(file.rows()):
            return
        drops += file.drops
        problem = problem or (file.first_problem and f"{path}: {file.first_problem}")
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
