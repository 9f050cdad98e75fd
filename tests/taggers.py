"""A tiny treebank, and a BERT that knows its words."""

from itertools import permutations, product

import torch
from transformers import BertConfig, BertModel

NAMES = ["Al", "Bo", "Cy"]
_OTHER_WORDS = ["woke", "watched", "the", "attack", "'", "s", ".", "thanks", "again"]


def write_bert(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(str.lower, NAMES), *_OTHER_WORDS]
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, initializer_range=0.2, **sizes)
    BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    return folder


def write_treebank(data):
    """Every split of `data/propbank`. "Attack" is a noun with a frame."""
    train = [
        [(a, "NNP", "-", "(ARG0*)"), ("woke", "VBD", "01", "(V*)"), (b, "NNP", "-", "(ARG1*)")]
        for a, b in permutations(NAMES, 2)
    ]
    train += [
        [
            (a, "NNP", "-", "(ARG0*) *"),
            ("watched", "VBD", "01", "(V*) *"),
            (b, "NNP", "-", "(ARG1* (ARG0*"),
            ("'s", "POS", "-", "* *)"),
            ("attack", "NN", "01", "*) (V*)"),
        ]
        for a, b in product(NAMES, NAMES)
    ]
    train.append([("Thanks", "NNS", "-", "")])
    dev = [[("Thanks", "NNS", "-", ""), ("again", "RB", "-", "")]]
    test = [[("Thanks", "NNS", "-", ""), ("Al", "NNP", "-", "")]]
    (data / "propbank").mkdir(parents=True)
    for split, sentences in {"train": train, "dev": dev, "test": test}.items():
        (data / "propbank" / f"ewt.{split}.conll").write_text("\n".join(map(_conll, sentences)))
    return data


def _conll(sentence):
    return "".join(
        f"tiny 0 {i} {word} {pos} * {word} {frameset} - - * {roles} -\n"
        for i, (word, pos, frameset, roles) in enumerate(sentence)
    )
