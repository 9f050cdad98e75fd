"""What extraction is timed against: the real AllenNLP's SRL predictor, with BERT-base."""

import json
import subprocess
import tempfile
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from thenwhat.srl.allennlp import environment

_BERT = "google-bert/bert-base-uncased"


def cpu_seconds(sentences: list[str]) -> float:
    """From text to frames on one thread, without loading and warm-up."""
    with tempfile.TemporaryDirectory() as scratch:
        bert = Path(scratch, "bert-base-uncased")
        command = environment.command(Path(__file__).with_name("allennlp_timing.py"), str(bert))
        bert.mkdir()
        for name in ("config.json", "vocab.txt"):
            (bert / name).symlink_to(hf_hub_download(_BERT, name))
        # Its transformers is older than safetensors.
        weights = load_file(hf_hub_download(_BERT, "model.safetensors"))
        torch.save(weights, bert / "pytorch_model.bin")
        output = subprocess.check_output(
            command, input=json.dumps(sentences), text=True, env=environment.variables(threads=1)
        )
    return float(output.splitlines()[-1])
