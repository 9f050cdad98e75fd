"""Our small orderer, which reads events as a set and judges every pair of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from thenwhat.models.spec import Hyperparameters, TrainedSpec
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective


@dataclass(frozen=True, kw_only=True)
class PairNetSpec(TrainedSpec):
    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.pairnet.model import load

        return load(folder)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.pairnet.objective import PairNetObjective

        return PairNetObjective(self.name, base, hparams.train)


PAIRNET = PairNetSpec(
    name="pairnet",
    capabilities=Capability.ORDER | Capability.INSERT,
    base_key="train.encoder",
    base_types=("bert",),
    shipped_as="bundled",
)
SPECS = (PAIRNET,)
