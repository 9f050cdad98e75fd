"""The paper's linking: events link when their arguments share a token that is not a stopword."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thenwhat.linking import STOPWORDS
from thenwhat.linking.words import words_of


def mentions(events: pa.Table) -> pa.Table:
    """A mention for each content word. A passage is one thread, so a chain may change its word."""
    arguments = events["arguments"].combine_chunks()
    words = words_of(arguments.flatten().field("text"))
    is_stopword = pc.is_in(words.vocabulary, pa.array(sorted(STOPWORDS)))
    is_content = ~is_stopword.to_numpy(zero_copy_only=False)[words.ids]
    row = pc.list_parent_indices(arguments).to_numpy()[words.text_index[is_content]]
    passage = events["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()[row]
    entity = passage.astype(np.int64) * len(words.vocabulary) + words.ids[is_content]
    return pa.table({"row": row, "thread": passage, "entity": entity})
