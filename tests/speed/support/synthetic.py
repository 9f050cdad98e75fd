"""A BART-large and chains for it, made with no download."""

import json
import random

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration

import thenwhat
from tests.helpers import SAMPLE
from thenwhat.examples import examples_of

_VOCABULARY = 50_265


def sample_texts():
    stories = (SAMPLE / "stories.jsonl").read_text().splitlines()
    return [json.loads(line)["text"] for line in stories] + [(SAMPLE / "the-ferry.txt").read_text()]


def random_bart(folder, **sizes):
    """`BartConfig`'s default sizes are BART-large's."""
    tokenizer = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train_from_iterator(sample_texts(), special_tokens=special, show_progress=False)
    folder.mkdir()
    tokenizer.save_model(str(folder))
    known = tokenizer.get_vocab()
    unused = {f"<unused{i}>": i for i in range(len(known), _VOCABULARY)}
    (folder / "vocab.json").write_text(json.dumps(known | unused))
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        BartForConditionalGeneration(BartConfig(**sizes)).save_pretrained(folder)
    return folder


def sample_examples(count):
    """Runs of 2 to 7 events of the packaged sample."""
    events = [vars(event) for text in sample_texts() for event in thenwhat.events(text)]
    rng, rows = random.Random(0), []
    while len(rows) < count:
        start = rng.randrange(len(events) - 7)
        chain = events[start : start + rng.randint(2, 7)]
        rows += examples_of(str(len(rows)), "sample", chain)
    return rows[:count]
