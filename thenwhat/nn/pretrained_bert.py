"""A pretrained BERT and its tokenizer, with the event tag added to both."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BertModel

from thenwhat.nn.tokenizers import EVENT_TAG

# BERT already fills this token's state from its neighbours. As [CLS] or [SEP], every tag of an
# input would start with nearly the same state.
_FIRST_MEANING = "[MASK]"


@torch.no_grad()
def tagged_bert(base: Path, dropout: float) -> tuple[BertModel, Tokenizer]:
    tokenizer = AutoTokenizer.from_pretrained(base).backend_tokenizer
    dropouts = ("hidden_dropout_prob", "attention_probs_dropout_prob")
    settings: dict[str, Any] = dict.fromkeys(dropouts, dropout)
    bert = BertModel.from_pretrained(base, add_pooling_layer=False, dtype=torch.float32, **settings)
    tokenizer.add_special_tokens([EVENT_TAG])
    words = bert.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=False).weight
    words[tokenizer.token_to_id(EVENT_TAG)] = words[tokenizer.token_to_id(_FIRST_MEANING)]
    return bert, tokenizer
