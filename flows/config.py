"""A run's config: a preset, then a file, then single `key=value` settings."""

import difflib
import json
import re
import reprlib
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from flows.presets import FULL_WORDING, PRESETS
from tasks.config import (
    EvaluateConfig,
    ExtractConfig,
    IngestConfig,
    ReportConfig,
    RetrainConfig,
    RetryConfig,
    SampleConfig,
)
from thenwhat.corpus import limits
from thenwhat.corpus.encoding import read_text
from thenwhat.errors import InputError
from thenwhat.linking.config import ChainConfig
from thenwhat.models.config import ModelsConfig
from thenwhat.srl import find_archive, find_labeller

_PARSERS: dict[str, Callable[[str], Any]] = {".toml": tomllib.loads, ".json": json.loads}
# tomllib takes quadratic time and memory over such a key.
_LONG_DOTTED_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{limits.NESTING_DEPTH}}}"""
)
_MAX_KEYS = 10_000
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlevel = 200, 2


class RunConfig(ModelsConfig):
    ingest: IngestConfig = IngestConfig()
    extract: ExtractConfig = ExtractConfig()
    chain: ChainConfig = ChainConfig()
    sample: SampleConfig = SampleConfig()
    evaluate: EvaluateConfig = EvaluateConfig()
    report: ReportConfig = ReportConfig()
    retrain: RetrainConfig = RetrainConfig()
    retry: RetryConfig = RetryConfig()

    def by_key(self) -> dict[str, Any]:
        """Every value, by its dotted key."""
        return dict(_flatten(self.model_dump(mode="json")))


def preset_values(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name}: choose from {', '.join(PRESETS)}.")
    return PRESETS[name]


def resolve(
    start: str | dict[str, Any], file: Path | None = None, settings: Sequence[str] = ()
) -> RunConfig:
    """Apply a file and then `--set` settings to `start`: a preset's name, or values by key."""
    values = preset_values(start) if isinstance(start, str) else start
    chosen = (_read_file(file) if file else {}) | dict(map(_parse_setting, settings))
    if "evaluate.decoding" in chosen:  # unlike a preset's, it is meant for every model
        chosen.setdefault("evaluate.force_decoding", True)
    values = values | chosen
    defaults = RunConfig().by_key()
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key not in defaults:
            if value is None and key in RunConfig.model_fields:
                continue  # a section with nothing in it
            raise InputError(_unknown_key_message(key, list(defaults)))
        if isinstance(value, bool) and not isinstance(defaults[key], bool):
            raise InputError(f"{key} cannot be {value}: it is not a switch.")
        if isinstance(defaults[key], list) and isinstance(value, str):
            value = [name.strip(" '\"") for name in value.strip("[]").split(",") if name.strip()]
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return _with_absolute_paths(RunConfig.model_validate(nested))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(f"{key} cannot be {_SHORT.repr(first['input'])}: {reason}.") from None


def keys_of(settings: Sequence[str]) -> list[str]:
    return [key for key, _ in map(_parse_setting, settings)]


def keys_in(file: Path | None) -> list[str]:
    return list(_read_file(file)) if file else []


def resolve_for_reading(settings: Sequence[str], nouns: bool = False) -> RunConfig:
    """The config of a command that only reads a file and extracts its events."""
    config = resolve({**FULL_WORDING, "extract.nouns": nouns}, None, settings)
    for key in keys_of(settings):
        if not key.startswith(("ingest.", "extract.")):
            raise InputError(f"Nothing here reads {key}: only ingest and extract keys apply.")
    return config


def _with_absolute_paths(config: RunConfig) -> RunConfig:
    """Make the labeller's paths absolute, so that a later command finds them from any folder."""
    try:
        labeller = find_labeller(config.extract.labeller)
        archive = find_archive(labeller, config.extract.archive)
    except InputError as error:
        raise InputError(f"{error} See extract.labeller and extract.archive.") from None
    paths = {"labeller": labeller, "archive": archive and str(archive)}
    extract = config.extract.model_copy(update=paths)
    return config.model_copy(update={"extract": extract})


def _parse_setting(setting: str) -> tuple[str, str | None]:
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not equals:
        raise InputError(f"--set takes key=value, not {setting}.")
    return key, None if value == "null" else value


def _read_file(file: Path) -> dict[str, Any]:
    text, suffix = read_text(file), file.suffix.lower()
    too_deep = InputError(f"The config file {file} is nested too deeply.")
    if suffix == ".toml" and _LONG_DOTTED_KEY.search(text):
        raise too_deep
    try:
        values = _PARSERS.get(suffix, yaml.safe_load)(text) or {}
    except RecursionError:
        raise too_deep from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"The config file {file} does not parse ({error}).") from None
    if limits.is_too_deep(values):
        raise too_deep
    if not isinstance(values, dict):
        raise InputError(f"The config file {file} should hold keys and their values.")
    # YAML's aliases can make a short file hold any number of keys.
    flat = list(islice(_flatten(values), _MAX_KEYS + 1))
    if len(flat) > _MAX_KEYS:
        raise InputError(f"The config file {file} has over {_MAX_KEYS:,} keys.")
    return dict(flat)


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _unknown_key_message(key: str, known: list[str]) -> str:
    same_name = sorted(other for other in known if other.endswith(f".{key}"))
    close = same_name or difflib.get_close_matches(key, known, 1)
    hint = (
        f"did you mean {' or '.join(sorted(close))}?"
        if close
        else "`--dry-run --json` lists them all."
    )
    return f"There is no config key {key[:200]}: {hint}"
