"""The paper's linking: events link when their arguments share a token that is not a stopword."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks import sql
from tasks.words import words_of


def mentions(events: pa.Table) -> pa.Table:
    """All of a passage's tokens are one thread, so a chain may go from one to another."""
    arguments = events["arguments"].combine_chunks()
    words = words_of(arguments.flatten().field("text"))
    stopwords = pa.array(sql.read("stopwords.txt").split())
    counts = ~pc.is_in(words.vocabulary, stopwords).to_numpy(zero_copy_only=False)[words.number]
    row = pc.list_parent_indices(arguments).to_numpy()[words.text[counts]]
    passage = events["doc_id"].combine_chunks().dictionary_encode().indices.to_numpy()[row]
    entity = passage.astype(np.int64) * len(words.vocabulary) + words.number[counts]
    return pa.table({"row": row, "thread": passage, "entity": entity})
