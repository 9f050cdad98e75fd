"""How each model of `thenwhat.models.TRAINED` is trained."""

from collections.abc import Callable
from functools import partial

from thenwhat.models import RANKERS, STUDENT, TEACHER
from thenwhat.models.bert_baselines.objective import PairwiseObjective, PointerObjective
from thenwhat.models.haqae.objective import HaqaeObjective
from thenwhat.models.metr.objective import RankerObjective
from thenwhat.models.ranknet.objective import RankNetObjective, StudentObjective
from thenwhat.models.temporalbart.objective import TemporalBartObjective
from thenwhat.nn.objective import Objective

# Called with the model's name, the base model's folder, the config, and any teacher's folder.
OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "temporalbart": partial(TemporalBartObjective, indexed=False),
    "temporalbart-indexed": partial(TemporalBartObjective, indexed=True),
    "temporalbart-indexed-no-deletion": partial(
        TemporalBartObjective, indexed=True, deletion=False
    ),
    "pairwise-ssvm": PairwiseObjective,
    "pointer": PointerObjective,
    "haqae": HaqaeObjective,
    **dict.fromkeys(RANKERS, RankerObjective),
    TEACHER: RankNetObjective,
    STUDENT: StudentObjective,
}
