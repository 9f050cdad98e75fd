"""The Arrow schema of every table in a store."""

import pyarrow as pa

TEXT, INTEGER, NUMBER = pa.string(), pa.int32(), pa.float64()


def _schema(version: int = 1, /, **columns: pa.DataType) -> pa.Schema:
    return pa.schema(columns, metadata={"thenwhat.format": str(version)})


def _list_of(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


DOCUMENTS = _schema(
    doc_id=TEXT,
    source_id=TEXT,
    source_name=TEXT,
    text=TEXT,
    sentences=_list_of(start=INTEGER, end=INTEGER),
)
# No artifact holds a path, so `file` is a digest, which `artifacts.corpus_files` locates.
PROBLEMS = _schema(file=TEXT, place=TEXT, reason=TEXT, detail=TEXT)
ORIGINS = _schema(source_id=TEXT, file=TEXT)
FINGERPRINTS = _schema(
    file=TEXT,
    position=pa.int64(),
    fingerprint=TEXT,
    tables=pa.list_(TEXT),  # that of each row that the document gave
    counts=pa.map_(TEXT, INTEGER),
    drops=pa.map_(TEXT, INTEGER),
)
EVENTS = _schema(
    2,  # adds the columns from `lemma` on
    doc_id=TEXT,
    source_id=TEXT,
    event=INTEGER,
    sentence=INTEGER,
    predicate=TEXT,
    text=TEXT,
    start=INTEGER,
    end=INTEGER,
    arguments=_list_of(role=TEXT, text=TEXT, start=INTEGER, end=INTEGER),
    lemma=TEXT,
    pos=TEXT,
    tense=TEXT,
    aspect=TEXT,
    voice=TEXT,
    negated=pa.bool_(),
    happened=pa.bool_(),
    factuality=TEXT,
)
SET_ASIDE = _schema(doc_id=TEXT, reason=TEXT)
CHAINS = _schema(
    chain_id=TEXT,
    doc_id=TEXT,
    source_id=TEXT,
    length=INTEGER,
    events=_list_of(event=INTEGER, sentence=INTEGER, predicate=TEXT, text=TEXT),
)
# The tables of ingest.
INGESTED = {
    "documents": DOCUMENTS,
    "ready_chains": CHAINS,  # from pickles; `event` counts from 0 in time order
    "ready_documents": DOCUMENTS,  # one for each of those, to look for evaluation stories in
    "problems": PROBLEMS,
    "origins": ORIGINS,  # one row for each `source_id` of `documents`
    "fingerprints": FINGERPRINTS,  # of all that was read, duplicates too
}
# Another table of ingest, if ready-made chains have any. `marks` locate their triggers in it.
_MARKS = _list_of(start=INTEGER, end=INTEGER)
CONTEXTS = _schema(doc_id=TEXT, context=TEXT, marks=_MARKS, length=INTEGER, data_set=TEXT)
STORIES = _schema(benchmark=TEXT, doc_id=TEXT, text=TEXT)
# `events` is the true order. `shown` is the model's input, as positions in `events`.
EXAMPLES = _schema(
    example_id=TEXT,
    doc_id=TEXT,
    events=_list_of(predicate=TEXT, text=TEXT),
    shown=pa.list_(INTEGER),
    words=INTEGER,
)
# The last of `events` is an answer, which happens before or after the event `asked`.
QUESTIONS = EXAMPLES.append(pa.field("asked", INTEGER)).append(pa.field("is_after", pa.bool_()))
SCENES = EXAMPLES.append(pa.field("context", TEXT)).append(pa.field("marks", _MARKS))
# A raw text. Each of `pairs` is an earlier and a later event, as positions in `marks`.
ANNOTATED_TEXTS = SCENES.append(pa.field("pairs", pa.list_(pa.list_(INTEGER))))
# A partial order. Each of `edges` is an earlier and a later event, as positions in `events`.
PARTIAL_ORDERS = EXAMPLES.append(pa.field("edges", pa.list_(pa.list_(INTEGER))))
HISTORY = _schema(step=INTEGER, loss=NUMBER, rate=NUMBER, seconds=NUMBER)
# What `gold` and `predicted` hold depends on the task: see docs/benchmarks.md.
PREDICTIONS = _schema(
    system=TEXT,
    benchmark=TEXT,
    example_id=TEXT,
    doc_id=TEXT,
    gold=pa.list_(INTEGER),
    predicted=pa.list_(INTEGER),
    pairwise_accuracy=NUMBER,
    task=TEXT,
    length=INTEGER,
    refused=pa.bool_(),
    text=TEXT,
    rouge_l=NUMBER,
    same_verb=pa.bool_(),
    novel=pa.bool_(),
)
RANKINGS = _schema(
    **{field.name: field.type for field in PREDICTIONS},
    places=pa.list_(INTEGER),
    is_invalid=pa.bool_(),
    unread=INTEGER,
)
SCORES = _schema(
    system=TEXT,
    benchmark=TEXT,
    subset=TEXT,
    metric=TEXT,
    value=NUMBER,
    low=NUMBER,
    high=NUMBER,
    n=INTEGER,
    setting=TEXT,
    examples=TEXT,
    budget=TEXT,
    undertrained=pa.bool_(),
    unchecked=pa.bool_(),
    chance=NUMBER,
    refused=INTEGER,
    decoding=TEXT,
    minutes=NUMBER,
    milliseconds=NUMBER,
)
