"""The points of a sweep: a request to the pipeline for each combination of the varied values."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from flows import planning
from flows.config import RunConfig, keys_of
from flows.planning import Choices, Request
from flows.unread_keys import refuse_unread
from storage.sweeps import CORPUS
from thenwhat.config import EXECUTION_ONLY, Config
from thenwhat.errors import InputError
from thenwhat.models import TRAINED, model_sections

Axes = Mapping[str, Sequence[Any]]  # each value is as --set takes it, or a list

_MAX_POINTS = 1000
_VALUE = re.compile(r"""\s*((?:\[[^\]]*\]|"[^"]*"|[^,])*)(,?)""")
# Otherwise a point would keep, or continue training, the previous point's model.
_INDEPENDENT = {"retrain.min_change": "0", "retrain.start": "base"}


class PlannedPoint(NamedTuple):
    request: Request
    settings: dict[str, Any]
    varied: dict[str, Any]

    @property
    def label(self) -> str:
        shown = (f"{key}={as_text(value)}" for key, value in self.varied.items())
        return " ".join(shown) or "nothing varied"


def as_text(value: object) -> str:
    """A config value as it would be typed after `--set`."""
    if isinstance(value, list):
        return f"[{','.join(map(str, value))}]"
    return "null" if value is None else str(value)


def read_axes(options: Sequence[str]) -> Axes:
    """Parse `--vary KEY=A,B,C`. A comma within brackets or double quotes is part of its value."""
    axes: dict[str, list[Any]] = {}
    for option in options:
        key, equals, values = (part.strip() for part in option.partition("="))
        if not (key and equals):
            raise InputError(f"--vary takes KEY=A,B,C, not {option}.")
        if key in axes:
            raise InputError(f"{key} is varied twice: give all its values to one --vary.")
        axes[key] = list(_values(key, values))
    return axes


def _values(key: str, text: str) -> Iterator[object]:
    for match in _VALUE.finditer(text):
        if not (value := match[1].strip()):
            raise InputError(f"One of the values of {key} is empty.")
        if listed := re.fullmatch(r"\[([^\]]*)\]", value):
            yield list(_values(key, listed[1])) if listed[1].strip() else []
        else:
            yield value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value
        if not match[2]:
            return


def points(corpus: Sequence[str], axes: Axes, choices: Choices) -> list[PlannedPoint]:
    """Every combination, the last key changing fastest. `corpus` joins any varied corpora."""
    _check(axes, choices.settings)
    if corpus and CORPUS in axes:
        axes = {**axes, CORPUS: [list(corpus), *axes[CORPUS]]}
    if (count := math.prod(map(len, axes.values()))) > _MAX_POINTS:
        raise InputError(f"This sweep has {count:,} points, and the most is {_MAX_POINTS:,}.")
    planned: list[PlannedPoint] = []
    for values in product(*axes.values()):
        point = _point(corpus, dict(zip(axes, values, strict=True)), choices)
        # 1e-4 and 0.0001 are one point.
        if all(point.settings != other.settings for other in planned):
            planned.append(point)
    refuse_unread([*keys_of(choices.settings), *axes], [point.request.config for point in planned])
    return planned


def _check(axes: Axes, settings: Sequence[str]) -> None:
    fixed = keys_of(settings)
    if key := next((key for key in axes if key in fixed), None):
        raise InputError(f"{key} is both set and varied: leave out one.")
    if key := next((key for key in _INDEPENDENT if key in fixed or key in axes), None):
        raise InputError(f"A sweep cannot change {key}, since each point is trained on its own.")
    if key := next((key for key, values in axes.items() if not values), None):
        raise InputError(f"{key} is varied over no values.")


def _point(corpus: Sequence[str], values: dict[str, Any], choices: Choices) -> PlannedPoint:
    entries = values.get(CORPUS, corpus)
    pairs = [
        f"{key}={as_text(value)}" for key, value in (values | _INDEPENDENT).items() if key != CORPUS
    ]
    request = planning.sweep_point(
        [str(entry) for entry in entries] if isinstance(entries, list | tuple) else [str(entries)],
        choices._replace(settings=[*choices.settings, *pairs]),
    )
    all_values = {CORPUS: request.corpus, **request.config.by_key()}
    ignored = {*_execution_only(request.config), *_unused(request.config)} - values.keys()
    settings = {key: value for key, value in all_values.items() if key not in ignored}
    return PlannedPoint(request, settings, {key: all_values[key] for key in values})


def _unused(config: RunConfig) -> list[str]:
    """The keys of sections that no model of the point reads."""
    unused = model_sections() - {TRAINED[model].config_section for model in config.models}
    if not config.prompted.url:
        unused.add("prompted")
    return [key for key in config.by_key() if key.partition(".")[0] in unused]


def _execution_only(config: Config) -> Iterator[str]:
    """The keys that do not identify a point. Strings and lists do, since they name models."""
    for section, values in config:
        for name, value in values if isinstance(values, Config) else ():
            is_marked = EXECUTION_ONLY in type(values).model_fields[name].metadata
            if section == "retry" or (is_marked and not isinstance(value, str | tuple)):
                yield f"{section}.{name}"
