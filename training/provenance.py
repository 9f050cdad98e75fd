"""What a stored model learnt from, by its manifest and the record of what it started from."""

from collections.abc import Iterable
from pathlib import Path

from storage import artifacts
from storage.folders import stored_model
from storage.records import Manifest
from storage.store import Store
from thenwhat.benchmarks import origin_of
from thenwhat.models import SHIPPED, TRAINED, hub
from thenwhat.models.record import ModelRecord, read_record


def record_of(store: Store, model: Manifest) -> ModelRecord:
    """The record that goes with a model when it leaves the store. It names no file or path."""
    base, revision = _base_record(model), model.revisions.get("base")
    base_name = _base_name(model)
    pretrained = base.pretrained if base else None
    if not base and revision and hub.COMMIT.fullmatch(revision):
        hub_model = hub.HubModel.parse(base_name or "")
        pretrained = str(hub_model._replace(revision=revision)) if hub_model else None
    datasets = [artifacts.load(store, reference) for reference in model.inputs.values()]
    kept_out = (
        set(artifacts.load(store, dataset.inputs["stories"]).revisions["benchmarks"])
        for dataset in datasets
    )
    return ModelRecord(
        model=model.config["model"],
        decoding=decoding_of(model),
        budget=model.details["budget"],
        checked=sorted(checked_by_base(model, set.intersection(*kept_out))),
        in_domain=sorted(origins_of(store, model)),
        base=base_name,
        revision=revision,
        pretrained=pretrained,
        shipped=base.shipped if base else None,
        data=artifacts.load(store, model.inputs["dataset"]).counts,
        settings={key: v for key, v in model.config.items() if type(v) in (int, float)},
    )


def record_in(folder: Path) -> ModelRecord:
    """All that is known of the model in a folder, which may be a store's or a shipped one."""
    if stored := stored_model(folder):
        return record_of(*stored)
    shipped = next((name for name, path in SHIPPED.items() if path.samefile(folder)), None)
    record = read_record(folder)
    return record.model_copy(update={"shipped": shipped}) if shipped else record


def decoding_of(model: Manifest) -> str | None:
    """The decoding that a model takes from its base, if any."""
    base = _base_record(model)
    return TRAINED[model.config["model"]].usable_decoding(base.decoding) if base else None


def origins_of(store: Store, model: Manifest) -> set[str]:
    """The origins of the benchmarks that share a source with anything that a model learnt from.

    A corpus that held a benchmark's stories shares its source, even with those removed.
    """
    origins = set(base.in_domain) if (base := _base_record(model)) else set()
    for reference in model.inputs.values():
        details = artifacts.load(store, reference).details
        origins.update(map(origin_of, (*details["near_copies"], *details.get("data_sets", []))))
    return origins


def checked_by_base(model: Manifest, datasets: Iterable[str]) -> set[str]:
    """Those of the datasets that were also kept out of the model that this one started from."""
    base = _base_record(model)
    return {name for name in datasets if base is None or name in base.checked}


def _base_record(model: Manifest) -> ModelRecord | None:
    values = model.details.get("base_record")
    return ModelRecord(**values) if values else None


def _base_name(model: Manifest) -> str | None:
    """An older manifest has it only as the start of its budget, unless it continued a model."""
    if "base" in model.details or "continued" in model.revisions:
        return model.details.get("base")
    return str(model.details["budget"]).partition(",")[0]
