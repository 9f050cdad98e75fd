"""Train the tests' archive with the real AllenNLP. Run by its Python: `train.py CONLL FOLDER`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import allennlp_models.structured_prediction  # noqa: F401 (registers srl and srl_bert)
from allennlp.commands.train import train_model
from allennlp.common import Params
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig

_BERT = "tiny-bert-uncased"
_SHAPE = {
    "vocab_size": 2500,
    "hidden_size": 64,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 96,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
_EXPERIMENT = {
    "dataset_reader": {"type": "srl", "bert_model_name": _BERT},
    "train_data_path": "data",
    "data_loader": {"batch_sampler": {"type": "bucket", "batch_size": 32}},
    "model": {"type": "srl_bert", "bert_model": _SHAPE, "ignore_span_metric": True},
    "trainer": {
        "optimizer": {"type": "huggingface_adamw", "lr": 0.004},
        "learning_rate_scheduler": {"type": "slanted_triangular"},
        "grad_norm": 1.0,
        "num_epochs": 1,
        "cuda_device": -1,
    },
}


def write_bert(words, folder):
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator(words, _SHAPE["vocab_size"])
    BertConfig(**_SHAPE).save_pretrained(folder)
    tokenizer.save_model(str(folder))


def main(conll, folder):
    rows = [line.split() for line in conll.read_text().splitlines() if not line.startswith("#")]
    write_bert((row[3] for row in rows if row), folder / _BERT)
    # Tags and parses are blanked, because AllenNLP's reader fails on words such as ":)".
    lines = (" ".join([*row[:4], "XX", "*", *row[6:]]) if row else "" for row in rows)
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)  # so that the archive names no path of this machine
        Path(_BERT).symlink_to(folder / _BERT)
        Path("data").mkdir()
        Path("data", "train.gold_conll").write_text("\n".join(lines))
        train_model(Params(_EXPERIMENT), "out", file_friendly_logging=True)
        shutil.copy("out/model.tar.gz", folder)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
