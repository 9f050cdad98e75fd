import pytest

from tests.helpers import ROOT
from thenwhat.corpus import read_documents
from thenwhat.corpus.document import Document

_FILES = [*ROOT.glob("thenwhat/data/*/*.jsonl"), ROOT / "flows/sample/stories.jsonl"]


@pytest.mark.parametrize("path", sorted(_FILES), ids=lambda path: "/".join(path.parts[-2:]))
def test_every_line_is_read(path):
    results = list(read_documents(path))
    assert [result for result in results if not isinstance(result, Document)] == []
    assert len(results) == len(path.read_bytes().splitlines())
