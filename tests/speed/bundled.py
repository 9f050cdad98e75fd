"""The bundled orderer beside bart-base with beam search, on CaTeRS: `make speed WHAT=bundled`.

`THENWHAT_MODEL` may name the BART's folder. Otherwise it first trains one, briefly and once.
"""

import json
import os

import typer

import thenwhat
from tests.speed.ordering import caters, seconds_to_a_first_answer, time_interleaved
from tests.speed.support import real_chains
from thenwhat.benchmarks.tasks import answers

_OURS, _PEER = "bundled", "generate"


def main(every: int = 17):
    """Order every so many examples."""
    start = seconds_to_a_first_answer(_OURS)
    bart = os.environ.get("THENWHAT_MODEL") or real_chains.trained_model()
    models = {
        name: thenwhat.load(bart, decoding=name, stated_times=False) for name in (_PEER, "choices")
    }
    models[_OURS], examples = thenwhat.load(stated_times=False), caters()[::every]
    for model in models.values():
        answers(model, examples[:2])
    seconds, _ = time_interleaved(models, examples)
    result = {
        "examples": len(examples),
        "seconds_to_a_first_answer": start,
        "ratio_to_choices": seconds["choices"] / seconds[_OURS],
        "ours": len(examples) / seconds[_OURS],
        "peer": len(examples) / seconds[_PEER],
        "unit": "examples per second",
        "ratio": seconds[_PEER] / seconds[_OURS],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
