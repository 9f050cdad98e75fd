"""The BERT ordering baselines (section 5.1 of Lin, Chambers and Durrett, 2021)."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from thenwhat.models.spec import Hyperparameters, TrainedSpec
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective


@dataclass(frozen=True, kw_only=True)
class BertBaselineSpec(TrainedSpec):
    head: Literal["pairwise", "pointer"]
    capabilities: Capability = Capability.ORDER
    base_key: str = "train.encoder"
    base_types: tuple[str, ...] = ("bert",)
    is_baseline: bool = True

    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.bert_baselines.model import HEADS, BertOrderer

        return BertOrderer.load(folder, HEADS[self.head], beams)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.bert_baselines.objective import BertObjective

        return BertObjective(self, base, hparams.train)


SPECS = (
    BertBaselineSpec(name="pairwise-ssvm", head="pairwise"),
    BertBaselineSpec(name="pointer", head="pointer", has_beams=True),
)
