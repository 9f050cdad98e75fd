"""Decide what a changed corpus means for the last models: keep, continue or retrain them."""

from collections.abc import Callable, Mapping

from storage import artifacts, migrations, names, schemas, views
from storage.artifacts import ArtifactKey
from storage.records import Manifest
from storage.store import Store
from tasks import sql
from thenwhat.benchmarks import HELD_OUT
from thenwhat.models.spec import Hyperparameters
from training.pretrained import PretrainedModel


def last_model(store: Store, base: PretrainedModel, hparams: Hyperparameters) -> Manifest | None:
    """The model of this name, if it was trained with these very settings."""
    if (model := names.named_model(store, hparams.spec.name)) is None:
        return None
    same = migrations.model_identity(model, hparams.spec.unread_keys) == hparams.identity()
    return model if same and model.revisions["base"] == base.revision else None


def last_dataset(
    store: Store, bases: Mapping[str, PretrainedModel], hparams_of: Callable[[str], Hyperparameters]
) -> Manifest | None:
    """The dataset that all the last models were trained on, if there is one."""
    models = (last_model(store, base, hparams_of(name)) for name, base in bases.items())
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
        for name, manifest in (("before", before), ("after", chains)):
            views.add_view(connection, f"chains_{name}", manifest.files["chains"], schemas.CHAINS)
        [(share,)] = connection.execute(sql.read("changed_share.sql")).fetchall()
    return float(share)


def may_continue(store: Store, model: Manifest, dataset: Manifest) -> bool:
    """Whether a model may train on: not if it learnt from what is now removed or held out."""
    before = artifacts.try_load(store, model.inputs["dataset"])
    return not (
        before is None
        or before.inputs["stories"].digest != dataset.inputs["stories"].digest
        or _lost_a_file(store, before, artifacts.load(store, dataset.inputs["documents"]))
        or held_out_but_learnt(store, model, dataset)
    )


def held_out_but_learnt(store: Store, model: Manifest, dataset: Manifest) -> set[str]:
    """The ids of held-out examples that a model was trained on.

    An edited book is a new source, which the split may put on the other side.
    """
    datasets = (artifacts.load(store, reference) for reference in model.inputs.values())
    learnt = [file for earlier in datasets for file in earlier.files["train"]]
    with views.connect(store) as connection:
        views.add_view(connection, "learnt", learnt, schemas.EXAMPLES)
        views.add_view(connection, "held_out", dataset.files[HELD_OUT], schemas.EXAMPLES)
        leaked = connection.sql("SELECT example_id FROM held_out SEMI JOIN learnt USING (events)")
        return {example_id for (example_id,) in leaked.fetchall()}


def _lost_a_file(store: Store, dataset: Manifest, documents: Manifest) -> bool:
    """Whether a file has gone. An edited one keeps its location, and a moved one its digest."""
    before = artifacts.corpus_files(store, artifacts.load(store, dataset.inputs["documents"]))
    now = artifacts.corpus_files(store, documents)
    locations = set(filter(None, now.values()))
    return any(
        digest not in now and location not in locations for digest, location in before.items()
    )
