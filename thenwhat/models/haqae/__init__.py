"""HAQAE (Weber, Shekhar, Balasubramanian and Chambers, 2018), the baseline for insertion."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from thenwhat.models.spec import Hyperparameters, TrainedSpec
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective


@dataclass(frozen=True, kw_only=True)
class HaqaeSpec(TrainedSpec):
    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.haqae.model import load

        return load(folder)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.haqae.objective import HaqaeObjective

        return HaqaeObjective(self.name, base, hparams.train)


SPECS = (
    HaqaeSpec(
        name="haqae",
        capabilities=Capability.INSERT,
        base_key="train.encoder",
        base_types=("bert",),
        ignored_keys=TrainedSpec.ignored_keys | {"checkpoint_activations"},
        is_baseline=True,
    ),
)
