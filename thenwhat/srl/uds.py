"""Read the files of Universal Decompositional Semantics: its web treebank, and its annotations."""

import gzip
import json
from pathlib import Path
from typing import Any

from thenwhat.errors import InputError


def read_treebank(folder: Path, split: str) -> dict[str, list[str]]:
    """The words of each sentence of a split, in order, by the sentence's id."""
    sentences = {}
    for block in _read(folder / f"ewt-{split}.conllu.gz").strip().split("\n\n"):
        id_line, *lines = block.split("\n")
        rows = (line.split("\t") for line in lines)
        sentences[id_line.split()[-1]] = [row[1] for row in rows if row[0].isdecimal()]
    return sentences


def read_annotations(folder: Path, name: str) -> dict[str, Any]:
    """One kind of annotation, by the id of its sentence or document."""
    return json.loads(_read(folder / f"{name}.json.gz"))["data"]


def _read(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"UDS's {path.name} is not in {path.parent}.")
    return gzip.decompress(path.read_bytes()).decode()
