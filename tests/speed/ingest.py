"""Time and peak memory of ingest on generated stories: `python tests/speed/ingest.py LAYOUT N`.

LAYOUT is `files` (one for each story), `jsonl`, `csv` or `text` (all in one file).
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from storage.artifacts import ArtifactKey
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import IngestConfig
from tasks.ingest.sources import list_corpus
from tasks.ingest.stage import read_corpus

_ONE_FILE = {
    "jsonl": ("all.jsonl", "", lambda story: json.dumps({"text": story}) + "\n"),
    "csv": ("all.csv", "text\n", lambda story: f'"{story}"\n'),
    "text": ("all.txt", "", lambda story: f"{story}\n\n"),
}


def write_corpus(folder: Path, layout: str, count: int) -> None:
    stories = (f"Ann found {n} eggs. Ann sold the eggs. Ann went home." for n in range(count))
    if layout == "files":
        for number, story in enumerate(stories):
            (folder / f"{number}.txt").write_text(story)
        return
    name, header, line = _ONE_FILE[layout]
    with (folder / name).open("w") as file:
        file.write(header)
        file.writelines(map(line, stories))


def main(layout: str, count: int) -> None:
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as root:
        write_corpus(Path(corpus), layout, count)
        store, config = Store(root), IngestConfig()
        started, cpu_started = time.monotonic(), time.process_time()
        by_digest = {
            source.digest(store): source for source in list_corpus([corpus], store).sources
        }
        cache = ShardCache(store, ArtifactKey("ingest", 0, config.identity()))
        output = read_corpus(cache, by_digest, config, lambda done: None)
        measured = {
            "seconds": round(time.monotonic() - started, 1),
            "cpu_seconds": round(time.process_time() - cpu_started, 1),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            "shards": len(output.files["documents"]),
        }
    print(json.dumps({"layout": layout, **output.counts, **measured}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
