"""How each model of `thenwhat.models.TRAINED` is trained."""

from collections.abc import Callable
from functools import partial

from thenwhat.models import RANKERS, STUDENT, TEACHER
from training.bert_objective import PairwiseObjective, PointerObjective
from training.haqae_objective import HaqaeObjective
from training.objective import Objective
from training.ranker_objective import RankerObjective
from training.ranknet_objective import RankNetObjective, StudentObjective
from training.temporalbart_objective import TemporalBartObjective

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
