"""A tiny BERT, and the three trained baselines on it."""

import string

import torch
from transformers import BertConfig, BertModel

from thenwhat.models.bert_baselines import model as pairwise
from thenwhat.models.bert_baselines import model as pointer
from thenwhat.models.bert_baselines.objective import PairwiseObjective, PointerObjective
from thenwhat.models.haqae import model as haqae
from thenwhat.models.haqae.objective import HaqaeObjective
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event

OBJECTIVES = {
    "pairwise-ssvm": PairwiseObjective,
    "pointer": PointerObjective,
    "haqae": HaqaeObjective,
}
LOADERS = {
    "pairwise-ssvm": pairwise.load_pairwise,
    "pointer": pointer.load_pointer,
    "haqae": haqae.load,
}
WORDS = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", "cls"),
    *("woke", "ate", "slept", "al", "bea", "cyrus", "di", "eleanor", "flo"),
    *string.ascii_lowercase,
]
TAG, ROOM = len(WORDS), 80


def write_bert(folder):
    sizes = {"hidden_size": 24, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(
        vocab_size=len(WORDS),
        num_hidden_layers=2,
        max_position_embeddings=ROOM,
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
    angles = torch.arange(ROOM)[:, None] * rates
    waves = torch.cat([torch.zeros(ROOM, 12), angles.cos(), angles.sin()], dim=1)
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
    return OBJECTIVES[name](name, base, TrainConfig(**{"dropout": 0, **settings}))


def weights_of(objective):
    return {name: one.detach() for name, one in objective.model.named_parameters()}


def events_of(*texts):
    return [Event(text.split()[-1], text) for text in texts]


def ids_of(texts):
    """Spelt without the tokenizer, for texts of whole words."""
    tagged = ([TAG, *map(WORDS.index, text.split())] for text in texts)
    return [WORDS.index("[CLS]"), *(one for ids in tagged for one in ids), WORDS.index("[SEP]")]
