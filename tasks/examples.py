"""Examples for a benchmark, as files."""

from collections.abc import Iterable

from storage import schemas
from storage.records import File
from storage.store import Store
from thenwhat.benchmarks.examples import Example

# Small, because a file is what evaluation hands to a worker and resumes from.
EVALUATION_EXAMPLES_PER_FILE = 50
_BY_KEY = {"asked": schemas.QUESTIONS, "context": schemas.SCENES}


def write_examples(store: Store, examples: Iterable[Example]) -> list[File]:
    rows = list(examples)
    schema = next(
        (_BY_KEY[key] for key in _BY_KEY if any(key in row for row in rows)), schemas.EXAMPLES
    )
    return store.write_rows(rows, schema, EVALUATION_EXAMPLES_PER_FILE)
