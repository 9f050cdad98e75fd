"""The parts of a run's config that model families declare. A new section is listed here."""

from typing import Annotated

from pydantic import AfterValidator, Field

from thenwhat.config import Config, one_of
from thenwhat.models import DEFAULT_MODEL, TRAINED
from thenwhat.models.gpt2 import Gpt2Config
from thenwhat.models.metr import RankerConfig
from thenwhat.models.prompted import PromptedConfig
from thenwhat.models.ranknet import StudentConfig
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.train_config import TrainConfig


class ModelsConfig(Config):
    """Which models a run trains, and each family's section."""

    models: Annotated[
        tuple[Annotated[str, one_of(TRAINED)], ...],
        Field(min_length=1),
        AfterValidator(lambda names: tuple(dict.fromkeys(names))),
    ] = (DEFAULT_MODEL,)
    train: TrainConfig = TrainConfig()
    ranker: RankerConfig = RankerConfig()
    student: StudentConfig = StudentConfig()
    prompted: PromptedConfig = PromptedConfig()

    def hyperparameters(self, model: str) -> Hyperparameters:
        spec = TRAINED[model]
        section = getattr(self, spec.config_section) if spec.config_section else None
        return spec.hyperparameters(self.train, section)


class PretrainedConfig(Gpt2Config):
    """The keys of `evaluate` that name the weights of the models that are not trained here."""
