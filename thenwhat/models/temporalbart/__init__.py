"""TemporalBART (Lin, Chambers and Durrett, 2021): a BART that denoises chains of events."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from thenwhat.models.spec import Hyperparameters, TrainedSpec
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective

DECODINGS = ("pairs", "choices", "tags", "beam", "exact", "generate")


@dataclass(frozen=True, kw_only=True)
class TemporalBartSpec(TrainedSpec):
    indexed: bool  # whether each event of the input has a tag of its own
    deletion: bool = True  # whether it trains on inputs with events deleted
    base_key: str = "train.base"
    base_types: tuple[str, ...] = ("bart",)
    has_decodings: bool = True
    has_beams: bool = True
    ignored_keys: frozenset[str] = frozenset()

    def load(self, folder: Path, decoding: str, beams: int, quantize: bool = False) -> object:
        from thenwhat.models.temporalbart.loading import load_bart
        from thenwhat.models.temporalbart.model import TemporalBart

        return TemporalBart(load_bart(folder, self.indexed), decoding, beams, quantize)

    def load_quantized(self, folder: Path, decoding: str, beams: int) -> object:
        return self.load(folder, decoding, beams, quantize=True)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.temporalbart.objective import TemporalBartObjective

        return TemporalBartObjective(self, base, hparams.train)


_PLAIN = Capability.ORDER | Capability.RANK_ORDERS | Capability.INSERT | Capability.INFILL
_INDEXED = _PLAIN | Capability.SCORE_TAGS
PLAIN = TemporalBartSpec(name="temporalbart", capabilities=_PLAIN, indexed=False)
INDEXED = TemporalBartSpec(
    name="temporalbart-indexed", capabilities=_INDEXED, indexed=True, shipped_as="large"
)
NO_DELETION = TemporalBartSpec(
    name="temporalbart-indexed-no-deletion", capabilities=_INDEXED, indexed=True, deletion=False
)
SPECS = (PLAIN, INDEXED, NO_DELETION)
