"""Split many texts into words at once, in Arrow: lower case, and without punctuation."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class Words(NamedTuple):
    """Every word of some texts, in order."""

    text_index: NDArray[np.int64]  # of the text that each word is in
    ids: NDArray[np.int32]  # of each word in the vocabulary
    vocabulary: pa.Array


def words_of(texts: pa.Array) -> Words:
    # A regex is ten times slower than a split at spaces, so it sees each distinct piece only once.
    pieces = pc.ascii_split_whitespace(texts)
    distinct = pieces.flatten().dictionary_encode()
    parts = pc.split_pattern_regex(pc.utf8_lower(distinct.dictionary), r"[^\p{L}\p{N}]+")
    is_word = pc.not_equal(parts.flatten(), "")
    words = parts.flatten().filter(is_word).dictionary_encode()
    sizes = np.bincount(pc.list_parent_indices(parts).filter(is_word), minlength=len(parts))
    ids_by_piece = lists_of(words.indices, sizes).take(distinct.indices)
    text_index = pc.list_parent_indices(pieces).take(pc.list_parent_indices(ids_by_piece))
    return Words(text_index.to_numpy(), ids_by_piece.flatten().to_numpy(), words.dictionary)


def lists_of(values: pa.Array, sizes: NDArray[np.integer]) -> pa.ListArray:
    """Cut a flat array into lists of these sizes."""
    return pa.ListArray.from_arrays(pa.array(np.append(0, sizes.cumsum()), pa.int32()), values)
