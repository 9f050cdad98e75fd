"""Config keys that nothing in a run reads, so that setting one is never silently ignored."""

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from flows.config import RunConfig
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.config import Config
from thenwhat.errors import InputError
from thenwhat.models import PRETRAINED, TRAINED, base_keys, model_sections
from thenwhat.models.spec import TrainedSpec

_Section = TypeVar("_Section", bound=Config)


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
    specs, all_keys = [TRAINED[name] for name in config.models], config.by_key()
    teachers = [TRAINED[spec.teacher] for spec in specs if spec.teacher]
    read = {key for spec in (*specs, *teachers) for key in _keys_read_by(spec, all_keys)}
    sections = {"train", *model_sections()}
    for key in all_keys:
        section, _, name = key.partition(".")
        if section not in sections or key in read:
            continue
        if key in base_keys():
            instead = list(dict.fromkeys(spec.base_key for spec in specs))
        else:
            instead = sorted(other for other in read if other.endswith(f".{name}"))
        hint = f"; set {' or '.join(instead)}" if instead else ""
        yield key, f"it does not apply to {' or '.join(config.models)}{hint}"


def _keys_read_by(spec: TrainedSpec, all_keys: Collection[str]) -> set[str]:
    def names_in(section: str | None) -> set[str]:
        return {key.partition(".")[2] for key in all_keys if key.partition(".")[0] == section}

    overrides = names_in(spec.config_section) - spec.ignored_keys
    shared = names_in("train") - overrides - spec.unread_keys
    return {f"{spec.config_section}.{name}" for name in overrides} | {f"train.{n}" for n in shared}


def _of_stages(config: RunConfig) -> Iterator[tuple[str, str]]:
    evaluate = config.evaluate
    if config.chain.linking == "narration":
        yield "chain.max_branches", "narration linking has no branches; set chain.max_per_start"
    if not config.sample.held_out_chains:
        yield "sample.held_out_share", "sample.held_out_chains is 0"
    specs = [TRAINED[name] for name in config.models]
    if not (evaluate.folders or any(spec.has_decodings for spec in specs)):
        for key in ("evaluate.decoding", "evaluate.force_decoding"):
            yield key, "no model of this run has a choice of decodings"
    if not (evaluate.folders or any(spec.has_beams for spec in specs)):
        yield "evaluate.beams", "no model of this run searches with beams"
    if not any(BENCHMARKS[name].takes_story_limit for name in evaluate.benchmarks):
        yield "evaluate.stories", "it is for EORank's sets, and evaluate.benchmarks has none"
    wanted = {PRETRAINED[name].base_key for name in evaluate.pretrained}
    for key in {spec.base_key for spec in PRETRAINED.values()} - wanted:
        yield key, "evaluate.pretrained does not name that model"
    for name in [] if config.prompted.url else type(config.prompted).model_fields:
        if name != "url":
            yield f"prompted.{name}", "there is no prompted.url"
