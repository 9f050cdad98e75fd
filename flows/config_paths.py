"""The config keys that name files and folders, and the names that results take from those."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from flows.config import RunConfig, resolve
from tasks.evaluate.systems import baselines, prompted
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT, evaluation_sets
from thenwhat.errors import InputError
from thenwhat.models import BASELINES, KINDS, SHIPPED, is_exported

_TABLES_OF_PREPARE = ("stories",)


def with_whole_paths(config: RunConfig) -> RunConfig:
    """So that a later command finds them from any folder."""
    values = config.by_key()
    for key in {kind.weights for kind in KINDS.values()}:
        if Path(values[key]).expanduser().is_dir():
            values[key] = _whole(values[key])
    values["evaluate.files"] = [*dict.fromkeys(map(_whole, config.evaluate.files))]
    values["evaluate.folders"] = [*dict.fromkeys(map(_whole_or_shipped, config.evaluate.folders))]
    _check_names(config := resolve(values))
    config.prompted.check()
    return config


def _whole(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _whole_or_shipped(folder: str) -> str:
    return folder if folder in SHIPPED and not is_exported(Path(folder)) else _whole(folder)


def _check_names(config: RunConfig) -> None:
    own = [Path(file).stem for file in config.evaluate.files]
    _check_free("evaluate.files", own, [*BENCHMARKS, HELD_OUT, *_TABLES_OF_PREPARE])
    folders = [Path(folder).name for folder in config.evaluate.folders]
    running = (one.name for one in (*baselines(config.evaluate), *prompted(config.prompted)))
    _check_free("evaluate.folders", folders, {*BASELINES, *KINDS, *running})
    known = [*dict.fromkeys(dataset.folder for dataset in evaluation_sets().values()), *own]
    if unknown := next((one for one in config.report.in_domain if one not in known), ""):
        listed = ", ".join(known)
        raise InputError(f"report.in_domain cannot be {unknown!r}: it should be one of {listed}.")


def _check_free(key: str, names: Sequence[str], taken: Collection[str]) -> None:
    if clash := next((name for name in names if name in taken or names.count(name) > 1), None):
        raise InputError(
            f"{key} would give scores under the name {clash}, which is taken: rename it."
        )
