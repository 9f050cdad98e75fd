"""The peer of our loop: transformers' `Seq2SeqTrainer`, on the same model and tokens."""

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


class _Clock(TrainerCallback):
    def __init__(self):
        self.step_ends = []

    def on_step_end(self, *_, **__):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.step_ends.append(time.monotonic())


def seconds_a_step(objective, config, warm_up):
    """Its examples are tokenised beforehand, which ours are not."""
    examples = [objective.encode(index) for index in range(config.steps * config.batch_size)]
    clock = _Clock()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = Seq2SeqTrainingArguments(
            scratch,
            max_steps=config.steps,
            per_device_train_batch_size=config.batch_size,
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
            [{"input_ids": source, "labels": target[1:]} for source, target, _ in examples],
            callbacks=[clock],
        ).train()
    return (clock.step_ends[-1] - clock.step_ends[warm_up - 1]) / (config.steps - warm_up)
