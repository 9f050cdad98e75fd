"""Bring what earlier releases stored up to date, as it is read. Nothing is written back.

`Store.read` passes every record through `upgrade_record`, and `Store.read_table` every table
through `upgrade_table`, so other code sees only today's formats.

A migration must leave alone whatever an id or a digest was made from: a manifest's `files`, and a
run's config keys that its stages read. It reports such changes in the records' `Migrated` fields.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from storage import schemas
from storage.records import Manifest, Reference

if TYPE_CHECKING:
    from storage.artifacts import ArtifactKey
    from storage.store import Store

_Values = dict[str, Any]

# The values below are history: they must not follow today's defaults and presets.
_OLD_DEMO_SCHEDULE = {"steps": 20, "batch_size": 8, "learning_rate": 1e-4, "warmup_steps": 4}
_PAPERS_BASE = "facebook/bart-large"
_SMALL_RANKER = {"base": "distilbert/distilroberta-base", "learning_rate": 5e-5}
# What a sweep's point ran with, if it lacks the key. Points are matched by their settings.
_IMPLIED_SETTINGS = {
    "extract.wording": "paper",
    "extract.nouns": False,
    "chain.max_words": None,
    "sample.packaged_share": 0.0,
    "train.order_weight_on": "shown",
    "train.smoke_test": False,
    "ranker.frozen_layers": 0,
    "ranker.bare_share": 0.0,
    "evaluate.precision": "fp32",
    "evaluate.stories": None,
}
# Format 1 of the events table ends before these.
_EVENT_FIELDS = list(schemas.EVENTS)[schemas.EVENTS.get_field_index("lemma") :]
_SPACE_AFTER_DELIMITER = re.compile(r"(?<=[,;|]) ")
_FETCH = (
    "Get its data with `thenwhat data fetch {} --data DIR`, "
    "then run `thenwhat evaluate --data DIR`."
)
_NOT_RUN_REASONS = {
    **dict.fromkeys(("caters", "insertion", "infilling"), _FETCH.format("caters")),
    "mctaco": _FETCH.format("mctaco"),
    "timex": "It needs no data: run `thenwhat evaluate`.",
    "held-out": "No document of a training corpus was held out.",
}


def upgrade_record(store: "Store", path: str, values: _Values) -> _Values:
    """The JSON of the record at `path`, as today's release would have written it."""
    for prefix, migrate in _MIGRATIONS.items():
        if path.startswith(prefix):
            migrate(store, values)
    return values


def upgrade_table(table: pa.Table) -> pa.Table:
    """A table with the columns that it has gained since it was written."""
    if table.column_names == schemas.EVENTS.names[: -len(_EVENT_FIELDS)]:
        for field in _EVENT_FIELDS:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    # The first reports stored no chance level, and had pairwise accuracy as their only metric.
    if "undertrained" in table.column_names and "chance" not in table.column_names:
        return table.append_column("chance", pa.array([50] * len(table), schemas.NUMBER))
    return table


def added_columns(manifest: Manifest, name: str) -> list[pa.Field]:
    """The columns that a table has gained since this manifest was written. They read as null."""
    if (manifest.stage, name) != ("extract", "events") or manifest.stage_version > 2:
        return []
    return _EVENT_FIELDS


def rebuild_table(store: "Store", manifest: Manifest, name: str) -> pa.Table | None:
    """A table that a manifest lacks, if it can be worked out from what the manifest does have."""
    if (manifest.stage, name) != ("ingest", "origins") or "shards" not in manifest.details:
        return None
    # Version 1 of ingest listed each corpus file's shards instead.
    file_of_shard = {
        shard: file for file, shards in manifest.details["shards"].items() for shard in shards
    }
    origins = {
        source_id: file_of_shard[shard.digest]
        for shard in manifest.files["documents"]
        for source_id in store.read_table(shard, ["source_id"])[0].unique().to_pylist()
    }
    return pa.table([list(origins), list(origins.values())], schema=schemas.ORIGINS)


def key_as_recorded(key: "ArtifactKey", config: _Values, recorded: str | None) -> "ArtifactKey":
    """The key under which a rerun finds the checkpoints of the run that it repeats.

    A model's id once covered the whole `config`, and not only the keys that the model reads.
    """
    old_key = replace(key, config=config)
    return old_key if old_key.artifact == recorded else key


def model_identity(model: Manifest, unread_keys: Collection[str]) -> _Values:
    """A stored model's config as it would be recorded today, without keys that it did not read."""
    return {key: value for key, value in model.config.items() if key not in unread_keys}


def is_same_on_a_sheet(text: str, stored: str) -> bool:
    """Whether a rating sheet showed this text. Earlier ones added spaces after delimiters."""
    return _SPACE_AFTER_DELIMITER.sub("", text) == _SPACE_AFTER_DELIMITER.sub("", stored)


def with_implied_settings(settings: _Values) -> _Values:
    """A sweep point's settings, in the form in which points of every release can be compared."""
    return settings | {key: v for key, v in _IMPLIED_SETTINGS.items() if key not in settings}


def _run(_store: "Store", run: _Values) -> None:
    config = run["config"]
    if "sample" in config and "packaged_share" not in config["sample"]:
        # The validation split gave these stages new ids.
        run["obsolete_stages"] = ["sample", "report"]
    if "train" not in config:
        return
    train, overrides = config["train"], run.setdefault("training_overrides", {})
    if train.get("order_weight_on") != "choices":
        overrides["train.order_weight_on"] = "choices"
    if "smoke_test" not in train and _is_old_demo(train):
        overrides["train.smoke_test"] = True
    # A store of short runs from before there were rankers trains small ones, and not the paper's.
    if "ranker" not in config and train.get("base", _PAPERS_BASE) != _PAPERS_BASE:
        config["ranker"] = dict(_SMALL_RANKER)


def _dataset(_store: "Store", dataset: _Values) -> None:
    files = dataset["files"]
    if "validation" not in files and "held-out" in files:
        dataset["borrowed_files"] = {"validation": files["held-out"]}


def _model(_store: "Store", model: _Values) -> None:
    if _predates_smoke_tests(model["config"], model["details"]) and _is_old_demo(model["config"]):
        model["config"]["smoke_test"] = True


def _evaluation(store: "Store", evaluation: _Values) -> None:
    """Version 1 kept no copy of its examples, and did not say why a benchmark was not run."""
    if evaluation["stage_version"] != 1:
        return
    details, inputs = evaluation["details"], evaluation["inputs"]
    scored = details.get("examples", {})
    details["not_run"] = {name: why for name, why in _NOT_RUN_REASONS.items() if name not in scored}
    borrowed = evaluation["borrowed_files"] = {}
    for name in scored:
        source = _read_manifest(store, inputs["dataset" if name == "held-out" else "benchmarks"])
        borrowed[f"examples {name}"] = source.table(name) if source else []


def _latest(store: "Store", pointer: _Values) -> None:
    """Earlier releases left `latest` on a TemporalBART, even after they trained a ranker."""
    model = _read_manifest(store, pointer["model"])
    pointer["may_be_stale"] = bool(model and _predates_smoke_tests(model.config, model.details))


def _sweep(_store: "Store", sweep: _Values) -> None:
    for point in sweep.get("points", []):
        point["settings"] = with_implied_settings(point["settings"])


# By the start of a record's path.
_MIGRATIONS: dict[str, Callable[["Store", _Values], None]] = {
    "runs/": _run,
    "artifacts/sample/": _dataset,
    "artifacts/train/": _model,
    "artifacts/evaluate/": _evaluation,
    "names/latest.json": _latest,
    "sweeps/": _sweep,
}


def _read_manifest(store: "Store", reference: _Values) -> Manifest | None:
    return store.try_read(Reference.model_validate(reference).manifest_path, Manifest)


def _predates_smoke_tests(config: _Values, details: _Values) -> bool:
    """The release that began to mark them also began to record a model's `shares`."""
    return "shares" not in details and "smoke_test" not in config


def _is_old_demo(train_config: _Values) -> bool:
    """A demo from before `train.smoke_test` is known by its schedule."""
    return _OLD_DEMO_SCHEDULE.items() <= train_config.items()
