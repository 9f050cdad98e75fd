"""Rebuild the bundled tagger on a GPU: `python -m training.distil_tagger`, or under `torchrun`."""

import gc
import glob
import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import torch.distributed as dist
import typer
from transformers import AutoConfig

import thenwhat
from storage.identity import digest_of
from thenwhat.errors import InputError, ThenwhatError, describe
from thenwhat.nn.objective import Objective
from thenwhat.nn.train_config import LoopConfig
from thenwhat.srl.frames import Labelled
from thenwhat.srl.tagger.distillation import StudentObjective, TeacherObjective
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective
from thenwhat.srl.tagger.unlabelled import mixed_with_gold, unlabelled_sentences
from training import standalone, state, tagger

# Raise it when a stage would train or export otherwise, so that no older stage is reused.
_VERSION = 1
_TEACHER_BATCH_SIZE, _TEACHER_LEARNING_RATE, _TEACHER_HEAD_WIDTH = 80, 4e-5, 512
_STUDENT_BATCH_SIZE, _STUDENT_LEARNING_RATE = 400, 5e-4

_Positive = Annotated[int, typer.Option(min=1)]


def main(
    data: Path,
    work_dir: Path,
    export: Path,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A file, folder or glob to distil over, instead of the default text."),
    ] = None,
    encoder: str = tagger.ENCODER,
    teacher: str = "FacebookAI/roberta-large",
    encoder_steps: _Positive = tagger.STEPS,
    teacher_steps: _Positive = 1000,
    student_steps: _Positive = 3500,
    head_width: _Positive = 256,
    micro_batch_size: _Positive = 100,
    checkpoint_every: _Positive = 250,
) -> None:
    """Fine-tune the encoder and a teacher on DATA/propbank, distil the teacher, and write EXPORT.

    The same command resumes from WORK_DIR. The encoder is a BERT, and the teacher a BERT or a
    RoBERTa, each on the model hub or in a folder.
    """
    _check_model("--encoder", encoder, ["bert"])
    _check_model("--teacher", teacher, ["bert", "roberta"])
    verbs_only, gold = tagger.read_ewt(data, "train"), tagger.read_ewt(data, "train", nouns=True)
    held_out = tagger.read_ewt(data, "dev") + tagger.read_ewt(data, "test")
    print("Reading the unlabelled text.", flush=True)
    sentences = unlabelled_sentences(text or _default_text(data), gold, held_out)
    loop_config = partial(
        tagger.loop_config, micro_batch_size=micro_batch_size, checkpoint_every=checkpoint_every
    )
    with standalone.process_group():
        encoder_config = TaggerConfig(encoder, head_width=head_width)
        encoder_folder = _stage(
            "encoder",
            partial(TaggerObjective, verbs_only, encoder_config),
            verbs_only,
            loop_config(encoder_steps, tagger.BATCH_SIZE, tagger.LEARNING_RATE),
            work_dir,
            depends_on=encoder_config,
        )
        teacher_config = TaggerConfig(teacher, head_width=_TEACHER_HEAD_WIDTH, head_rate_scale=25.0)
        build_teacher = partial(TeacherObjective, gold, teacher_config)
        teacher_folder = _stage(
            "teacher",
            build_teacher,
            gold,
            loop_config(teacher_steps, _TEACHER_BATCH_SIZE, _TEACHER_LEARNING_RATE),
            work_dir,
            depends_on=teacher_config,
        )
        student_config = TaggerConfig(
            str(encoder_folder), head_width=head_width, head_rate_scale=4.0, freeze_embeddings=False
        )
        student_folder = _stage(
            "student",
            lambda: StudentObjective(gold, student_config, build_teacher().load(teacher_folder)),
            mixed_with_gold(sentences, gold),
            loop_config(student_steps, _STUDENT_BATCH_SIZE, _STUDENT_LEARNING_RATE),
            work_dir,
            depends_on=[encoder_folder.name, teacher_folder.name],  # digests of their weights
        )
        standalone.copy_model(student_folder, export)
    print(f"The tagger is in {export}.")


def _check_model(option: str, name: str, model_types: Sequence[str]) -> None:
    """Refuse a wrong model now, and not after the stages before it have trained."""
    try:
        model_type = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
    except (OSError, ValueError) as error:
        raise InputError(f"{option} {name} cannot be loaded ({describe(error)}).") from error
    if model_type not in model_types:
        expected = " or ".join(model_types)
        raise InputError(f"{option} must be a {expected} model, and {name} is {model_type}.")


def _default_text(data: Path) -> list[str]:
    packaged = glob.escape(str(Path(thenwhat.__file__).parent / "data"))
    fetched = glob.escape(str(data))
    return [
        f"{fetched}/novels/*.txt.gz",
        f"{fetched}/everyday/african-storybook.jsonl",
        f"{fetched}/everyday/pratham-books.jsonl",
        f"{packaged}/*/*.jsonl",
    ]


def _stage(
    name: str,
    build: Callable[[], Objective],
    examples: Sequence[Labelled],
    config: LoopConfig,
    work_dir: Path,
    depends_on: object,
) -> Path:
    """Train a stage unless it has finished, and return its model's folder.

    Its checkpoints are named for its inputs, so a run with other inputs never resumes from them.
    """
    examples_digest = hashlib.sha256()
    for example in examples:
        examples_digest.update(repr(example).encode())
    schedule = [config.steps, config.batch_size, config.learning_rate]
    digest = digest_of([_VERSION, depends_on, schedule, examples_digest.hexdigest()])
    paths = standalone.run_paths(work_dir, f"{name}-{digest[:16]}")
    if model := standalone.finished_model(paths):
        print(f"The {name} is already trained.", flush=True)
        return model
    done = state.latest_step(paths.store, paths.work_dir)
    print(
        f"Training the {name} on {len(examples):,} sentences, "
        f"from step {done:,} to {config.steps:,}.",
        flush=True,
    )
    model = tagger.fit(build, examples, config, paths)
    if dist.get_rank() == 0:
        state.clear(paths.store, paths.work_dir)
    gc.collect()  # DeepSpeed's reference cycles would keep this stage's weights on the GPU
    return model


if __name__ == "__main__":
    try:
        typer.run(main)
    except ThenwhatError as error:
        sys.exit(str(error))
