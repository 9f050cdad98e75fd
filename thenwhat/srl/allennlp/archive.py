"""Read and check an `srl_bert` archive, with the vocabulary and config of the BERT it names.

Its files are read into memory, so no name in a tar reaches the disk.
"""

import json
import lzma
import re
import tarfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from huggingface_hub import hf_hub_download
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from thenwhat.errors import InputError

_CONFIG, _VOCAB = "config.json", "vocab.txt"
MAX_BYTES = 4 * 2**30  # BERT-large takes a third of it
# The first name is AllenNLP's own. `best.th` is from its training folder, `labels.txt` from us.
_LABELS = ("vocabulary/labels.txt", "labels.txt")
_WEIGHTS = ("weights.th", "best.th")
_TAG = re.compile(r"O|[BI]-\S+")


class BertSettings(BaseModel):
    """The settings that decide a BERT's output, with the defaults of AllenNLP's transformers."""

    model_type: Literal["bert"] = "bert"
    vocab_size: PositiveInt = 30522
    hidden_size: PositiveInt = 768
    num_hidden_layers: Annotated[int, Field(ge=1, le=100)] = 12
    num_attention_heads: PositiveInt = 12
    intermediate_size: PositiveInt = 3072
    hidden_act: Literal["gelu", "gelu_new", "relu", "silu"] = "gelu"
    max_position_embeddings: Annotated[int, Field(ge=16)] = 512
    type_vocab_size: Annotated[int, Field(ge=2)] = 2
    layer_norm_eps: PositiveFloat = 1e-12


@dataclass(frozen=True)
class Archive:
    """An archive's model, in memory."""

    path: Path
    bert_config: BertSettings
    uncased: bool
    labels: list[str] = field(repr=False)
    vocab: list[str] = field(repr=False)
    weights: bytes = field(repr=False)

    def config(self, bert_folder: Path = Path()) -> dict[str, Any]:
        """AllenNLP's config for it, with nothing in it that would be downloaded or imported."""
        name = bert_folder / ("uncased" if self.uncased else "cased")
        return {
            "dataset_reader": {"type": "srl", "bert_model_name": str(name)},
            "model": {"type": "srl_bert", "bert_model": self.bert_config.model_dump()},
        }

    def files(self) -> dict[str, bytes]:
        """The same model as a flat folder that needs nothing else, however it was packed."""
        return {
            _CONFIG: json.dumps(self.config(), sort_keys=True).encode(),
            _LABELS[1]: "".join(f"{label}\n" for label in self.labels).encode(),
            _VOCAB: "".join(f"{token}\n" for token in self.vocab).encode(),
            _WEIGHTS[0]: self.weights,
        }


def read_archive(path: Path) -> Archive:
    with archive_errors(path):
        members = read_members(path, [_CONFIG, _VOCAB, *_LABELS, *_WEIGHTS])
        bert, tokenizer = _bert_and_tokenizer(_first_member(members, _CONFIG))
        labels, weights = (
            _lines(_first_member(members, *_LABELS)),
            _first_member(members, *_WEIGHTS),
        )
        bert_config = _bert_config(bert, path)
        vocab = _lines(members.get(_VOCAB) or _bert_file(tokenizer, _VOCAB, path))
        _check_labels(labels)
        _check_vocab(vocab, bert_config)
    return Archive(path, bert_config, "uncased" in tokenizer, labels, vocab, weights)


def read_members(path: Path, names: Collection[str]) -> dict[str, bytes]:
    """Read whichever of `names` a tar or a folder has."""
    try:
        return _from_folder(path, names) if path.is_dir() else _from_tar(path, names)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("there is no such file or folder") from None
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError("it is not a tar.gz, or it is truncated or corrupt") from None
    except OSError as error:
        raise InputError(f"it is corrupt or cannot be read ({error.strerror or error})") from None


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    """Name the archive in each `InputError` that is raised inside."""
    try:
        yield
    except InputError as reason:
        raise InputError(f"The archive {path} cannot be used: {reason}.") from None


def _from_folder(folder: Path, names: Collection[str]) -> dict[str, bytes]:
    present = [name for name in names if (folder / name).is_file()]
    _check_size(sum((folder / name).stat().st_size for name in present))
    return {name: (folder / name).read_bytes() for name in present}


def _from_tar(path: Path, names: Collection[str]) -> dict[str, bytes]:
    contents, size = {}, 0
    with tarfile.open(path) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            name = PurePosixPath(member.name)
            if any(name.match(pattern) for pattern in names) and (file := tar.extractfile(member)):
                _check_size(size := size + member.size)
                contents[name] = file.read()
        # gzip compares its checksum only at the very end.
        while tar.fileobj and tar.fileobj.read(2**20):
            pass
    # A repacked archive may have everything in a folder.
    configs = (name.parent for name in contents if name.name == "config.json")
    root = min(configs, key=lambda folder: len(folder.parts), default=PurePosixPath())
    return {name: contents[root / name] for name in names if root / name in contents}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")


def _first_member(members: dict[str, bytes], *names: str) -> bytes:
    if (name := next((name for name in names if name in members), None)) is None:
        raise InputError(f"it has no {names[0]}")
    return members[name]


def _lines(content: bytes) -> list[str]:
    # Not `splitlines`, which also cuts at characters that are tokens in some vocabularies.
    return re.split(r"\r?\n", content.decode("utf-8-sig", "replace").rstrip("\r\n"))


def _bert_and_tokenizer(content: bytes) -> tuple[object, str]:
    try:
        config = json.loads(content)
        if (kind := config["model"]["type"]) == "srl_bert":
            reader = config.get("validation_dataset_reader") or config["dataset_reader"]
            return config["model"]["bert_model"], str(reader["bert_model_name"])
    except KeyError as error:
        raise InputError(f"its {_CONFIG} has no {error.args[0]}") from None
    except (ValueError, TypeError):
        raise InputError(f"its {_CONFIG} is not AllenNLP's JSON") from None
    raise InputError(f"its model is of the type {kind}, not srl_bert")


def _bert_config(bert: object, archive: Path) -> BertSettings:
    try:
        if isinstance(bert, str):
            return BertSettings.model_validate_json(_bert_file(bert, _CONFIG, archive))
        return BertSettings.model_validate(bert)
    except ValidationError as error:
        first = error.errors()[0]
        key = first["loc"][0] if first["loc"] else _CONFIG
        raise InputError(f"its BERT's {key} does not fit ({first['msg']})") from None


def _bert_file(bert: str, name: str, archive: Path) -> bytes:
    """Read a file of the BERT: beside the archive, where it was in training, or on the hub."""
    beside = archive.parent / Path(bert).name
    for folder in (beside, Path(bert)):
        with suppress(OSError, ValueError):
            if folder != archive:
                return (folder / name).read_bytes()
    for cached in (True, False):
        with suppress(OSError, ValueError):
            return Path(hf_hub_download(bert, name, local_files_only=cached)).read_bytes()
    raise InputError(
        f"it needs the {name} of {bert}, which cannot be downloaded from the model hub: "
        f"put it in {beside}"
    )


def _check_labels(labels: list[str]) -> None:
    if (
        invalid := next((label for label in labels if not _TAG.fullmatch(label)), None)
    ) is not None:
        raise InputError(f"its label {invalid[:40]!r} is not a BIO tag")
    if "B-V" not in labels or len(set(labels)) < len(labels):
        raise InputError("its labels must be distinct, with B-V among them")


def _check_vocab(vocab: list[str], bert_config: BertSettings) -> None:
    if len(vocab) != bert_config.vocab_size or not {"[CLS]", "[SEP]", "[UNK]"} <= set(vocab):
        raise InputError(
            f"its {_VOCAB}, of {len(vocab):,} lines, is not that of its BERT, "
            f"which has {bert_config.vocab_size:,} tokens with [CLS], [SEP] and [UNK] among them"
        )
