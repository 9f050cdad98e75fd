"""What the records of earlier releases mean, where they lack what today's have."""

from collections.abc import Mapping
from typing import Any

from storage.records import File, Manifest
from storage.runs import RunRecord

_OLD_DEMO = {"steps": 20, "batch_size": 8, "learning_rate": 1e-4, "warmup_steps": 4}


def is_smoke_test(model: Manifest) -> bool:
    if predates_smoke_tests(model):
        return _is_old_demo(model.config)
    return bool(model.config.get("smoke_test"))


def predates_smoke_tests(model: Manifest) -> bool:
    """The release that marked them also began to record a model's shares."""
    return "shares" not in model.details and "smoke_test" not in model.config


def ran_as_smoke_test(run: RunRecord) -> bool:
    train = run.config.get("train", {})
    return bool(train.get("smoke_test", _is_old_demo(train)))


def _is_old_demo(train_config: Mapping[str, Any]) -> bool:
    """A demo from before `train.smoke_test` is known by its schedule."""
    return _OLD_DEMO.items() <= train_config.items()


def can_be_rebuilt(run: RunRecord, stage: str) -> bool:
    """Not what a run made before the validation split, which gave these stages new ids."""
    is_older = "sample" in run.config and "packaged_share" not in run.config["sample"]
    return not (is_older and stage in ("sample", "report"))


def validation_files(dataset: Manifest) -> list[File]:
    """A dataset from before there was a validation split was validated on its held-out chains."""
    return dataset.files["validation" if "validation" in dataset.files else "held-out"]
