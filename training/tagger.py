"""Train the SRL tagger: `python -m training.tagger`, or the same module under `torchrun`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import typer

from thenwhat.nn.objective import Objective
from thenwhat.nn.train_config import LoopConfig
from thenwhat.srl.frames import Labelled
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective
from training import standalone, state
from training.data import InMemory
from training.loop import train

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STEPS, BATCH_SIZE, LEARNING_RATE = 2400, 32, 2.5e-4


def main(
    data: Path,
    work_dir: Path,
    export: Path,
    encoder: str = ENCODER,
    steps: int = STEPS,
    feed_forward: int | None = None,
    head_width: int = 256,
    head_rate_scale: float = 10.0,
) -> None:
    """Train on DATA/propbank/ewt.train.conll, with checkpoints in WORK_DIR, and write EXPORT.

    The encoder is a BERT on the model hub or in a folder, or that of a tagger's folder.
    """
    tagger_config = TaggerConfig(encoder, feed_forward, head_width, head_rate_scale)
    gold = read_ewt(data, "train")
    config = loop_config(steps, BATCH_SIZE, LEARNING_RATE, checkpoint_every=100)
    paths = standalone.run_paths(work_dir, "tagger")
    with standalone.process_group():
        model = fit(partial(TaggerObjective, gold, tagger_config), gold, config, paths)
        standalone.copy_model(model, export)


def read_ewt(data: Path, split: str, nouns: bool = False) -> list[Labelled]:
    return read_propbank(data / "propbank" / f"ewt.{split}.conll", nouns)


def loop_config(steps: int, batch_size: int, learning_rate: float, **others: object) -> LoopConfig:
    """The loop's settings for a tagger."""
    return LoopConfig.model_validate(
        {
            "steps": steps,
            "batch_size": batch_size,
            "learning_rate": learning_rate,
            "warmup_steps": steps // 20,
            "max_gradient_norm": 2.0,
            # The encoder autocasts to bf16 by itself, and the LSTMs stay in fp32.
            "precision": "fp32",
            **others,
        }
    )


def fit(
    build: Callable[[], Objective],
    sentences: Sequence[Labelled],
    config: LoopConfig,
    paths: state.RunPaths,
) -> Path:
    """Train, or resume, and return the finished model's folder."""
    train(build, InMemory(sentences, [len(words) for words, *_ in sentences]), config, paths)
    model = standalone.finished_model(paths)
    assert model, "with no deadline, the loop either finishes or raises"
    return model


if __name__ == "__main__":
    typer.run(main)
