"""The paper's linking: events link when their arguments share a token that is not a stopword."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from thenwhat.linking import STOPWORDS


# MERGED The words of many texts at once, as numbers: lower case, and without punctuation.
class Words(NamedTuple):
    """In the order of the texts: which text each word is in, and its place in the vocabulary."""

    text: NDArray[np.int64]
    number: NDArray[np.int32]
    vocabulary: pa.Array


def words_of(texts: pa.Array) -> Words:
    # A pattern is ten times slower than a cut at spaces, so it sees each distinct piece only once.
    pieces = pc.ascii_split_whitespace(texts)
    distinct = pieces.flatten().dictionary_encode()
    parts = pc.split_pattern_regex(pc.utf8_lower(distinct.dictionary), r"[^\p{L}\p{N}]+")
    is_word = pc.not_equal(parts.flatten(), "")
    words = parts.flatten().filter(is_word).dictionary_encode()
    sizes = np.bincount(pc.list_parent_indices(parts).filter(is_word), minlength=len(parts))
    found = lists_of(words.indices, sizes).take(distinct.indices)
    text = pc.list_parent_indices(pieces).take(pc.list_parent_indices(found))
    return Words(text.to_numpy(), found.flatten().to_numpy(), words.dictionary)


def lists_of(values: pa.Array, sizes: NDArray[np.integer]) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(np.append(0, sizes.cumsum()), pa.int32()), values)


def mentions(events: pa.Table) -> pa.Table:
    """All of a passage's tokens are one thread, so a chain may go from one to another."""
    arguments = events["arguments"].combine_chunks()
    words = words_of(arguments.flatten().field("text"))
    stopwords = pa.array(sorted(STOPWORDS))
    counts = ~pc.is_in(words.vocabulary, stopwords).to_numpy(zero_copy_only=False)[words.number]
    row = pc.list_parent_indices(arguments).to_numpy()[words.text[counts]]
    passage = events["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()[row]
    entity = passage.astype(np.int64) * len(words.vocabulary) + words.number[counts]
    return pa.table({"row": row, "thread": passage, "entity": entity})
