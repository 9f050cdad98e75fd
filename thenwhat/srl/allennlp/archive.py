"""An `srl_bert` archive, together with what it needs of the BERT that it only names."""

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

# MERGED The files of an archive, packed or not, read into memory: no name in a tar reaches the disk
MAX_BYTES = 4 * 2**30  # BERT-large takes a third of it


def read_members(path: Path, names: Collection[str]) -> dict[str, bytes]:
    """Those of `names` that are there."""
    try:
        return _from_folder(path, names) if path.is_dir() else _from_tar(path, names)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("there is no such file or folder") from None
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError("it is not a tar.gz, or it is cut short or damaged") from None
    except OSError as error:
        raise InputError(f"it is damaged or cannot be read ({error.strerror or error})") from None


def _from_folder(folder: Path, names: Collection[str]) -> dict[str, bytes]:
    present = [name for name in names if (folder / name).is_file()]
    _check_size(sum((folder / name).stat().st_size for name in present))
    return {name: (folder / name).read_bytes() for name in present}


def _from_tar(path: Path, names: Collection[str]) -> dict[str, bytes]:
    found, size = {}, 0
    with tarfile.open(path) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            name = PurePosixPath(member.name)
            if any(map(name.match, names)) and (file := tar.extractfile(member)):
                _check_size(size := size + member.size)
                found[name] = file.read()
        # gzip compares its checksum only at the very end.
        while tar.fileobj and tar.fileobj.read(2**20):
            pass
    # One that was packed again may have everything in a folder.
    configs = (name.parent for name in found if name.name == "config.json")
    root = min(configs, key=lambda folder: len(folder.parts), default=PurePosixPath())
    return {name: found[root / name] for name in names if root / name in found}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")


_CONFIG, _PIECES = "config.json", "vocab.txt"
# The first name is AllenNLP's own. `best.th` is from its training folder, `labels.txt` from us.
_LABELS = ("vocabulary/labels.txt", "labels.txt")
_WEIGHTS = ("weights.th", "best.th")
_TAG = re.compile(r"O|[BI]-\S+")


class Shape(BaseModel):
    """What decides a BERT's output, with the defaults that AllenNLP's transformers has."""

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
    path: Path
    shape: Shape
    uncased: bool
    labels: list[str] = field(repr=False)
    pieces: list[str] = field(repr=False)
    weights: bytes = field(repr=False)

    def config(self, bert_folder: Path = Path()) -> dict[str, Any]:
        """AllenNLP's config for it, with nothing in it that would be downloaded or imported."""
        name = bert_folder / ("uncased" if self.uncased else "cased")
        return {
            "dataset_reader": {"type": "srl", "bert_model_name": str(name)},
            "model": {"type": "srl_bert", "bert_model": self.shape.model_dump()},
        }

    def files(self) -> dict[str, bytes]:
        """The same model as a flat folder that needs nothing else, however it was packed."""
        return {
            _CONFIG: json.dumps(self.config(), sort_keys=True).encode(),
            _LABELS[1]: "".join(f"{label}\n" for label in self.labels).encode(),
            _PIECES: "".join(f"{piece}\n" for piece in self.pieces).encode(),
            _WEIGHTS[0]: self.weights,
        }


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    """Makes a sentence of each reason that is raised inside."""
    try:
        yield
    except InputError as reason:
        raise InputError(f"The archive {path} cannot be used: {reason}.") from None


def read_archive(path: Path) -> Archive:
    with archive_errors(path):
        members = read_members(path, [_CONFIG, _PIECES, *_LABELS, *_WEIGHTS])
        bert, tokenizer = _bert_and_tokenizer(_one_of(members, _CONFIG))
        labels, weights = _lines(_one_of(members, *_LABELS)), _one_of(members, *_WEIGHTS)
        shape = _shape(bert, path)
        pieces = _lines(members.get(_PIECES) or _bert_file(tokenizer, _PIECES, path))
        _check_labels(labels)
        _check_pieces(pieces, shape)
    return Archive(path, shape, "uncased" in tokenizer, labels, pieces, weights)


def _one_of(members: dict[str, bytes], *names: str) -> bytes:
    if (name := next(filter(members.__contains__, names), None)) is None:
        raise InputError(f"it has no {names[0]}")
    return members[name]


def _lines(content: bytes) -> list[str]:
    # Not `splitlines`, which also cuts at characters that are pieces of some vocabularies.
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


def _shape(bert: object, archive: Path) -> Shape:
    try:
        if isinstance(bert, str):
            return Shape.model_validate_json(_bert_file(bert, _CONFIG, archive))
        return Shape.model_validate(bert)
    except ValidationError as error:
        first = error.errors()[0]
        key = first["loc"][0] if first["loc"] else _CONFIG
        raise InputError(f"its BERT's {key} does not fit ({first['msg']})") from None


def _bert_file(bert: str, name: str, archive: Path) -> bytes:
    """From a folder beside the archive, from where it was in training, or from the model hub."""
    beside = archive.parent / Path(bert).name
    for folder in (beside, Path(bert)):
        with suppress(OSError, ValueError):
            if folder != archive:
                return (folder / name).read_bytes()
    for cached in (True, False):
        with suppress(OSError, ValueError):
            return Path(hf_hub_download(bert, name, local_files_only=cached)).read_bytes()
    raise InputError(
        f"it needs the {name} of {bert}, which cannot be had from the model hub: put it in {beside}"
    )


def _check_labels(labels: list[str]) -> None:
    if (odd := next((one for one in labels if not _TAG.fullmatch(one)), None)) is not None:
        raise InputError(f"its label {odd[:40]!r} is not a BIO tag")
    if "B-V" not in labels or len(set(labels)) < len(labels):
        raise InputError("its labels must be distinct, with B-V among them")


def _check_pieces(pieces: list[str], shape: Shape) -> None:
    if len(pieces) != shape.vocab_size or not {"[CLS]", "[SEP]", "[UNK]"} <= set(pieces):
        raise InputError(
            f"its {_PIECES}, of {len(pieces):,} lines, is not that of its BERT, "
            f"which has {shape.vocab_size:,} pieces with [CLS], [SEP] and [UNK] among them"
        )
