"""The everyday stories that ship with thenwhat, as chains to mix into a training set.

A short run learns little from novels alone. These go through the same three stages as a corpus,
shard by shard, but are no part of its artifacts or views.
"""

from pathlib import Path
from typing import Any

import thenwhat.data
from storage.records import Output
from tasks import chain
from tasks.config import ExtractConfig, IngestConfig
from tasks.extract import stage as extract
from tasks.ingest import stage as ingest
from tasks.ingest.sources import Source, content_digest
from tasks.runtime.run import Run
from thenwhat.linking.config import ChainConfig

_FOLDERS = ("anecdotes", "accounts", "steps")
# Not the corpus's settings: another labeller may take hours, and other linkings teach little.
_INGEST = IngestConfig()


def sources() -> dict[str, Source]:
    """The packaged files, by digest."""
    root = Path(thenwhat.data.__file__).parent
    files = (path for folder in _FOLDERS for path in sorted((root / folder).glob("*.jsonl")))
    return {content_digest(path): Source(str(path)) for path in files}


def revision() -> dict[str, Any]:
    """What decides their chains, beside the corpus's wording and chain config."""
    return {"files": sorted(sources()), **extract.labeller_revision(ExtractConfig(), {})}


def tables(run: Run, corpus_config: ExtractConfig, config: ChainConfig) -> Output:
    """Ingest, extract and link the stories, and return their documents, events and chains."""
    documents = ingest.read_files(run, sources(), _INGEST, "ingest packaged stories")
    like_corpus = ExtractConfig(wording=corpus_config.wording, nouns=corpus_config.nouns)
    events = extract.label_passages(run, documents, like_corpus, {}, "extract packaged stories")
    narration = config.model_copy(update={"linking": "narration"})
    chains = chain.link_events(run, documents, events, narration, "chain packaged stories")
    return Output(files=documents.files | events.files | chains.files)
