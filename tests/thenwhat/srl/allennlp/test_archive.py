"""Reading archives: however one is packed it is the same model, and a mismatch is refused."""

import io
import json
import os
import shutil
import tarfile
from functools import cache

import pytest
import torch

import thenwhat
from flows.config import resolve
from tasks.config import ExtractConfig
from tasks.extract.worker import (
    labeller_digests,
    read_archive_files,
    store_labeller,
    try_labeller,
)
from tests.thenwhat.srl.allennlp.agreement import ARCHIVE, FIXTURE
from thenwhat.errors import InputError
from thenwhat.srl.allennlp import archive
from thenwhat.srl.allennlp.archive import read_archive

BERT = "tiny-bert-uncased"
HEAD = "tag_projection_layer"


@pytest.fixture
def unpacked(tmp_path):
    shutil.copytree(FIXTURE / BERT, tmp_path / BERT)
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(tmp_path / "model", filter="data")
    return tmp_path / "model"


def digest(path):
    config = ExtractConfig(labeller="srl-bert", archive=str(path))
    try_labeller(config)
    return labeller_digests(config, read_archive_files(config))["archive"]


@cache
def original():
    return digest(ARCHIVE)


def configured(section, **changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        (config["model"]["bert_model"] if section == "bert" else config[section]).update(changes)
        (folder / "config.json").write_text(json.dumps(config))

    return edit


def weighted(change):
    def edit(folder):
        weights = torch.load(folder / "weights.th", weights_only=True)
        change(weights)
        torch.save(weights, folder / "weights.th")

    return edit


def rewritten(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


def saying_only_o(weights):
    weights[f"{HEAD}.bias"][read_archive(ARCHIVE).labels.index("O")] = 1000


SAME = {
    "unpacked": lambda folder: None,
    "a training folder": lambda folder: (folder / "weights.th").rename(folder / "best.th"),
    "BERT by name": configured("model", bert_model=BERT),
    "BERT on another machine": configured("dataset_reader", bert_model_name=f"/gone/{BERT}/"),
    "Windows line ends": rewritten("vocabulary/labels.txt", lambda b: b.replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("edit", SAME.values(), ids=SAME)
def test_the_digest_is_of_the_model_and_not_of_its_packing(unpacked, edit):
    edit(unpacked)
    assert digest(unpacked) == original()


@pytest.mark.parametrize("inside", [".", "my model"])
def test_an_archive_may_be_packed_again(unpacked, inside):
    with tarfile.open(again := unpacked.with_name("again.tgz"), "w:gz") as tar:
        tar.add(unpacked, inside)
    assert digest(again) == original()


OTHER = {
    "weights": weighted(lambda weights: weights[f"{HEAD}.bias"].add_(0.01)),
    "heads": configured("bert", num_attention_heads=2),
    "labels": rewritten("vocabulary/labels.txt", lambda b: b.replace(b"ARG0", b"AGENT")),
    "pieces": rewritten(f"../{BERT}/vocab.txt", lambda b: b.replace(b"\nthe\n", b"\nteh\n")),
}


@pytest.mark.parametrize("edit", OTHER.values(), ids=OTHER)
def test_whatever_decides_the_tags_changes_the_digest(unpacked, edit):
    edit(unpacked)
    assert digest(unpacked) != original()


def test_a_bert_that_is_named_comes_from_the_hub(unpacked, monkeypatch):
    configured("model", bert_model="bert-base-uncased")(unpacked)
    configured("dataset_reader", bert_model_name="bert-base-uncased")(unpacked)
    hub = {"bert-base-uncased": FIXTURE / BERT}
    monkeypatch.setattr(archive, "hf_hub_download", lambda bert, name, **_: hub[bert] / name)
    assert digest(unpacked) == original()


MISMATCHES = {
    "of the type srl, not srl_bert": configured("model", type="srl"),
    "not AllenNLP's JSON": rewritten("config.json", lambda b: b[:-20]),
    "has no bert_model_name": rewritten("config.json", lambda b: b.replace(b"_name", b"")),
    "has no weights.th": lambda folder: (folder / "weights.th").unlink(),
    "has no vocabulary/labels.txt": lambda folder: shutil.rmtree(folder / "vocabulary"),
    f"needs the vocab.txt of {BERT}": lambda folder: shutil.rmtree(folder.with_name(BERT)),
    "is not that of its BERT": rewritten(f"../{BERT}/vocab.txt", lambda b: b + b"more\n"),
    "model_type does not fit": configured("bert", model_type="roberta"),
    "no multiple": configured("bert", num_attention_heads=5),
    "weights lack bert_model.encoder.layer.3": configured("bert", num_hidden_layers=4),
    "has no place": configured("bert", num_hidden_layers=1),
    "labels call for": rewritten("vocabulary/labels.txt", lambda b: b + b"B-MORE\n"),
    "not a BIO tag": rewritten("vocabulary/labels.txt", lambda b: b.replace(b"B-V\n", b"U-V\n")),
    "B-V among them": rewritten("vocabulary/labels.txt", lambda b: b.replace(b"B-V\n", b"B-X\n")),
    "weights.th is corrupt": rewritten("weights.th", lambda b: b[:5000]),
    f"weights lack {HEAD}.bias": weighted(lambda weights: weights.pop(f"{HEAD}.bias")),
    "not finite": weighted(lambda weights: weights[f"{HEAD}.bias"].fill_(torch.nan)),
    "tags every word of plain sentences as O": weighted(saying_only_o),
}


@pytest.mark.parametrize("reason", MISMATCHES)
def test_a_mismatch_is_refused_by_the_pipeline_and_the_library(unpacked, reason):
    MISMATCHES[reason](unpacked)
    with pytest.raises(InputError, match=f"{unpacked} cannot be used: .*{reason}"):
        digest(unpacked)
    with pytest.raises(InputError, match=reason):
        thenwhat.events("Mia ran.", labeller="srl-bert", archive=unpacked)


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: b"",
        lambda packed: b"<html>Not Found</html>",
        lambda packed: packed[: len(packed) // 2],
        lambda packed: packed[:500_000] + bytes([packed[500_000] ^ 1]) + packed[500_001:],
    ],
    ids=["empty", "a web page", "truncated", "one bit"],
)
def test_a_corrupt_download_is_refused(unpacked, damage):
    (path := unpacked.with_name("model.tar.gz")).write_bytes(damage(ARCHIVE.read_bytes()))
    with pytest.raises(InputError, match="corrupt"):
        read_archive(path)


def test_an_archive_past_the_limit_is_refused(unpacked, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100_000)
    for path in (ARCHIVE, unpacked):
        with pytest.raises(InputError, match="unpacks to more than"):
            read_archive(path)


def test_weights_run_no_code(unpacked):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(unpacked / "ran"),)

    torch.save({"weight": MakesAFolder()}, unpacked / "weights.th")
    with pytest.raises(InputError, match="other than tensors"):
        digest(unpacked)
    assert not (unpacked / "ran").exists()


def test_a_tar_neither_writes_files_nor_reads_them_through_links(unpacked, tmp_path):
    link = tarfile.TarInfo("weights.th")
    link.type, link.linkname = tarfile.SYMTYPE, str(unpacked / "weights.th")
    with tarfile.open(path := tmp_path / "odd.tar.gz", "w:gz") as tar:
        tar.add(
            unpacked, ".", filter=lambda member: None if member.name.endswith(".th") else member
        )
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(str(tmp_path / "escaped")), io.BytesIO())
    with pytest.raises(InputError, match=r"has no weights\.th"):
        read_archive(path)
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["extract.labeller=srl-bert"], "needs an archive"),
        (["extract.archive=model.tar.gz"], "takes no archive: choose srl-bert or allennlp"),
        (["extract.labeller=allennlp", "extract.archive=s3://b/model.tar.gz"], "download s3://b"),
    ],
)
def test_the_labeller_and_the_archive_must_agree(settings, reason):
    with pytest.raises(InputError, match=reason):
        resolve("demo", None, settings)


def test_the_archives_whole_path_is_recorded_and_is_no_part_of_the_id(monkeypatch):
    monkeypatch.chdir(FIXTURE)
    config = resolve("demo", None, ["extract.labeller=srl-bert", "extract.archive=model.tar.gz"])
    assert config.extract.archive == str(ARCHIVE)
    assert config.extract.identity() == {"labeller": "srl-bert", "wording": "full"}


def test_a_node_needs_only_the_store(any_store, unpacked):
    config = ExtractConfig(labeller="srl-bert", archive=str(unpacked))
    stored = store_labeller(any_store, config, read_archive_files(config))
    shutil.rmtree(unpacked)
    shutil.rmtree(unpacked.with_name(BERT))
    [[frame]] = stored.load(any_store).frames([["She", "sold", "the", "house", "."]])
    assert frame.spans == (("ARG0", 0, 1), ("V", 1, 2), ("ARG1", 2, 4))
