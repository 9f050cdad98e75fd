"""Check and time the GPU paths, with no Ray and no download: `make speed WHAT=gpu`.

Prints a line of JSON for each part. Name parts to run only those.
"""

import gc
import json
import sys
import tempfile
import time
from itertools import islice, pairwise
from pathlib import Path

import torch
import torch.distributed as dist

import thenwhat
from storage.folders import local_folder
from storage.store import Store
from tests.speed import made_up, stock_trainer
from thenwhat.srl import BACKENDS
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.tagger import Tagger
from thenwhat.text import split_sentences
from training import saved
from training.config import TrainConfig
from training.data_order import batches
from training.engine import Engine
from training.loop import train
from training.objectives import OBJECTIVES

_MODEL = "temporalbart-indexed"
_WARM_UP = 10


def tagger(scratch):
    texts = [(text, split_sentences(text)) for text in made_up.sample_texts()]
    on_gpu, on_cpu = (Tagger(BACKENDS["tagger"].folder, device) for device in ("cuda", "cpu"))
    found, expected = (
        {(at, event) for at, events in enumerate(extract_events(one, texts)) for event in events}
        for one in (on_gpu, on_cpu)
    )
    same = len(found & expected) / len(found | expected)
    assert same > 0.97, same
    started = time.monotonic()
    extract_events(on_gpu, texts * 50)
    rate = 50 * sum(len(sentences) for _, sentences in texts) / (time.monotonic() - started)
    yield {"events": len(expected), "same_as_on_cpu": same, "sentences_per_second": rate}


def loop(scratch):
    """Each ZeRO stage learns alike and resumes, and the export orders events."""
    store, examples = Store(str(scratch / "store")), made_up.sample_examples(512)
    usual = {"base": _bart(scratch), "steps": 8, "decay_steps": 8, "warmup_steps": 2}

    def losses(work, **settings):
        config = TrainConfig(**usual | settings, learning_rate=1e-4)
        train(lambda: _objective(examples, config), config, store, work)
        _free_memory()
        history = store.read_rows(saved.finished(store, work).files["history"])
        return torch.tensor([step["loss"] for step in history])

    stages = [losses(f"zero{stage}", zero_stage=stage) for stage in (1, 2, 3)]
    losses("resumed", zero_stage=3, steps=5, checkpoint_every=5)
    resumed = losses("resumed", zero_stage=1)
    gaps = [(other - stages[0]).abs().max().item() for other in (*stages[1:], resumed)]
    assert stages[0][-1] < stages[0][0] - 1 and max(gaps) < 0.05, (stages, resumed)

    folder = local_folder(store, saved.finished(store, "resumed").files["model"])
    with torch.device("cuda"):  # as on a Ray worker
        for decoding in ("pairs", "beam"):
            order = thenwhat.load(folder, decoding=decoding).order(["Al ate", "Al woke", "Al left"])
            assert sorted(order.order) == [0, 1, 2]
    yield {
        "first_and_last_loss": stages[0][[0, -1]].tolist(),
        "largest_gap_from_zero1": dict(zip(("zero2", "zero3", "resumed"), gaps, strict=True)),
    }


def speed(scratch):
    matrix_rate = _matrix_rate()
    for batch_size, steps in ((64, 60), (512, 25)):
        config = TrainConfig(
            base=_bart(scratch), steps=steps, batch_size=batch_size, micro_batch_size=batch_size
        )
        examples = made_up.sample_examples(steps * batch_size)
        ours, tokens, flops = _time_our_loop(_objective(examples, config), config)
        _free_memory()
        peer = stock_trainer.seconds_a_step(_objective(examples, config), config, _WARM_UP)
        _free_memory()
        yield {
            "batch_size": batch_size,
            "tokens_an_example": tokens,
            "matrix_tflops": matrix_rate / 1e12,
            "share_of_matrix_rate": flops / ours / matrix_rate,
            "ours": batch_size / ours,
            "peer": batch_size / peer,
            "unit": "examples per second",
            "ratio": peer / ours,
        }


def _time_our_loop(objective, config):
    """Seconds a step, tokens an example, and a step's unpadded FLOPs in weight matrices."""
    sizes = objective.model.bart.config
    square, wide = sizes.d_model**2, 2 * sizes.d_model * sizes.encoder_ffn_dim
    per_source = sizes.encoder_layers * (4 * square + wide) + sizes.decoder_layers * 2 * square
    per_target = sizes.decoder_layers * (6 * square + wide) + sizes.d_model * sizes.vocab_size

    engine = Engine(objective, config)
    order = list(islice(batches(objective.lengths, config.batch_size, 0), config.steps + 1))
    for step, (indices, upcoming) in enumerate(pairwise(order)):
        if step == _WARM_UP:
            started = time.monotonic()
        engine.step(indices, config.rate_at(step), upcoming)
    torch.cuda.synchronize()
    seconds = (time.monotonic() - started) / (config.steps - _WARM_UP)

    timed = [objective.encode(index) for indices in order[_WARM_UP:-1] for index in indices]
    source = sum(len(source) for source, _, _ in timed) / len(timed)
    target = sum(len(target) - 1 for _, target, _ in timed) / len(timed)
    flops = 6 * config.batch_size * (source * per_source + target * per_target)
    return seconds, source + target, flops


def _matrix_rate(size=8192, repeats=200):
    matrix = torch.randn(size, size, dtype=torch.bfloat16, device="cuda")
    for _ in range(2):
        started = time.monotonic()
        for _ in range(repeats):
            matrix @ matrix
        torch.cuda.synchronize()
    return repeats * 2 * size**3 / (time.monotonic() - started)


def _bart(scratch):
    folder = scratch / "bart"
    return str(folder if folder.exists() else made_up.random_bart(folder))


def _objective(examples, config):
    return OBJECTIVES[_MODEL](_MODEL, Path(config.base), examples, config)


def _free_memory():
    gc.collect()
    torch.cuda.empty_cache()


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("This needs a CUDA GPU, and PyTorch sees none.")
    parts = {part.__name__: part for part in (tagger, loop, speed)}
    setting = {"device": torch.cuda.get_device_name(), "torch": torch.__version__}
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            for result in parts[name](Path(scratch)):
                print(json.dumps({"part": name, **setting, **result}), flush=True)
    dist.destroy_process_group()
