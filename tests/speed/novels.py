"""The novels that the speed benchmarks read: `novels/` under `$THENWHAT_DATA`."""

import os
import sys
from collections import Counter
from pathlib import Path

from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import passages

DATA = Path(os.environ.get("THENWHAT_DATA", Path(__file__).parents[3] / "shared" / "data"))


def books(count):
    """Spread evenly over all that there are."""
    folder = DATA / "novels"
    paths = sorted(folder.glob("*.txt*"))
    if not paths:
        sys.exit(f"There are no books in {folder}. Set THENWHAT_DATA to a folder with novels/.")
    return paths[:: max(1, len(paths) // count)][:count]


def narration(book):
    """The passages that the pipeline would tag."""
    documents = (document for document in read_documents(book) if isinstance(document, Document))
    return [passage for document in documents for passage in passages(document, True, Counter())]
