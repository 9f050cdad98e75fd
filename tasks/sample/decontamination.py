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
from thenwhat.linking.shared_token import Words, words_of

_WORDS_IN_A_RUN = 4


def near_copies(
    store: Store, documents: Sequence[File], stories: Sequence[File]
) -> set[tuple[str, str]]:
    """Each is a benchmark, and the id of a passage that copies one of its stories."""
    if not stories:
        return set()
    known = pa.concat_tables(map(store.read_table, stories))
    story_words = words_of(known["text"].combine_chunks())
    story_runs = _runs(story_words, story_words.vocabulary)

    def in_shard(shard: File) -> list[tuple[str, str]]:
        passages = store.read_table(shard, ["doc_id", "text"])
        runs = _runs(words_of(passages["text"].combine_chunks()), story_words.vocabulary)
        with connection.cursor() as cursor:
            cursor.register("story_runs", story_runs)
            cursor.register("passage_runs", runs)
            pairs = cursor.execute(sql.read("near_copies.sql")).fetchall()
        return [(known["benchmark"][a].as_py(), passages["doc_id"][b].as_py()) for a, b in pairs]

    with views.connect(store) as connection:
        return {copy for copies in in_threads(in_shard, documents) for copy in copies}


def _runs(words: Words, vocabulary: pa.Array) -> pa.Table:
    """A run is a number whose digits are its words. One with a word of no story is left out."""
    places = pc.index_in(words.vocabulary, vocabulary).fill_null(-1).to_numpy()
    digits = (places + 1).astype(np.uint64)[words.number]
    count = max(len(digits) - _WORDS_IN_A_RUN + 1, 0)
    wanted = words.text[:count] == words.text[_WORDS_IN_A_RUN - 1 :]
    run = np.zeros(count, np.uint64)
    for offset in range(_WORDS_IN_A_RUN):
        digit = digits[offset : offset + count]
        # An odd base, so that no word is lost if a huge vocabulary makes this wrap round.
        run = run * np.uint64((len(vocabulary) + 1) | 1) + digit
        wanted &= digit > 0
    text = words.text[:count][wanted]
    size = np.bincount(words.text)[text] - _WORDS_IN_A_RUN + 1
    return pa.table({"text": text, "size": size, "run": run[wanted]})
