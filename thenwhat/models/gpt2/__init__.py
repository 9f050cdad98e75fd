"""The pretrained GPT-2 baselines (section 5.2 of Lin, Chambers and Durrett, 2021)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from thenwhat.config import EXECUTION_ONLY, Config
from thenwhat.models.spec import PretrainedSpec
from thenwhat.protocols import Capability

# The artifact id takes a model's revision instead, since these may be paths.
_Weights = Annotated[str, Field(min_length=1), EXECUTION_ONLY]


class Gpt2Config(Config):
    gpt2: _Weights = "openai-community/gpt2-medium"
    gpt2_large: _Weights = "openai-community/gpt2-large"


@dataclass(frozen=True, kw_only=True)
class Gpt2Spec(PretrainedSpec):
    suffix_first: bool = False  # whether it reads the events after a gap before the others
    base_key: str = "evaluate.gpt2"
    base_types: tuple[str, ...] = ("gpt2",)

    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.gpt2.model import load

        return load(folder, self.suffix_first)


_INFILLING = Capability.INSERT | Capability.INFILL
_PLAIN = _INFILLING | Capability.ORDER_A_FEW
SPECS = (
    Gpt2Spec(name="gpt2", capabilities=_PLAIN),
    Gpt2Spec(name="gpt2-large", capabilities=_PLAIN, base_key="evaluate.gpt2_large"),
    Gpt2Spec(name="infilling-gpt2", capabilities=_INFILLING, suffix_first=True, version=2),
)
