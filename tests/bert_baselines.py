"""A tiny BERT, and the three trained baselines on it."""

import string

import torch
from transformers import BertConfig, BertModel

from tests.helpers import build_objective, hyperparameters
from thenwhat.models import TRAINED
from thenwhat.types import Event

BASELINES = [name for name, spec in TRAINED.items() if spec.is_baseline]
WORDS = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", "cls"),
    *("woke", "ate", "slept", "al", "bea", "cyrus", "di", "eleanor", "flo"),
    *string.ascii_lowercase,
]
TAG, MAX_LENGTH = len(WORDS), 80


def write_bert(folder):
    sizes = {"hidden_size": 24, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(
        vocab_size=len(WORDS),
        num_hidden_layers=2,
        max_position_embeddings=MAX_LENGTH,
        initializer_range=0.2,
        **sizes,
    )
    torch.manual_seed(0)
    bert = BertModel(config)
    _look_ahead(bert)
    bert.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    return folder


@torch.no_grad()
def _look_ahead(bert):
    """For want of pretraining, the first layer's heads attend one and two words further on."""
    rates = torch.linspace(0.4, 2.8, 6)
    angles = torch.arange(MAX_LENGTH)[:, None] * rates
    waves = torch.cat([torch.zeros(MAX_LENGTH, 12), angles.cos(), angles.sin()], dim=1)
    bert.embeddings.position_embeddings.weight.copy_(0.25 * waves)
    bert.embeddings.word_embeddings.weight[:, 12:] = 0
    bert.embeddings.token_type_embeddings.weight.mul_(0.1)
    attention = bert.encoder.layer[0].attention.self
    for matrix, offsets in ((attention.query, (1, 2)), (attention.key, (0, 0))):
        for head, offset in zip(matrix.weight.zero_().split(12), offsets, strict=True):
            cos, sin = (offset * rates).cos().diag(), (offset * rates).sin().diag()
            head[:, 12:] = 2 * torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])


def objective_of(name, base, **settings):
    torch.manual_seed(0)
    return build_objective(hyperparameters(name, **{"dropout": 0, **settings}), base)


def load(name, folder):
    return TRAINED[name].load(folder, "beam", 4)


def weights_of(objective):
    return {name: item.detach() for name, item in objective.model.named_parameters()}


def events_of(*texts):
    return [Event(text.split()[-1], text) for text in texts]


def ids_of(texts):
    """Encoded without the tokenizer, for texts of whole words."""
    tagged = ([TAG, *map(WORDS.index, text.split())] for text in texts)
    return [WORDS.index("[CLS]"), *(item for ids in tagged for item in ids), WORDS.index("[SEP]")]
