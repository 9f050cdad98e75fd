import pytest

from storage import artifacts, runs, schemas, views
from storage.records import Output
from tests.helpers import record_run

_PASSAGE = {"doc_id": "s-0", "source_id": "s", "text": "Al ran."}


def opened(store, details=lambda files: {}, **tables):
    files = {name: store.write_rows(rows, schemas.INGESTED[name]) for name, rows in tables.items()}
    key = artifacts.ArtifactKey("ingest", 1, revisions={"files": ["digest"]})
    built = artifacts.publish(store, key, Output(files=files, details=details(files)), 0)
    artifacts.record_locations(store, built.artifact, {"digest": "it's.txt"})
    record_run(store, "r", [runs.StageRecord(stage="ingest", result=built.reference())])
    return views.connect_to_run(store, runs.find_run(store))


@pytest.mark.parametrize("version", [1, 2])
def test_documents_name_their_file(store, version):
    def listed(files):
        return {"shards": {"digest": [files["documents"][0].digest]}}

    origins = [{"source_id": "s", "file": "digest"}]
    more = {"details": listed} if version == 1 else {"origins": origins}
    with opened(store, documents=[_PASSAGE], **more) as connection:
        documents = connection.sql("FROM documents")
        assert documents.columns == [*schemas.DOCUMENTS.names, "file"]
        assert documents.select("doc_id, file").fetchall() == [("s-0", "it's.txt")]
        assert connection.sql("FROM problems").fetchall() == []


def test_problems_name_their_file(store):
    problem = {"file": "digest", "place": "line 3", "reason": "bad record", "detail": "no text"}
    with opened(store, problems=[problem]) as connection:
        assert connection.sql("FROM problems").fetchall() == [
            ("it's.txt", *list(problem.values())[1:])
        ]
        assert connection.sql("FROM documents").fetchall() == []


def test_two_connections_spill_apart_and_leave_nothing(store):
    with views.connect(store, threads=1) as first, views.connect(store, threads=1) as second:
        for connection in (first, second):
            connection.execute("SET memory_limit = '20MB'")
            connection.execute("CREATE TABLE big AS SELECT hash(range) FROM range(5_000_000)")
        assert len({path.split("/")[1] for path in store.files_under("drafts")}) == 2
    assert not store.files_under("drafts")
