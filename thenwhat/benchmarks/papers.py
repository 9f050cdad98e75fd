"""The papers whose scores the benchmarks quote."""

from thenwhat.benchmarks.base import Paper

TEMPORALBART = Paper(
    citation="Lin, Chambers and Durrett, "
    '"Conditional Generation of Temporally-ordered Event Sequences"',
    setup="The paper's TemporalBART is bart-large, trained for 20,000 steps of 64 on 100,000 "
    "chains from the novels of EventsNarratives, with events from AllenNLP.",
    setting="zero-shot",
)
METR = Paper(
    citation='"Multi-Event Temporal Ordering by Event Order Ranking"',
    setup='The paper here is "Multi-Event Temporal Ordering by Event Order Ranking", which trains '
    "a RoBERTa-large for each set and size. Its measure is unclear: where every answer is "
    "an order, accuracy by position equals macro-F1, and its two figures differ.",
    setting="in-domain",
)
# What the report means by "the paper", unless a table's note says otherwise.
MAIN_PAPER = TEMPORALBART
# The paper's learning curve: its benchmark, and what it shows.
LEARNING_CURVE_BENCHMARK = "caters"
LEARNING_CURVE_NOTE = (
    "The paper's Figure 6 levels off by 100,000 chains. Trained on 1,266 chains of MATRES, "
    "its indexed model scores 65.6 on CaTeRS, over 7 points less than on as many narrative "
    "chains."
)
