"""Which scores make up each table, and what things are called in the report."""

from typing import NamedTuple

from thenwhat.benchmarks import HELD_OUT
from thenwhat.benchmarks.eorank import RANKING
from thenwhat.benchmarks.five_sentences import SIZES
from thenwhat.models import PROMPTED, RANKERS, STUDENT, TEXT_ORDER

RATED = "rated"  # the subset of infilling under which people's ratings are tabulated
WITHOUT_A_MODEL = ("random", "unchanged-input", "majority", TEXT_ORDER)
SYSTEMS = (
    *WITHOUT_A_MODEL,
    *("pairwise-ssvm", "pointer", "haqae", "gpt2", "gpt2-large", "infilling-gpt2"),
    *("temporalbart", "temporalbart-indexed", "temporalbart-indexed-no-deletion", "large"),
    *(PROMPTED, *RANKERS, STUDENT),
)
_TITLES = {
    "3_or_more": "3 or more events",
    "authors_protocol": "Authors' protocol",
    "macro_f1": "Macro-F1",
    "kendalls_tau": "Kendall's tau",
    "invalid": "No order",
    "rouge_l": "ROUGE-L",
    "grammatical": "Grammatical, 0 to 1",
    "coherence": "Coherence, 0 to 2",
    "temporality": "Temporality, 0 to 2",
}


class Layout(NamedTuple):
    title: str
    benchmark: str
    subsets: tuple[str, ...]
    metrics: tuple[str, ...]
    about: str = ""
    number: str = ""  # in the paper
    always: bool = True  # or only once something in it is measured


_BY_LENGTH, _PAIRWISE = ("all", "3_or_more"), ("pairwise_accuracy",)
_BEFORE_OR_AFTER = ("accuracy", "macro_f1")
_TIMEXES = ("year", "month", "weekday", "24-hour", "12-hour")
_STORY_SETS = {"storycloze": "Story Cloze", "storycommonsense": "StoryCommonsense"}
_OF_RANKINGS = {
    "accuracy": "Some sentences of a story are shuffled, and the rest are background. Accuracy is "
    "the share of them that get their true place.",
    "macro_f1": "The mean over places of their F1. It is the accuracy if every answer is an order.",
    "exact_match": "How often every event gets its true place.",
    "pairwise_accuracy": "The share of pairs in the true order. A tie is wrong.",
    "kendalls_tau": "Pairs in order less pairs out of order, from -100 to 100.",
    "invalid": "How often the model's own answer is no order: a repeated place for mcm, a cycle "
    "for bere, or text that does not parse for prompted.",
}
_EORANK = (
    *(
        Layout(
            f"EORank on {title}: {_TITLES.get(metric, metric.replace('_', ' '))}", name,
            tuple(f"{size}_events" for size in SIZES), (metric,), about,
            always=metric == "accuracy",
        )
        for name, title in _STORY_SETS.items()
        for metric, about in _OF_RANKINGS.items()
    ),
    Layout(
        "EORank on Event StoryLine", "esl", ("3_events",), (*RANKING.metrics,),
        "Three trigger words are marked in a news article. The markers show their order in the "
        "text, and what that gives away is the score of text-order.",
    ),
    Layout(
        "Choosing a Story Cloze ending", "storycloze", ("ending",), ("accuracy",),
        "Which of two sentences ends the story?",
    ),
)  # fmt: skip
LAYOUTS = (
    Layout(
        "Ordering on CaTeRS", "caters", _BY_LENGTH, _PAIRWISE,
        "Pairwise accuracy: the share of a chain's pairs of events that are put in the true order. "
        "Inputs are shuffled uniformly, so unchanged-input must sit at chance.",
        "Table 1",
    ),
    Layout(
        "CaTeRS, by the authors' protocol", "caters", ("authors_protocol",), _PAIRWISE,
        "Half of the inputs are already in the true order. What that gives away is the score of "
        "unchanged-input.",
        always=False,
    ),
    Layout(
        "Before or after, on MCTaco", "mctaco", ("all",), _BEFORE_OR_AFTER,
        "Whether an answer happens before or after the event that is asked about. Inputs are "
        "shuffled. Most answers are after, so go by macro-F1.",
        "Table 2",
    ),
    Layout(
        "MCTaco, by the authors' protocol", "mctaco", ("authors_protocol",), _BEFORE_OR_AFTER,
        "Inputs are in text order, with the answer last. What that gives away is the score of "
        "unchanged-input.",
        always=False,
    ),
    Layout(
        "Placing an unseen event", "insertion", _BY_LENGTH, ("exact_match", "top_2"),
        "One event is taken out of a CaTeRS chain. How often is its place ranked first, or among "
        "the first two?",
        "Table 3",
    ),
    Layout(
        "Infilling, rated by people", "infilling", (RATED,),
        ("grammatical", "coherence", "temporality"),
        "The mean of the raters' majority on each written event.",
        "Table 4",
    ),
    Layout(
        "Infilling, by automatic measures", "infilling", ("all",),
        ("rouge_l", "same_verb", "novel"),
        "ROUGE-L and same verb compare the written event with the one taken out, and novel is the "
        "share that copy no event of the input. Many events would fit a gap, so these are no "
        "stand-in for ratings, and the paper has none of them.",
    ),
    Layout(
        "MCTaco, scoring only the tags", "mctaco", ("all", "tags_only"), _BEFORE_OR_AFTER,
        "An indexed model may rank whole orders by their event tags alone. Beside that the paper "
        "scores all tokens, and we use the run's evaluate.decoding, where pairs reads tags too.",
        "Table 5",
    ),
    Layout(
        "Time expressions: exact match", "timex", _TIMEXES, ("exact_match",),
        "Three events that only their dates or times put in order. How often is all of it right?",
        "Table 6",
    ),
    Layout(
        "Time expressions: pairwise accuracy", "timex", _TIMEXES, _PAIRWISE,
        "The share of pairs in the true order, on the same examples.",
        "Table 6",
    ),
    *_EORANK,
    Layout(
        "Ordering held-out chains", HELD_OUT, _BY_LENGTH, _PAIRWISE,
        "Pairwise accuracy on chains of the training corpus, from documents that were kept out.",
    ),
)  # fmt: skip


def title_of(name: str) -> str:
    """Of a subset or a metric."""
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def system_order(system: str) -> tuple[int, str]:
    return (SYSTEMS.index(system) if system in SYSTEMS else len(SYSTEMS)), system
