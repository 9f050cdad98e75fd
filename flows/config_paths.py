"""Resolve and check the config keys that name files and folders."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from flows.config import RunConfig, resolve
from flows.presets import PRESETS
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT, evaluation_sets
from thenwhat.errors import InputError
from thenwhat.models import MODELS, SHIPPED, base_keys, hub, is_exported, spec_in

_TABLES_OF_PREPARE = ("stories",)


def with_absolute_paths(config: RunConfig) -> RunConfig:
    """Make paths absolute, for later commands in other folders, and check the names they give."""
    values = config.by_key()
    for key in base_keys():
        if _is_a_path(values[key]):
            values[key] = _absolute(values[key])
    values["evaluate.files"] = list(dict.fromkeys(map(_absolute, config.evaluate.files)))
    values["evaluate.folders"] = list(
        dict.fromkeys(map(_absolute_unless_shipped, config.evaluate.folders))
    )
    config = resolve(values)
    _check_names(config)
    config.prompted.check()
    return config


def _is_a_path(base: str) -> bool:
    """A folder of the user's hides no shipped or preset model, unless it holds a model itself."""
    folder = Path(base).expanduser()
    if base in SHIPPED or base in _preset_bases():
        return (folder / "config.json").is_file()
    return folder.is_dir() or hub.is_local_path(base)


def _preset_bases() -> set[str]:
    configs = (RunConfig().by_key(), *PRESETS.values())
    return {values[key] for values in configs for key in base_keys() if key in values}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _absolute_unless_shipped(folder: str) -> str:
    return folder if folder in SHIPPED and not is_exported(Path(folder)) else _absolute(folder)


def _check_names(config: RunConfig) -> None:
    """A user's benchmark or model is scored under its file's name, which must be unique."""
    custom = [Path(file).stem for file in config.evaluate.files]
    _check_unique("evaluate.files", custom, [*BENCHMARKS, HELD_OUT, *_TABLES_OF_PREPARE])
    folders = [Path(folder) for folder in config.evaluate.folders]
    # A folder may be named for the model that it holds, unless the run trains that too.
    held = {spec_in(folder).name for folder in folders if is_exported(folder)}
    taken = {*(MODELS.keys() - held), *config.models}
    _check_unique("evaluate.folders", [folder.name for folder in folders], taken)
    known = [*dict.fromkeys(dataset.folder for dataset in evaluation_sets().values()), *custom]
    if unknown := next((name for name in config.report.in_domain if name not in known), ""):
        listed = ", ".join(known)
        raise InputError(f"report.in_domain cannot be {unknown!r}: it should be one of {listed}.")


def _check_unique(key: str, names: Sequence[str], taken: Collection[str]) -> None:
    if clash := next((name for name in names if name in taken or names.count(name) > 1), None):
        raise InputError(
            f"{key} would give scores under the name {clash}, which is taken: rename it."
        )
