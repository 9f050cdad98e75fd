"""A KV cache for many outputs that share an input and their common prefixes.

A tree's tokens lie side by side, and a mask lets each see only its own ancestors. So there is no
padding, nothing is computed twice, and the trees of many inputs share each matrix product.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

_ROOT = -1


class PrefixTree:
    """Add outputs, then run a decoding step, which computes only their new tokens.

    Each step keeps just the outputs that were added since the last.
    """

    def __init__(self, encoder_kv: list[Tensor]) -> None:
        self.encoder_kv = encoder_kv  # for each layer: (tokens, 2, width)
        self._kv_cache = [keys_values[:0] for keys_values in encoder_kv]
        self.states = encoder_kv[0][:0, 0]  # the decoder's last hidden states, by row
        self._rows: dict[tuple[int, int], int] = {}  # by the parent's row and the token
        self._start_step()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, output: Sequence[int]) -> list[int]:
        """Add an output, and return the row of `states` that each of its tokens will have."""
        path: list[int] = []
        row = origin = _ROOT
        for token in output:
            row = self._rows.setdefault((row, token), len(self._rows))
            path.append(row)
            if row == len(self._origins):
                cached = self._cached_rows.get((origin, token))
                if cached is None:
                    cached = len(self._cached_rows) + len(self.new_tokens)
                    self.new_tokens.append(token)
                    self.new_paths.append(path.copy())
                self._origins.append(cached)
            origin = self._origins[row]
        return path

    def attention_mask(self) -> Tensor:
        """Which rows each new token may see."""
        mask = np.zeros((len(self.new_paths), len(self._origins)), bool)
        for visible, path in zip(mask, self.new_paths, strict=True):
            visible[path] = True
        return torch.as_tensor(mask, device=self.states.device)

    def update_cache(self, layer: int, new_keys_values: Tensor) -> Tensor:
        """Add the new tokens' keys and values for a layer, and return those of every row."""
        self._kv_cache[layer] = self._gather(self._kv_cache[layer], new_keys_values)
        return self._kv_cache[layer]

    def end_step(self, new_states: Tensor) -> None:
        self.states = self._gather(self.states, new_states)
        self._start_step()

    def _start_step(self) -> None:
        self._cached_rows, self._rows = self._rows, {}
        self._origins: list[int] = []  # of each row, among the cached rows and then the new tokens
        self.new_tokens: list[int] = []
        self.new_paths: list[list[int]] = []

    def _gather(self, cached: Tensor, new: Tensor) -> Tensor:
        origins = torch.as_tensor(np.array(self._origins, np.int64), device=new.device)
        return torch.cat([cached, new]).index_select(0, origins)


def step_inputs(trees: Sequence[PrefixTree], device: torch.device) -> tuple[Tensor, Tensor]:
    """The ids and the positions of the trees' new tokens, packed."""
    tokens = [token for tree in trees for token in tree.new_tokens]
    positions = [len(path) - 1 for tree in trees for path in tree.new_paths]
    return (
        torch.tensor(tokens, dtype=torch.long, device=device),
        torch.tensor(positions, dtype=torch.long, device=device),
    )


def tree_attention(
    queries: Tensor,
    keys_values: Tensor,
    num_heads: int,
    mask: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """Multi-head attention for one tree's new tokens."""
    queries, keys, values = (
        torch.unflatten(rows, 1, (num_heads, -1)).transpose(0, 1)[None]
        for rows in (queries, *keys_values.unbind(1))
    )
    heads = scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
    return heads[0].transpose(0, 1).flatten(1)
