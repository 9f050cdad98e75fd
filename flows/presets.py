"""The presets, as what each changes from the config classes' defaults.

Those defaults never change: they are what a stored run ran with, if its record lacks a key.
"""

from typing import Any

DEFAULT_PRESET = "cpu"

FULL_WORDING = {"extract.wording": "full"}
_NARRATION = {"chain.linking": "narration", "chain.max_events": 5, "chain.max_per_start": 3}
_ON_GPUS = {"train.micro_batch_size": None, "evaluate.precision": "auto"}
# A short run has little to overfit, and must spend its few steps on order more than on wording.
_SHORT_RUN = {
    **FULL_WORDING,
    **_NARRATION,
    "chain.max_words": 14,
    "train.base": "facebook/bart-base",
    "train.dropout": 0.0,
    "train.order_weight": 10.0,
    "train.order_weight_on": "choices",
    "ranker.base": "distilbert/distilroberta-base",
    "ranker.learning_rate": 5e-5,
    "evaluate.decoding": "pairs",
}
# One epoch, so there is no overfitting to validate against, and the last step is kept.
_CPU = {
    **_SHORT_RUN,
    "sample.chains": 11_200,
    "sample.packaged_share": 0.8,
    "sample.held_out_chains": 300,
    "sample.max_event_words": 14,
    "sample.shuffles": 1,
    "train.steps": 700,
    "train.batch_size": 16,
    "train.learning_rate": 6e-5,
    "train.warmup_steps": 40,
    "train.checkpoint_every": 100,
}
_RANKER = {
    **_CPU,
    "models": ["ranknet", "ranknet-small"],
    "chain.max_words": 20,
    "sample.chains": 20_000,
    "sample.packaged_share": 0.0,
    "sample.held_out_chains": 500,
    "sample.max_event_words": 20,
    "train.checkpoint_every": 250,
    "ranker.base": "FacebookAI/roberta-base",
    "ranker.cycles": 1,
    "ranker.frozen_layers": 3,
    "ranker.bare_share": 0.1,
    "student.steps": 1250,
    "evaluate.benchmarks": ["caters", "mctaco", "insertion"],
}

PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        **_SHORT_RUN,
        "sample.chains": 200,
        "sample.held_out_chains": 20,
        "sample.held_out_share": 0.2,
        "sample.max_event_words": 14,
        "train.smoke_test": True,
        "train.steps": 20,
        "train.batch_size": 8,
        "train.learning_rate": 1e-4,
        "train.warmup_steps": 4,
        "train.validate_every": 10,
        "student.steps": 20,
        "evaluate.benchmarks": ["caters", "mctaco", "insertion", "infilling"],
    },
    "cpu": _CPU,
    "gpu": {
        **FULL_WORDING,
        **_NARRATION,
        **_ON_GPUS,
        "chain.max_words": 20,
        "sample.packaged_share": 0.07,
        "sample.held_out_chains": 300,
        "train.base": "facebook/bart-large-cnn",
        "train.steps": 2500,
        "train.batch_size": 128,
        "train.learning_rate": 3e-5,
        "train.warmup_steps": 100,
        "train.order_weight": 10.0,
        "train.order_weight_on": "choices",
        "train.zero_stage": 2,
        "evaluate.decoding": "choices",
    },
    "paper": {
        **_ON_GPUS,
        "models": ["temporalbart", "temporalbart-indexed"],
        "extract.wording": "paper",
        "chain.linking": "shared-token",
        "train.order_weight_on": "choices",
        "train.decay_steps": 100_000,
        "train.validate_every": 2000,
        "train.zero_stage": 2,
        "evaluate.decoding": "generate",
        "retrain.min_change": 0.1,
    },
    "ranker": _RANKER,
    "orderer": {
        **_RANKER,
        "sample.chains": 12_000,
        "sample.held_out_chains": 300,
        "ranker.base": "FacebookAI/roberta-large",
        "ranker.learning_rate": 3e-5,
        "ranker.frozen_layers": 12,
    },
    "small": {
        **_CPU,
        "models": ["pairnet"],
        "chain.max_events": 8,
        "chain.max_per_start": 1,
        "chain.max_words": 20,
        "sample.chains": 100_000,
        "sample.packaged_share": 0.0,
        "sample.held_out_chains": 1000,
        "sample.held_out_share": 0.02,
        "sample.max_event_words": 20,
        "sample.shuffles": 6,
        "sample.deletion": 0.2,
        "train.encoder": "sentence-transformers/all-MiniLM-L6-v2",
        "train.steps": 5500,
        "train.batch_size": 32,
        "train.learning_rate": 2e-4,
        "train.warmup_steps": 200,
        "train.checkpoint_every": 500,
        "evaluate.benchmarks": ["caters", "mctaco", "insertion"],
    },
    "ranker-large": {
        **_RANKER,
        **_ON_GPUS,
        "sample.chains": 1_000_000,
        "train.steps": 10_000,
        "train.batch_size": 64,
        "train.warmup_steps": 500,
        "train.validate_every": 1000,
        "train.checkpoint_every": 500,
        "train.dropout": 0.1,
        "ranker.base": "FacebookAI/roberta-large",
        "ranker.learning_rate": 1.5e-5,
        "ranker.frozen_layers": 0,
        "student.steps": 30_000,
        "student.batch_size": 64,
    },
}
