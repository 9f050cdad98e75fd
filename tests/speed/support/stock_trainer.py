"""The peer of our loop: transformers' `Seq2SeqTrainer`, on the same model and tokens."""

import os
import random
import tempfile
import time

import torch
from transformers import (
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)
from transformers.trainer_pt_utils import get_length_grouped_indices

from tests.speed.support.our_loop import objective_for


class _Clock(TrainerCallback):
    def __init__(self):
        self.step_ends = []

    def on_step_end(self, *_, **__):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.step_ends.append(time.monotonic())


def seconds(config, examples, warm_up, length_grouped):
    """Of one pass over the examples, which are tokenised beforehand, as ours are not."""
    os.environ.pop("LOCAL_RANK", None)  # or it would take itself for one rank of many
    objective, size, rng = objective_for(config), config.batch_size, random.Random(0)
    encoded = (objective.encode(example) for example in rng.sample(examples, len(examples)))
    timed = [{"input_ids": source, "labels": target[1:]} for source, target, _ in encoded]
    untimed = rng.choices(timed, k=warm_up * size)
    if length_grouped:
        # Its own grouping, but in windows as wide as it would take on a large dataset.
        lengths = [len(example["input_ids"]) for example in timed]
        timed = [timed[i] for i in get_length_grouped_indices(lengths, size, mega_batch_mult=50)]
    clock = _Clock()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = Seq2SeqTrainingArguments(
            scratch,
            num_train_epochs=1,
            train_sampling_strategy="sequential",
            per_device_train_batch_size=size,
            learning_rate=config.learning_rate,
            weight_decay=config.weight_decay,
            bf16=torch.cuda.is_available(),
            save_strategy="no",
            disable_tqdm=True,
        )
        Seq2SeqTrainer(
            objective.model.bart,
            arguments,
            DataCollatorForSeq2Seq(AutoTokenizer.from_pretrained(config.base)),
            untimed + timed,
            callbacks=[clock],
        ).train()
    return clock.step_ends[-1] - clock.step_ends[warm_up - 1]
