"""How a timeline's time and memory grow with its events: `make speed WHAT=timeline`."""

import json
import subprocess
import time
import tracemalloc
from importlib.resources import files
from itertools import cycle, islice
from statistics import median

import torch
import typer

import thenwhat
from tests.helpers import COMMAND
from thenwhat.timelines.build import build_timeline
from thenwhat.timelines.types import Narrative

_DATELINE = "LEEDS, March 5, 2024 - "
_LEAD = "A bridge closed on Sunday, the council said yesterday.\n\n"


def news(paragraphs):
    """The packaged news accounts as one long article, so that every source of evidence runs."""
    lines = (files("thenwhat.data") / "accounts" / "news.jsonl").read_text("utf-8").splitlines()
    texts = (json.loads(line)["text"] for line in cycle(lines))
    return _DATELINE + _LEAD + "\n\n".join(islice(texts, paragraphs))


def seconds_to_an_articles_timeline():
    started = time.perf_counter()
    command = [COMMAND, "timeline", "-"]
    subprocess.run(command, input=news(10).encode(), check=True, capture_output=True)
    return time.perf_counter() - started


def measured(whole, count):
    """Order the first events of a narrative. Their extraction is not timed."""
    events = whole.events[:count]
    sentences = whole.sentences[: events[-1].sentence + 1]
    narrative = Narrative(whole.text[: sentences[-1][1]], sentences, events)
    started = time.process_time()
    build_timeline(narrative)
    seconds = time.process_time() - started
    tracemalloc.start()
    build_timeline(narrative)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"events": len(events), "cpu_seconds": seconds, "python_heap_mb": peak / 2**20}


def main(runs: int = 5):
    article = median(seconds_to_an_articles_timeline() for _ in range(runs))
    print(json.dumps({"words": len(news(10).split()), "seconds_from_the_start": article}))
    torch.set_num_threads(1)
    whole = thenwhat.timeline(news(1500))
    assert whole.is_news
    for count in (1_000, 10_000):
        print(json.dumps(measured(whole.narrative, count)))


if __name__ == "__main__":
    typer.run(main)
