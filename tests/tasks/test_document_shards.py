import json

from tasks.config import IngestConfig
from tasks.document_shards import CorpusFile


def ingested(store, path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return CorpusFile(path, IngestConfig(shard_sentences=20)).write(store)


def test_one_new_story_changes_few_shards(store, tmp_path):
    texts = [f"Ann counted to {number}. Ann stopped." for number in range(400)]
    before = ingested(store, tmp_path / "a.jsonl", texts)
    after = ingested(store, tmp_path / "b.jsonl", ["Bo woke. Bo left.", *texts])
    old, new = ({file.digest for file in one.files["documents"]} for one in (before, after))
    assert len(old) > 30
    assert 1 <= len(new - old) <= 3
    assert after.rows("documents") == 401


def test_drops_are_counted_by_reason(store, tmp_path):
    texts = ["Bo woke. Bo left.", "Bo woke.\nBo  left.", "Bo slept.", None]
    output = ingested(store, tmp_path / "a.jsonl", texts)
    assert output.drops == {"duplicate document": 1, "lone sentence": 1, "bad record": 1}
    assert output.details["first_problem"] == 'line 4 has no "text" string'
