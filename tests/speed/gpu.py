"""Check and time the GPU paths, with no Ray and no download: `make speed WHAT=gpu`.

Prints each figure as a line of JSON as soon as it has it, and ends within five minutes: a part
that overruns its time is stopped, and says so. Name parts to run only those.
"""

import gc
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist

import thenwhat
from storage import schemas
from storage.folders import local_folder
from storage.store import Store
from tests.speed.support import our_loop, stock_trainer, synthetic
from tests.speed.support.processes import stream_with_timeout
from thenwhat.models import DECODINGS
from thenwhat.nn.train_config import TrainConfig
from thenwhat.sentences import split_sentences
from thenwhat.srl import BACKENDS
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.tagger.model import Tagger
from training import state
from training.data import Streamed

_WARM_UP = 5
_SECONDS = {"speed": 130, "tagger": 40, "loop": 115}
_SMALL = {"encoder_layers": 2, "decoder_layers": 2}


def tagger(scratch):
    texts = [(text, split_sentences(text)) for text in synthetic.sample_texts()]
    on_gpu, on_cpu = (Tagger(BACKENDS["tagger"].folder, device) for device in ("cuda", "cpu"))
    actual, expected = (
        {(i, event) for i, events in enumerate(extract_events(model, texts)) for event in events}
        for model in (on_gpu, on_cpu)
    )
    same = len(actual & expected) / len(actual | expected)
    assert same > 0.97, same
    started = time.monotonic()
    extract_events(on_gpu, texts * 50)
    rate = 50 * sum(len(sentences) for _, sentences in texts) / (time.monotonic() - started)
    yield {"events": len(expected), "same_as_on_cpu": same, "sentences_per_second": rate}


def loop(scratch):
    """Each ZeRO stage learns alike and resumes, and the export orders events."""
    store = Store(str(scratch / "store"))
    files = store.write_rows(synthetic.sample_examples(512), schemas.EXAMPLES, per_file=64)
    data = Streamed(store, files, validation_files=files[:1])
    base = str(synthetic.random_bart(scratch / "small", **_SMALL))
    usual = {"base": base, "steps": 8, "decay_steps": 8, "warmup_steps": 2}

    def losses(work, **settings):
        config = TrainConfig(**usual | settings, learning_rate=1e-4)
        history = our_loop.history_of(our_loop.objective_for(config), data, config, store, work)
        _free_memory()
        return torch.tensor([step["loss"] for step in history])

    stages = [losses(f"zero{stage}", zero_stage=stage) for stage in (1, 2, 3)]
    losses("resumed", zero_stage=3, steps=5, checkpoint_every=5)
    others = {
        "zero2": stages[1],
        "zero3": stages[2],
        "resumed": losses("resumed", zero_stage=1, validate_every=8),
        "lean": losses("lean", zero_stage=3, offload_optimizer=True, checkpoint_activations=True),
    }
    gaps = {name: (other - stages[0]).abs().max().item() for name, other in others.items()}
    assert stages[0][-1] < stages[0][0] - 1 and max(gaps.values()) < 0.05, (stages[0], others)

    folder = local_folder(store, state.finished(store, "resumed").files["model"])
    with torch.device("cuda"):  # as on a Ray worker
        for decoding in DECODINGS:
            order = thenwhat.load(folder, decoding=decoding).order(["Al ate", "Al woke", "Al left"])
            assert sorted(order.order) == [0, 1, 2]
    yield {
        "first_and_last_loss": stages[0][[0, -1]].tolist(),
        "largest_gap_from_zero1": gaps,
    }


def speed(scratch):
    """BART-large in bf16, at the `gpu` preset's batch size."""
    matrix_rate = our_loop.matrix_rate(8192, 200, dtype=torch.bfloat16, device="cuda")
    yield {"matrix_tflops": matrix_rate / 1e12}
    base = str(synthetic.random_bart(scratch / "bart"))
    config = TrainConfig(base=base, batch_size=128, micro_batch_size=None)
    examples = synthetic.sample_examples(20 * config.batch_size)
    tokens, flops = our_loop.tokens_and_flops(config, examples)
    ours = our_loop.seconds(config, examples, _WARM_UP)
    figures = {
        "tokens_an_example": tokens / len(examples),
        "share_of_matrix_rate": flops / ours / matrix_rate,
        "ours": len(examples) / ours,
        "unit": "examples per second",
    }
    yield figures
    _free_memory()
    dist.destroy_process_group()  # or the stock trainer would take itself for one rank of many
    peer = stock_trainer.seconds(config, examples, _WARM_UP, False)
    yield figures | {"peer": len(examples) / peer, "ratio": peer / ours}


def _free_memory():
    gc.collect()
    torch.cuda.empty_cache()


def _run_part(part, scratch, results):
    setting = {"device": torch.cuda.get_device_name(), "torch": torch.__version__}
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    for result in part(scratch):
        results.send(setting | result)


if __name__ == "__main__":
    # One GPU, or the stock trainer would spread over them all.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if not torch.cuda.is_available():
        sys.exit("This needs a CUDA GPU, and PyTorch sees none.")
    parts, printed = {part.__name__: part for part in (speed, tagger, loop)}, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            for result in stream_with_timeout(
                _SECONDS[name], _run_part, parts[name], Path(scratch)
            ):
                printed.append({"part": name, **result})
                print(json.dumps(printed[-1]), flush=True)
    for result in printed[:-1]:
        if "ratio" in result:  # which every benchmark ends with
            print(json.dumps(result))
    sys.exit(any("error" in result for result in printed))
