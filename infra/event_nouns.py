"""Rebuild the list of nouns that are events: `python -m infra.event_nouns DATA WORDNET`.

WORDNET is the folder of WordNet 3.0's database files. A logistic regression learns which of its
classes of nouns are events, from the tagger's noun predicates in the dev parts of LitBank and
TimeSET. It then judges every noun of WordNet, and the list keeps the notice at its head.
"""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from thenwhat.srl import load_labeller
from thenwhat.srl.frames import Labeller
from thenwhat.srl.gold_events import read_litbank, read_timeset
from thenwhat.srl.morphology import noun_lemma, word_set
from thenwhat.srl.nouns import EVENT_NOUNS_FILE
from thenwhat.text import words_of

_THRESHOLD = 0.12  # low, since both corpora leave many true events unmarked
_L2 = 1.0
_TIMESET_WEIGHT = 3  # of a marked event. TimeSET marks only an article's salient ones
_EVENT_SYNSETS = {"00029378", "00029677", "11408559"}  # event, process, natural phenomenon
_MIN_EVENT_SHARE = 0.25
# Model-written corrections. Old fiction has little of business, law or computing.
_ALWAYS = word_set(
    """announcement apology appeal approval audit bankruptcy booking cancellation complaint
    conference confession confirmation consultation crisis declaration delay delivery denial
    diagnosis downgrade exam handover hearing incident indictment layoff lawsuit lockdown migration
    negotiation offer payment promotion proposal reboot recall refund request reset restart review
    rollback rollout ruling sale scan shipment shutdown speech summit surgery takeover talk timeout
    update upgrade upload verdict warning"""
)
_NEVER = word_set(
    """ability access advantage aid assistance attention behavior behaviour business care case
    chance conduct control cooperation cost course custom direction duty effect effort energy force
    function government habit help impact industry influence interest issue job law leadership life
    light management market matter means measure need order part policy position power practice
    pressure price problem procedure process product program project protection question rate
    regulation relation result right role rule security sense service sign standard step support
    system task thing trade traffic treatment trouble use value view way weather work"""
)
Shares = dict[str, float]  # how much of a noun's use falls under each synset


def hypernym_shares(wordnet: Path) -> dict[str, Shares]:
    """The shares of each one-word noun, weighting its senses by their frequency and rank."""
    parents = {}
    for line in (wordnet / "data.noun").read_text().splitlines():
        fields = line.partition("|")[0].split()
        parents[fields[0]] = [fields[i + 1] for i, field in enumerate(fields) if field == "@"]

    @cache
    def ancestors(synset: str) -> frozenset[str]:
        return frozenset([synset]).union(*map(ancestors, parents[synset]))

    senses: dict[str, Counter[str]] = defaultdict(Counter)
    for line in (wordnet / "index.sense").read_text().splitlines():
        key, synset, rank, count = line.split()
        noun, _, sense = key.partition("%")
        if sense.startswith("1") and noun.isalpha():
            senses[noun][synset] = int(count) + 12 // int(rank)
    shares: dict[str, Shares] = {noun: defaultdict(float) for noun in senses}
    for noun, weights in senses.items():
        for synset, weight in weights.items():
            for ancestor in ancestors(synset):
                shares[noun][ancestor] += weight / weights.total()
    return shares


def marked_counts(labeller: Labeller, data: Path) -> tuple[Counter[str], Counter[str]]:
    """How often each noun predicate is marked as an event, weighted, and how often it is not."""
    marked: Counter[str] = Counter()
    unmarked: Counter[str] = Counter()
    for read, weight in ((read_litbank, 1), (read_timeset, _TIMESET_WEIGHT)):
        sentences = [
            (gold, *words_of(gold.text, sentence))
            for gold in read(data, "dev")
            for sentence in gold.sentences
        ]
        labelled = labeller.frames([words for *_, words in sentences], nouns=True)
        for (gold, offsets, words), frames in zip(sentences, labelled, strict=True):
            for position in (frame.verb for frame in frames if frame.is_noun):
                noun, (start, _) = noun_lemma(words[position].lower()), offsets[position]
                if any(first <= start < end for first, end in gold.labels):
                    marked[noun] += weight
                elif read is read_litbank:
                    unmarked[noun] += 1
    return marked, unmarked


def event_nouns(labeller: Labeller, data: Path, wordnet: Path) -> list[str]:
    shares = hypernym_shares(wordnet)
    marked, unmarked = marked_counts(labeller, data)
    seen = sorted((marked.keys() | unmarked.keys()) & shares.keys())
    column_of = {s: i for i, s in enumerate(sorted({s for noun in seen for s in shares[noun]}))}

    def features(nouns: list[str]) -> csr_array:
        cells = [
            (share, row, column_of[synset])
            for row, noun in enumerate(nouns)
            for synset, share in shares[noun].items()
            if synset in column_of
        ]
        values, rows, columns = zip(*cells, strict=True)
        return csr_array((values, (rows, columns)), shape=(len(nouns), len(column_of)))

    inputs = features(seen)
    positive, negative = (
        np.array([counts[noun] for noun in seen]) for counts in (marked, unmarked)
    )

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        loss = positive @ np.logaddexp(0, -logits) + negative @ np.logaddexp(0, logits)
        gradient = inputs.T @ ((positive + negative) * expit(logits) - positive)
        return loss + _L2 * weights @ weights / 2, gradient + _L2 * weights

    fitted = minimize(loss_and_gradient, np.zeros(len(column_of)), jac=True, method="L-BFGS-B").x
    candidates = sorted(
        noun
        for noun, noun_shares in shares.items()
        if sum(noun_shares.get(synset, 0) for synset in _EVENT_SYNSETS) >= _MIN_EVENT_SHARE
        or marked[noun] > 1
    )
    probabilities = expit(features(candidates) @ fitted)
    likely = {noun for noun, p in zip(candidates, probabilities, strict=True) if p >= _THRESHOLD}
    return sorted((likely | _ALWAYS) - _NEVER)


def main(data: Path, wordnet: Path) -> None:
    notice = [line for line in EVENT_NOUNS_FILE.read_text().splitlines() if line.startswith("#")]
    nouns = event_nouns(load_labeller(), data, wordnet)
    EVENT_NOUNS_FILE.write_text("\n".join([*notice, *nouns]) + "\n")


if __name__ == "__main__":
    typer.run(main)
