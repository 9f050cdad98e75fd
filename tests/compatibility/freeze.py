"""Freeze a store that a release made: `python -m tests.compatibility.freeze COMMIT FILE.tar.xz`.

The release's own code runs twice on its packaged, model-written stories, with a tiny random BART.
The first run is killed after a checkpoint, and the second finishes. Beside the store go its
inputs, and the release's answers to `QUESTIONS`. Never make an archive again: add one.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.helpers import ROOT, json_lines, thenwhat, write_caters

FOLDER = "/frozen"  # stands for the folder that the archive is unpacked in
EVENTS = ["Una bought a van", "Una sold a horse", "Una drove home"]
VIEWS = ("documents", "events", "chains", "predictions", "scores")
QUESTIONS = {
    "status": ["status"],
    "report": ["report", "v1"],
    "lineage": ["report", "v1", "--lineage"],
    **{view: ["sql", f"SELECT * FROM {view}"] for view in VIEWS},
    **{
        f"order by {model}": ["order", *EVENTS, "--model", model]
        for model in ("temporalbart", "temporalbart-indexed", "best")
    },
}
_STORY = ["Una [sold] a horse.", "Una [bought] a van."], [("sold", "BEFORE", "bought")]
_RUN = ["run", "stories.jsonl", "--data=data", "--preset=demo", "--workers=1"]
_RUN += ["--set=train.base=base", "--set=train.checkpoint_every=2", "--set=sample.chains=40"]


def freeze(commit: str, archive: Path, scratch: Path) -> None:
    release, folder = scratch / "release", scratch / "frozen"
    release.mkdir()
    code = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=code, cwd=release, check=True)
    _write_base(folder / "base")
    write_caters(folder / "data" / "caters", [_STORY])
    shutil.copy(release / "flows/sample/stories.jsonl", folder)
    path = os.pathsep.join(map(str, [release, release / "tests/faults"]))
    env = os.environ | {"PYTHONPATH": path, "FAULTS": str(scratch)}

    def ask(*arguments, ending=0):
        done = thenwhat(*arguments, "--json", cwd=folder, env=env)
        assert done.returncode == ending, done.stderr
        return json_lines(done.stdout)

    kill = {"do": "kill the driver", "file": "step-00000004.*/weights", "too": True}
    (scratch / "plan.json").write_text(json.dumps([kill]))
    ask(*_RUN, "--set=train.steps=6", ending=-9)
    (scratch / "plan.json").unlink()
    ask(*_RUN, "--set=train.steps=4", "--set=models=temporalbart,temporalbart-indexed")
    answers = {name: ask(*question) for name, question in QUESTIONS.items()}
    (folder / "answers.json").write_text(json.dumps(answers))
    _pack(folder, archive)


def _write_base(folder: Path) -> None:
    import torch
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import BartConfig, BartForConditionalGeneration

    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), "<mask>"]
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    sides = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    torch.manual_seed(0)
    config = BartConfig(vocab_size=len(tokens), d_model=8, init_std=0.5, **sides)
    BartForConditionalGeneration(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")


def _pack(folder: Path, archive: Path) -> None:
    """With nothing of the machine in it: no log, path, host or owner."""
    for private in ("prefect", "logs"):
        shutil.rmtree(folder / "thenwhat-store" / private)
    for record in folder.rglob("*.json"):
        text = record.read_text().replace(str(folder), FOLDER)
        # The paths change on unpacking, so the checksum cannot stay.
        text = re.sub(r',\s*"checksum": "\w+"', "", text)
        record.write_text(text.replace(f'"host": "{socket.gethostname()}"', '"host": "frozen"'))
    with tarfile.open(archive, "w:xz") as packed:
        for path in filter(Path.is_file, sorted(folder.rglob("*"))):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            with path.open("rb") as content:
                packed.addfile(entry, content)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        freeze(sys.argv[1], Path(sys.argv[2]), Path(temporary).resolve())
