"""What the records of earlier releases mean, where they lack what today's have."""

from collections.abc import Mapping
from typing import Any

from storage.records import File, Manifest

_OLD_DEMO = {"steps": 20, "batch_size": 8, "learning_rate": 1e-4, "warmup_steps": 4}


def is_smoke_test(train_config: Mapping[str, Any]) -> bool:
    """A demo's model from before `train.smoke_test` is known by the demo's schedule."""
    return bool(train_config.get("smoke_test")) or _OLD_DEMO.items() <= train_config.items()


def validation_files(dataset: Manifest) -> list[File]:
    """A dataset from before there was a validation split was validated on its held-out chains."""
    return dataset.files["validation" if "validation" in dataset.files else "held-out"]
