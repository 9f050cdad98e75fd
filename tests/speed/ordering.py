"""Our searches beside the paper's `generate`, on CaTeRS: `make speed WHAT=ordering`.

The model is `large`, unless `THENWHAT_MODEL` names another.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from statistics import fmean, median
from unittest import mock

import torch
import typer

import thenwhat
from storage.store import Store
from tasks.prepare import EVALUATION_EXAMPLES_PER_FILE, prepare_benchmark
from tests.helpers import COMMAND
from tests.speed import novels
from thenwhat.benchmarks.tasks import answers
from thenwhat.metrics import bootstrap_mean, pairwise_accuracy
from thenwhat.models.temporalbart import generate
from thenwhat.srl import load_labeller

_OURS, _PEER = "choices", "generate"


def caters():
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(scratch)
        prepared = prepare_benchmark(store, "caters", novels.DATA / "caters", load_labeller())
        return list(store.read_rows(prepared.files["caters"]))


def seconds_to_a_first_answer(model):
    """The median time of a whole `thenwhat order`."""
    command = [COMMAND, "order", f"--model={model}", "She ate the cake", "Mia baked a cake"]
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def time_interleaved(models, examples):
    """Each one's seconds and answers: a shard at a time, as the pipeline's workers take them."""
    seconds, results = dict.fromkeys(models, 0.0), {name: [] for name in models}
    for start in range(0, len(examples), EVALUATION_EXAMPLES_PER_FILE):
        for name, model in models.items():
            started = time.perf_counter()
            results[name] += answers(model, examples[start : start + EVALUATION_EXAMPLES_PER_FILE])
            seconds[name] += time.perf_counter() - started
        print(f"{len(results[name])} of {len(examples)}", seconds, file=sys.stderr)
    return seconds, results


def accuracy_with_omitted_last(answer):
    omitted = sorted({*answer.gold} - {*answer.predicted})
    return pairwise_accuracy(answer.gold, answer.predicted + omitted)


@contextmanager
def counting_decode_steps():
    """Yield the steps that `generate` takes for each batch, and those that exact outputs would."""
    taken, needed, full_lengths = [], [], {}
    order_by_generating, generate_batch = generate.order_by_generating, generate.generate

    def ordering(model, batch, beams):
        for encoding in map(model.tokenizer.encode, batch):
            full_lengths[tuple(encoding.source)] = sum(map(len, encoding.segments)) + 3
        return order_by_generating(model, batch, beams)

    def generating(model, sources, beams):
        outputs = generate_batch(model, sources, beams)
        taken.append(len(outputs) * len(outputs[0]))
        needed.append(len(outputs) * max(full_lengths[tuple(source)] for source in sources))
        return outputs

    with mock.patch.multiple(generate, order_by_generating=ordering, generate=generating):
        yield taken, needed


def main(every: int = 17, also: list[str] = ["beam"]):  # noqa: B006
    """Order every so many examples. An odd number takes both shuffles alike."""
    model_name = os.environ.get("THENWHAT_MODEL") or "large"
    load = partial(thenwhat.load, model_name, stated_times=False)
    examples = caters()[::every]
    models = {name: load(decoding=name) for name in (_OURS, _PEER, *also)}
    models[f"{_OURS}_fp32"] = load(decoding=_OURS, quantize=False)
    for model in models.values():
        answers(model, examples[:2])
    with counting_decode_steps() as (taken, needed):
        seconds, results = time_interleaved(models, examples)

    shares = {name: [100 * answer.pairwise_accuracy for answer in results[name]] for name in models}
    gains = [ours - peer for ours, peer in zip(shares[_OURS], shares[_PEER], strict=True)]
    pairs = zip(results[_OURS], results[_PEER], strict=True)
    result = {
        "examples": len(examples),
        "threads": torch.get_num_threads(),
        "accuracy": {name: fmean(values) for name, values in shares.items()},
        "gain_and_interval": bootstrap_mean(gains, [example["doc_id"] for example in examples]),
        "same_answer": fmean(ours.predicted == peer.predicted for ours, peer in pairs),
        "peer_left_out_an_event": fmean(len(a.predicted) < len(a.gold) for a in results[_PEER]),
        "peer_with_those_last": 100 * fmean(map(accuracy_with_omitted_last, results[_PEER])),
        "peer_steps_over_needed": sum(taken) / sum(needed),
        "ratios": {name: seconds[_PEER] / seconds[name] for name in models},
        "seconds_to_a_first_answer": seconds_to_a_first_answer(model_name),
        "ours": len(examples) / seconds[_OURS],
        "peer": len(examples) / seconds[_PEER],
        "unit": "examples per second",
        "ratio": seconds[_PEER] / seconds[_OURS],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
