"""What a worker writes for a shard, with the settings and the tagger that it is given."""

import shutil
from unittest import mock

import pytest

from flows.config import resolve
from storage import artifacts, schemas
from storage.records import Output
from storage.runs import StageRecord
from tasks.extract import worker
from tasks.extract.worker import extract_shard, labeller_digests, read_archive_files, store_labeller
from tests.helpers import record_run
from thenwhat.errors import InputError
from thenwhat.srl import BACKENDS


def extracted(store, labeller):
    text = "The collision was filmed."
    passage = {"doc_id": "d", "text": text, "sentences": [{"start": 0, "end": len(text)}]}
    [shard] = store.write_rows([passage], schemas.DOCUMENTS)
    return list(store.read_rows(extract_shard(store, shard, labeller).files["events"]))


def test_only_the_paper_preset_drops_auxiliaries_and_nouns_come_on_request(store):
    def texts(preset, *settings):
        labeller = store_labeller(store, resolve(preset, None, settings).extract, {})
        return [(row["text"], row["voice"]) for row in extracted(store, labeller)]

    assert texts("paper") == [("The collision filmed", "passive")]
    assert texts("cpu") == [("The collision was filmed", "passive")]
    assert texts("gpu", "extract.nouns=true") == [("The collision", None), *texts("cpu")]


def test_a_taggers_folder_reaches_workers_through_the_store(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(BACKENDS["tagger"].folder, tmp_path / "mine")
    config = resolve("cpu", None, ["extract.labeller=mine"]).extract
    assert config.labeller == str(folder)
    assert config.identity() == resolve("cpu").extract.identity()
    files = read_archive_files(config)
    changed = {**files, "tagger.json": b"{}"}
    assert labeller_digests(config, files) != labeller_digests(config, changed)
    labeller = store_labeller(store, config, files)
    shutil.rmtree(folder)
    assert [row["predicate"] for row in extracted(store, labeller)] == ["filmed"]


def test_a_users_tagger_is_tried_unless_the_store_has_its_events(store, tmp_path):
    folder = shutil.copytree(BACKENDS["tagger"].folder, tmp_path / "mine")
    config = resolve("cpu", None, [f"extract.labeller={folder}"]).extract
    revisions = labeller_digests(config, read_archive_files(config))
    events = artifacts.publish(
        store, artifacts.ArtifactKey("extract", 1, revisions=revisions), Output(), 0
    )
    record_run(store, "1", [StageRecord(stage="extract", state="built", result=events.reference())])
    with mock.patch.object(worker, "load_labeller") as load:
        worker.check_labeller(store, config, labels_here=True)
    load.assert_not_called()

    (folder / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=str(folder)):
        worker.check_labeller(store, config, labels_here=True)
