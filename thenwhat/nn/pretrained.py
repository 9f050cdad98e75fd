"""Prepare a pretrained transformer for fine-tuning, with marker tokens added."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from thenwhat.nn.tokenizers import EVENT_TAG, BertEventTokenizer


@torch.no_grad()
def add_marker_embeddings(model: Any, tokenizer: Tokenizer, markers: Mapping[str, str]) -> None:
    """Resize the embeddings for the tokenizer's new markers, and start each as the text given."""
    size = tokenizer.get_vocab_size()
    embeddings = model.resize_token_embeddings(size, mean_resizing=False).weight
    for marker, text in markers.items():
        ids = tokenizer.encode(text, add_special_tokens=False).ids
        embeddings[tokenizer.token_to_id(marker)] = embeddings[ids].mean(dim=0)


def load_encoder(base: Path, dropout: float, markers: Mapping[str, str]) -> tuple[Any, Tokenizer]:
    """Load a BERT or a RoBERTa and its tokenizer, with these markers added to both."""
    tokenizer = AutoTokenizer.from_pretrained(base).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.add_special_tokens(list(markers))
    encoder = AutoModel.from_pretrained(
        base,
        add_pooling_layer=False,
        dtype=torch.float32,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
    )
    add_marker_embeddings(encoder, tokenizer, markers)
    return encoder, tokenizer


def load_tagged_bert(base: Path, dropout: float) -> tuple[Any, BertEventTokenizer]:
    """Load a BERT that reads a tag before each event."""
    # BERT already fills [MASK]'s state from its neighbours. Started as [CLS] or [SEP], every tag
    # of an input would have nearly the same state.
    bert, backend = load_encoder(base, dropout, {EVENT_TAG: "[MASK]"})
    return bert, BertEventTokenizer(backend, bert.config.max_position_embeddings)
