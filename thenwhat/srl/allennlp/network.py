"""The layers of `srl_bert`, and an archive's weights checked against them."""

import io
import warnings

import torch
from torch import nn
from transformers import BertConfig, BertModel

from thenwhat.errors import InputError
from thenwhat.srl.allennlp.archive import Archive, archive_errors

# A constant, which only some releases of transformers saved.
POSITION_IDS = "bert_model.embeddings.position_ids"


class Network(nn.Module):
    """BERT and a tag classifier, under the names that AllenNLP gives their weights."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self.bert_model = BertModel(BertConfig.from_dict(archive.bert_config.model_dump()))
        self.tag_projection_layer = nn.Linear(archive.bert_config.hidden_size, len(archive.labels))

    def forward(self, ids: torch.Tensor, is_verb: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Each token's probability of each label."""
        encoded = self.bert_model(input_ids=ids, token_type_ids=is_verb, attention_mask=mask)
        return self.tag_projection_layer(encoded.last_hidden_state).softmax(dim=-1)


def load_weights(archive: Archive) -> dict[str, torch.Tensor]:
    """An archive's weights, checked against its config."""
    with archive_errors(archive.path):
        weights = unpickle_weights(archive.weights)
        weights.pop(POSITION_IDS, None)
        if archive.bert_config.hidden_size % archive.bert_config.num_attention_heads:
            raise InputError("its BERT's hidden_size is no multiple of its num_attention_heads")
        with torch.device("meta"):
            expected = Network(archive).state_dict()
        for name in sorted(expected.keys() | weights.keys()):
            _check(name, weights.get(name), expected.get(name))
    return {name: tensor.float() for name, tensor in weights.items()}


def unpickle_weights(content: bytes) -> dict[str, torch.Tensor]:
    try:
        with warnings.catch_warnings(action="ignore"):
            weights = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception:  # of any kind, since the bytes may be anything
        weights = None
    if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
        raise InputError("its weights.th is corrupt, or holds something other than tensors")
    return {str(name): tensor for name, tensor in weights.items()}


def _check(name: str, actual: torch.Tensor | None, expected: torch.Tensor | None) -> None:
    if actual is None:
        raise InputError(f"its weights lack {name}")
    if expected is None:
        raise InputError(f"its weights have {name}, for which its config has no place")
    if actual.shape != expected.shape:
        raise InputError(
            f"its {name} has the shape {list(actual.shape)}, "
            f"where its config and labels call for {list(expected.shape)}"
        )
    if not actual.isfinite().all():
        raise InputError(f"its {name} holds numbers that are not finite")
