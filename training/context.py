"""Train the timeline's context model: `python -m training.context`, or under `torchrun`."""

import glob
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import typer

import thenwhat
from storage.identity import digest_of, folder_digest
from thenwhat.errors import ThenwhatError
from thenwhat.nn.train_config import LoopConfig
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.tagger.model import Tagger
from thenwhat.timelines.context.objective import ContextObjective
from thenwhat.timelines.context.rule_labels import rule_labelled, sample_texts
from thenwhat.timelines.context.uds_time import read_uds_time
from training import standalone
from training.data import InMemory
from training.loop import train

_PAIRS_PER_PASSAGE, _PASSAGES_PER_BATCH = 16, 40

_Positive = Annotated[int, typer.Option(min=1)]


def main(
    data: Path,
    work_dir: Path,
    export: Path,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A file, folder or glob for the rules to label, not the default text."),
    ] = None,
    words: Annotated[int, typer.Option(min=1, help="How many to sample from each text.")] = 100_000,
    steps: _Positive = 500,
    tagger: Annotated[
        Path, typer.Option(help="The tagger that is to be bundled with it.", show_default=False)
    ] = BACKENDS["tagger"].folder,
) -> None:
    """Train on DATA/uds-time and on pairs that the rules label, and write EXPORT.

    The same command resumes from WORK_DIR.
    """
    uds_time, dev = (read_uds_time(data / "uds-time", split) for split in ("train", "dev"))
    labeller = cast(Tagger, load_labeller(str(tagger.absolute())))
    texts = [
        sample for corpus in text or _default_text(data) for sample in sample_texts([corpus], words)
    ]
    labelled = list(rule_labelled(texts, labeller))
    print(
        f"Training on {len(uds_time.judgements):,} pairs of UDS-Time, and "
        f"{sum(len(passage.judgements) for passage in labelled):,} that the rules labelled.",
        flush=True,
    )
    passages = [part for whole in [uds_time, *labelled] for part in whole.split(_PAIRS_PER_PASSAGE)]
    config = LoopConfig(
        steps=steps,
        batch_size=_PASSAGES_PER_BATCH,
        learning_rate=2e-3,
        warmup_steps=steps // 20,
        weight_decay=0.1,
        micro_batch_size=_PASSAGES_PER_BATCH,
        precision="fp32",
    )
    # Named for its inputs, so that a run with other inputs never resumes from these checkpoints.
    digest = digest_of([passages, steps, folder_digest(tagger)])
    paths = standalone.run_paths(work_dir, f"context-{digest[:16]}")
    build = partial(ContextObjective, passages, dev, labeller)
    with standalone.process_group():
        # Equal lengths, since nothing is padded and each batch should mix the sources.
        train(build, InMemory(passages, [0] * len(passages)), config, paths)
        if model := standalone.finished_model(paths):
            standalone.copy_model(model, export)
    print(f"The context model is in {export}.")


def _default_text(data: Path) -> list[str]:
    packaged = glob.escape(str(Path(thenwhat.__file__).parent / "data"))
    fetched = glob.escape(str(data))
    return [
        f"{packaged}/accounts/*.jsonl",
        f"{packaged}/anecdotes/*.jsonl",
        f"{fetched}/everyday/*book*.jsonl",
        f"{fetched}/novels/*.txt.gz",
    ]


if __name__ == "__main__":
    try:
        typer.run(main)
    except ThenwhatError as error:
        sys.exit(str(error))
