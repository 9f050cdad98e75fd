import pyarrow as pa
import pytest

from tests.corpus_files import arrow, read

TEXTS = [f"Al counted to {number}." for number in range(250)]


@pytest.mark.parametrize("new", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize(
    "column",
    [
        pa.array(TEXTS, pa.large_string()),
        pa.array(TEXTS, pa.string_view()),
        pa.array(TEXTS).dictionary_encode(),
        pa.array([[text] for text in TEXTS]),
    ],
    ids=lambda column: str(column.type)[:10],
)
def test_each_row_is_a_document(tmp_path, new, compression, column):
    table = {"tokens": [[1, 2]] * 250, "story": column, "id": range(250)}
    documents = read(tmp_path, "a.arrow", arrow(table, new, compression))
    assert [document.text for document in documents] == TEXTS
    assert documents[-1].name == "249"


def test_a_truncated_shard_keeps_its_whole_batches(tmp_path):
    *documents, problem = read(tmp_path, "a.arrow", arrow({"text": TEXTS})[:-100])
    assert (len(documents), "corrupt" in problem.detail) == (200, True)


def test_a_shard_without_text_names_the_setting(tmp_path):
    [problem] = read(tmp_path, "a.arrow", arrow({"tale": TEXTS}))
    assert "ingest.text_columns" in problem.detail
