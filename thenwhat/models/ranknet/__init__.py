"""Our ranker, which is MEtR's network with RankNet's loss, and its distilled student."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from thenwhat.config import Config
from thenwhat.models.metr import Probability, RankerOptions, RankerSpec
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.train_config import TrainConfig
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective


class StudentConfig(Config):
    """The `student` section."""

    base: Annotated[str, Field(min_length=1)] = "sentence-transformers/all-MiniLM-L6-v2"
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-4
    teacher_weight: Probability = 0.8
    bare_share: Probability = 0.2


class StudentOptions(RankerOptions):
    teacher_weight: Probability


@dataclass(frozen=True, kw_only=True)
class RankNetSpec(RankerSpec):
    ignored_keys: frozenset[str] = RankerSpec.ignored_keys - {"bare_share"}

    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.ranknet.model import load

        return load(folder)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.ranknet.objective import RankNetObjective

        return RankNetObjective(self, base, hparams)


@dataclass(frozen=True, kw_only=True)
class StudentSpec(RankNetSpec):
    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.ranknet.student import load

        return load(folder)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.ranknet.objective import StudentObjective

        assert teacher
        return StudentObjective(self, base, hparams, teacher)

    def hyperparameters(self, train: TrainConfig, section: Any) -> Hyperparameters:
        overrides = section.model_dump(include={"steps", "batch_size", "learning_rate"})
        train = train.model_copy(update=overrides | {"warmup_steps": section.steps // 20})
        options = StudentOptions(**section.model_dump(include={"teacher_weight", "bare_share"}))
        return Hyperparameters(self, train, options)


_CAPABILITIES = Capability.ORDER | Capability.INSERT
TEACHER = RankNetSpec(
    name="ranknet", loss="pairwise", capabilities=_CAPABILITIES | Capability.ORDER_TRIGGERS
)
STUDENT = StudentSpec(
    name="ranknet-small",
    loss="pairwise",
    capabilities=_CAPABILITIES,
    base_key="student.base",
    base_types=("bert",),
    config_section="student",
    teacher=TEACHER.name,
    version=2,
)
SPECS = (TEACHER, STUDENT)
