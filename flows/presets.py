"""The presets, as what each changes from the defaults, which follow the paper."""

from typing import Any

# A short run has little to overfit, and must spend its few steps on order more than on wording.
_SHORT_RUN = {
    "train.base": "facebook/bart-base",
    "train.dropout": 0.0,
    "train.order_weight": 10.0,
    "train.order_weight_on": "choices",
    "sample.max_event_words": 14,
    "ranker.base": "distilbert/distilroberta-base",
    "ranker.learning_rate": 5e-5,
    "evaluate.decoding": "pairs",
}

PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        **_SHORT_RUN,
        "sample.chains": 200,
        "sample.held_out_chains": 20,
        "sample.held_out_share": 0.2,
        "train.steps": 20,
        "train.batch_size": 8,
        "train.learning_rate": 1e-4,
        "train.warmup_steps": 4,
        "train.validate_every": 10,
        "student.steps": 20,
        "evaluate.benchmarks": ["caters", "mctaco", "insertion", "infilling"],
    },
    "cpu": {
        **_SHORT_RUN,
        "chain.max_events": 5,
        "sample.chains": 20_000,
        "sample.held_out_chains": 300,
        "train.steps": 900,
        "train.batch_size": 16,
        "train.learning_rate": 6e-5,
        "train.warmup_steps": 40,
        "train.validate_every": 300,
        "train.checkpoint_every": 100,
    },
    "paper": {
        "models": ["temporalbart", "temporalbart-indexed"],
        "train.decay_steps": 100_000,
        "train.validate_every": 2000,
        "train.zero_stage": 2,
        "train.micro_batch_size": 8,
        "evaluate.decoding": "generate",
        "retrain.min_change": 0.1,
    },
}
