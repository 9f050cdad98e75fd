"""Config keys that nothing in a run reads, so that setting one is never silently ignored."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from flows.config import RunConfig
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.config import Config
from thenwhat.errors import InputError
from thenwhat.models import PRETRAINED, RANKERS, STUDENT, TEACHER, TRAINED
from thenwhat.nn.train_config import keys_unread_by

_Section = TypeVar("_Section", bound=Config)
_DECODING = ("evaluate.decoding", "evaluate.beams")


def unread_keys(config: RunConfig) -> dict[str, str]:
    """Each unread key, with the reason and any key that applies instead."""
    return dict([*_of_models(config), *_of_stages(config)])


def refuse_unread(keys: Sequence[str], configs: Sequence[RunConfig]) -> None:
    """Raise for a key that none of the configs reads. A sweep has several."""
    unread = [unread_keys(config) for config in configs]
    for key in keys:
        if all(key in reasons for reasons in unread):
            raise InputError(f"Nothing here reads {key}: {unread[0][key]}.")


def as_read(config: RunConfig, name: str, section: _Section) -> _Section:
    """A section with its unread keys at their defaults, so that they enter no artifact id."""
    unread, fields = unread_keys(config), type(section).model_fields
    defaults = {key: field.default for key, field in fields.items() if f"{name}.{key}" in unread}
    return section.model_copy(update=defaults)


def _of_models(config: RunConfig) -> Iterator[tuple[str, str]]:
    models, every_key = config.models, config.by_key()
    with_teacher = [*models, TEACHER] if STUDENT in models else models
    read = {key for model in with_teacher for key in _read_by(model, every_key)}
    for key in every_key:
        section, _, name = key.partition(".")
        if section in ("train", "ranker", "student") and key not in read:
            is_base = name in ("base", "encoder")
            bases = dict.fromkeys(TRAINED[model].weights for model in models)
            instead = (
                list(bases)
                if is_base
                else sorted(other for other in read if other.endswith(f".{name}"))
            )
            hint = f"; set {' or '.join(instead)}" if instead else ""
            yield key, f"it does not apply to {' or '.join(models)}{hint}"


def _read_by(model: str, every_key: dict[str, object]) -> set[str]:
    section = "student" if model == STUDENT else "ranker" if model in RANKERS else None
    own = {key for key in every_key if key.partition(".")[0] == section}
    if model != TEACHER:
        own.discard("ranker.bare_share")
    replaced = {f"train.{key.partition('.')[2]}" for key in own}
    unread = {f"train.{name}" for name in keys_unread_by(model)}
    return own | {key for key in every_key if key.startswith("train.")} - replaced - unread


def _of_stages(config: RunConfig) -> Iterator[tuple[str, str]]:
    evaluate = config.evaluate
    if config.chain.linking == "narration":
        yield "chain.max_branches", "narration linking has no branches; set chain.max_per_start"
    if not config.sample.held_out_chains:
        yield "sample.held_out_share", "sample.held_out_chains is 0"
    if not (evaluate.folders or any(TRAINED[model].has_decodings for model in config.models)):
        for key in _DECODING[:1] if "pointer" in config.models else _DECODING:
            yield key, "it is for a TemporalBART, and this run has none"
    if not any(BENCHMARKS[name].takes_story_limit for name in evaluate.benchmarks):
        yield "evaluate.stories", "it is for EORank's sets, and evaluate.benchmarks has none"
    wanted = {PRETRAINED[name].weights for name in evaluate.pretrained}
    for key in {kind.weights for kind in PRETRAINED.values()} - wanted:
        yield key, "evaluate.pretrained does not name that model"
    for name in [] if config.prompted.url else type(config.prompted).model_fields:
        if name != "url":
            yield f"prompted.{name}", "there is no prompted.url"
