"""Find the evaluation stories in a corpus by their text, whatever its case and punctuation."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import views
from storage.records import File
from storage.store import Store
from tasks import sql
from tasks.runtime.shards import in_threads
from thenwhat.linking.words import Words, words_of

_NGRAM = 4


def near_copies(
    store: Store, documents: Sequence[File], stories: Sequence[File]
) -> set[tuple[str, str]]:
    """Pairs of a benchmark, and the id of a passage that shares many n-grams with a story of it."""
    if not stories:
        return set()
    story_table = pa.concat_tables(map(store.read_table, stories))
    story_words = words_of(story_table["text"].combine_chunks())
    story_ngrams = _ngrams(story_words, story_words.vocabulary)

    def in_shard(shard: File) -> list[tuple[str, str]]:
        passages = store.read_table(shard, ["doc_id", "text"])
        ngrams = _ngrams(words_of(passages["text"].combine_chunks()), story_words.vocabulary)
        with connection.cursor() as cursor:
            cursor.register("story_ngrams", story_ngrams)
            cursor.register("passage_ngrams", ngrams)
            pairs = cursor.execute(sql.read("near_copies.sql")).fetchall()
        return [
            (story_table["benchmark"][story].as_py(), passages["doc_id"][passage].as_py())
            for story, passage in pairs
        ]

    with views.connect(store) as connection:
        return {copy for copies in in_threads(in_shard, documents) for copy in copies}


def _ngrams(words: Words, vocabulary: pa.Array) -> pa.Table:
    """Encode each n-gram as a number whose digits are its words. Skip any with an unknown word."""
    word_ids = pc.index_in(words.vocabulary, vocabulary).fill_null(-1).to_numpy()
    digits = (word_ids + 1).astype(np.uint64)[words.ids]
    count = max(len(digits) - _NGRAM + 1, 0)
    is_kept = words.text_index[:count] == words.text_index[_NGRAM - 1 :]
    ngram = np.zeros(count, np.uint64)
    for offset in range(_NGRAM):
        digit = digits[offset : offset + count]
        # An odd base, so that no word is lost if a huge vocabulary makes this wrap round.
        ngram = ngram * np.uint64((len(vocabulary) + 1) | 1) + digit
        is_kept &= digit > 0
    text = words.text_index[:count][is_kept]
    size = np.bincount(words.text_index)[text] - _NGRAM + 1
    return pa.table({"text": text, "size": size, "ngram": ngram[is_kept]})
