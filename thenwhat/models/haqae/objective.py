"""Train HAQAE to rebuild a whole chain, in its true order, from its discrete latents."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from thenwhat.examples import Example
from thenwhat.models import is_exported, write_card
from thenwhat.models.haqae.model import Haqae, HaqaeNetwork, PaddedBatch, Sizes
from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.nn.pretrained import load_tagged_bert
from thenwhat.nn.serialization import load_network, network_from_weights, save_network
from thenwhat.nn.tokenizers import BertEventTokenizer
from thenwhat.nn.train_config import TrainConfig

_COMMITMENT, _PARENT_COMMITMENT = 0.25, 0.15  # as in the authors' code
_LR_MULTIPLIER = 30.0  # the run's learning rate is for fine-tuning, and the authors' was 5e-4
_EMBEDDING_STD = 0.4  # about GloVe's. BERT's is far smaller, since it normalizes them


class HaqaeLoss(HaqaeNetwork):
    """The reconstruction loss, plus VQ-VAE's codebook and commitment losses."""

    def forward(self, batch: PaddedBatch) -> Tensor:
        # One look-up, since each makes a gradient as large as the whole vocabulary.
        embedded = self.words(batch.tokens)
        memory, unquantized, codes, latents = self.encode(embedded, batch.mask)
        # Querying again with the parent's code itself trains that code, and not the encoder.
        from_parents = [
            child(codes[:, i], memory.detach(), batch.mask)[0]
            for i, child in enumerate(self.chain[1:])
        ]
        quantization_loss = (
            _distance(codes, unquantized)
            + _COMMITMENT * _distance(unquantized, codes)
            + _PARENT_COMMITMENT * _distance(torch.stack(from_parents, dim=1), codes[:, 1:])
        )
        # A step's loss is a mean over tokens, so a sequence's own terms count once for each.
        tokens = batch.mask.sum(dim=1) - 1
        return (quantization_loss * tokens - self.log_likelihoods(embedded, batch, latents)).sum()


class HaqaeObjective(Objective):
    model: HaqaeLoss

    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        self._name = name
        if is_exported(base):
            self.model, self._tokenizer = load_network(base, HaqaeLoss, BertEventTokenizer)
        else:
            self.model, self._tokenizer = _from_bert_embeddings(base, config.dropout)

    def collate(self, examples: Sequence[Example]) -> Batch:
        chains = ([event["text"] for event in example["events"]] for example in examples)
        sequences = [self._tokenizer.join(self._tokenizer.truncated_segments(c)) for c in chains]
        return Batch({"batch": PaddedBatch.of(sequences)}, sum(len(ids) - 1 for ids in sequences))

    def lr_multiplier(self, parameter_name: str) -> float:
        return _LR_MULTIPLIER

    def for_inference(self, weights: Weights) -> Haqae:
        network = network_from_weights(weights, HaqaeNetwork, self.model.config)
        return Haqae(network, self._tokenizer)

    def export(self, weights: Weights, folder: Path) -> None:
        save_network(folder, weights, self.model.config, self._tokenizer)
        write_card(folder, self._name)


def _distance(trained: Tensor, fixed: Tensor) -> Tensor:
    """For each sequence, the mean over latents of the squared distance."""
    return (trained.float() - fixed.detach().float()).square().sum(dim=2).mean(dim=1)


def _from_bert_embeddings(base: Path, dropout: float) -> tuple[HaqaeLoss, BertEventTokenizer]:
    bert, tokenizer = load_tagged_bert(base, dropout)
    embeddings = bert.embeddings.word_embeddings.weight.detach()
    config = Sizes(len(embeddings), dropout=dropout)._asdict()
    # A base narrower than BERT's own makes the whole model as narrow.
    for key in ("word_width", "width", "latent_width"):
        config[key] = min(config[key], embeddings.shape[1])
    model = HaqaeLoss(config)
    model.words.weight.detach().copy_(_principal_components(embeddings, config["word_width"]))
    return model, tokenizer


def _principal_components(embeddings: Tensor, count: int) -> Tensor:
    centred = embeddings - embeddings.mean(dim=0)
    reduced = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -count:]
    return reduced * (_EMBEDDING_STD / reduced.std())
