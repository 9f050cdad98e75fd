"""Score a tagger: `python -m thenwhat.srl.score FILE.conll [--folder DIR]` prints JSON."""

import json
from pathlib import Path
from typing import Any

import typer

from thenwhat.srl import BACKENDS
from thenwhat.srl.frames import Labelled
from thenwhat.srl.propbank import read_propbank, span_scores
from thenwhat.srl.tagger.model import Tagger


def score(tagger: Tagger, gold: list[Labelled]) -> dict[str, Any]:
    words, frames = [sentence.words for sentence in gold], [sentence.frames for sentence in gold]
    verbs = [[frame.verb for frame in sentence.frames] for sentence in gold]
    return {
        "sentences": len(gold),
        "verbs": sum(map(len, verbs)),
        "verbs_given": span_scores(frames, tagger.frames(words, verbs)),
        "end_to_end": span_scores(frames, tagger.frames(words)),
    }


def main(gold: Path, folder: Path = BACKENDS["tagger"].folder) -> None:
    print(json.dumps({"file": gold.name, **score(Tagger(folder), read_propbank(gold))}, indent=2))


if __name__ == "__main__":
    typer.run(main)
