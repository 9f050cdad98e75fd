"""The order of systems in the report."""

from thenwhat.models import PROMPTED, RANKERS, STUDENT, TEXT_ORDER

WITHOUT_A_MODEL = ("random", "unchanged-input", "majority", TEXT_ORDER)
SYSTEMS = (
    *WITHOUT_A_MODEL,
    *("pairwise-ssvm", "pointer", "haqae", "gpt2", "gpt2-large", "infilling-gpt2"),
    *("temporalbart", "temporalbart-indexed", "temporalbart-indexed-no-deletion", "large"),
    *(PROMPTED, *RANKERS, STUDENT),
)


def system_order(system: str) -> tuple[int, str]:
    return (SYSTEMS.index(system) if system in SYSTEMS else len(SYSTEMS)), system
