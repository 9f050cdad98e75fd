"""What a changed corpus means for the last models: keep them, train them on, or start again."""

from collections.abc import Callable, Mapping

from storage import artifacts, names, schemas, views
from storage.artifacts import ArtifactKey
from storage.records import Manifest
from storage.store import Store
from tasks import sql
from thenwhat.benchmarks import HELD_OUT
from thenwhat.nn.train_config import TrainConfig, keys_unread_by
from training.pretrained import BaseModel


def last_model(store: Store, system: str, base: BaseModel, config: TrainConfig) -> Manifest | None:
    """The model of this name, if it was trained with these very settings."""
    if (model := names.named_model(store, system)) is None:
        return None
    # A stored model's config may hold keys that it did not read.
    unread = keys_unread_by(system)
    read = {key: value for key, value in model.config.items() if key not in unread}
    same = read == config.identity_for(system)
    return model if same and model.revisions["base"] == base.revision else None


def last_dataset(
    store: Store, bases: Mapping[str, BaseModel], config_of: Callable[[str], TrainConfig]
) -> Manifest | None:
    """The dataset that all the last models were trained on, if there is one."""
    models = (last_model(store, name, base, config_of(name)) for name, base in bases.items())
    datasets = {model.inputs["dataset"] if model else None for model in models}
    only = datasets.pop()
    return artifacts.try_load(store, only) if only and not datasets else None


def share_of_change(store: Store, dataset: Manifest, key: ArtifactKey) -> float | None:
    """The share of chains that came or went since a dataset, or None if more than that changed."""
    documents, chains = key.inputs["documents"], key.inputs["chains"]
    before = artifacts.try_load(store, dataset.inputs["chains"])
    if (
        before is None
        or (dataset.stage_version, dataset.config) != (key.version, key.config)
        or dataset.revisions != key.revisions
        or dataset.inputs["stories"].digest != key.input_digests["stories"]
        or before.config != chains.config
        or _lost_a_file(store, dataset, documents)
    ):
        return None
    with views.connect(store) as connection:
        for name, made in (("before", before), ("after", chains)):
            views.add_view(connection, f"chains_{name}", made.files["chains"], schemas.CHAINS)
        [(share,)] = connection.execute(sql.read("changed_share.sql")).fetchall()
    return float(share)


def may_continue(store: Store, model: Manifest, dataset: Manifest) -> bool:
    """Not if it learnt from what is now removed, excluded or held out."""
    before = artifacts.try_load(store, model.inputs["dataset"])
    return not (
        before is None
        or before.inputs["stories"].digest != dataset.inputs["stories"].digest
        or _lost_a_file(store, before, artifacts.load(store, dataset.inputs["documents"]))
        or held_out_but_learnt(store, model, dataset)
    )


def held_out_but_learnt(store: Store, model: Manifest, dataset: Manifest) -> set[str]:
    """Example ids. An edited book is a new source, which the split may put on the other side."""
    datasets = (artifacts.load(store, reference) for reference in model.inputs.values())
    learnt = [file for earlier in datasets for file in earlier.files["train"]]
    with views.connect(store) as connection:
        views.add_view(connection, "learnt", learnt, schemas.EXAMPLES)
        views.add_view(connection, "held_out", dataset.files[HELD_OUT], schemas.EXAMPLES)
        found = connection.sql("SELECT example_id FROM held_out SEMI JOIN learnt USING (events)")
        return {example_id for (example_id,) in found.fetchall()}


def _lost_a_file(store: Store, dataset: Manifest, documents: Manifest) -> bool:
    """An edited file keeps its location, and a moved one its digest."""
    before = artifacts.corpus_files(store, artifacts.load(store, dataset.inputs["documents"]))
    now = artifacts.corpus_files(store, documents)
    locations = set(filter(None, now.values()))
    return any(digest not in now and place not in locations for digest, place in before.items())
