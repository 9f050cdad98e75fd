"""Make training passages from unlabelled text, with the pairs that the timeline's rules order."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from thenwhat.corpus import read_documents
from thenwhat.corpus.discovery import empty_corpus_error, find_files
from thenwhat.corpus.document import Document
from thenwhat.corpus.segmentation import sentences_of
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.frames import Labeller
from thenwhat.text import BLANK_LINES, words_of
from thenwhat.timelines.build import rule_pairs
from thenwhat.timelines.context.model import locate
from thenwhat.timelines.context.network import Position
from thenwhat.timelines.context.passages import Judgement, Passage
from thenwhat.timelines.types import Narrative, RulePair

_MASKED_SHARE = 0.25


def sample_texts(corpus: Sequence[str], max_words: int) -> list[str]:
    """A fixed random sample of a corpus's documents, in which a book counts as its paragraphs."""
    texts = [text for path in find_files(corpus).files for text in _texts(path)]
    if not texts:
        raise empty_corpus_error(corpus)
    random.Random(0).shuffle(texts)
    sample = []
    for text in texts:
        if max_words <= 0:
            break
        sample.append(text)
        max_words -= len(text.split())
    return sample


def _texts(path: Path) -> Iterator[str]:
    for document in read_documents(path):
        if isinstance(document, Document):
            yield from BLANK_LINES.split(document.text) if document.is_book else [document.text]


def rule_labelled(texts: Sequence[str], tagger: Labeller) -> Iterator[Passage]:
    """Each text as a passage of the pairs that keep their cues, and one of those that do not."""
    rng = random.Random(0)
    split = [(text, sentences_of(Document(text))) for text in texts]
    extracted = extract_events(tagger, split, nouns=True)
    for (text, sentences), events in zip(split, extracted, strict=True):
        narrative = Narrative(text, sentences, events)
        pairs = [(pair, _is_masked(pair, narrative, rng)) for pair in rule_pairs(narrative)]
        for masked in (False, True):
            if chosen := [pair for pair, is_masked in pairs if is_masked == masked]:
                yield to_passage(narrative, chosen, masked)


def _is_masked(pair: RulePair, narrative: Narrative, rng: random.Random) -> bool:
    # Two sentences without their cue read as a story told in order, so the label would be wrong.
    earlier, later = narrative.events[pair.earlier], narrative.events[pair.later]
    return earlier.sentence == later.sentence and rng.random() < _MASKED_SHARE


def to_passage(narrative: Narrative, pairs: Sequence[RulePair], masked: bool) -> Passage:
    """A passage with these pairs. Masking deletes their cues, but never an event's own word.

    Deleted, and not replaced, since the model is needed where a text has no cue.
    """
    text, sentences, events = narrative
    words, positions = locate(text, sentences, [event.start for event in events])
    cues = {cue for pair in pairs for cue in pair.cues} if masked else set()
    deleted = _positions_within(narrative, cues) - set(positions)
    kept = [
        [j for j in range(len(sentence)) if (i, j) not in deleted]
        for i, sentence in enumerate(words)
    ]
    positions = [Position(i, kept[i].index(j)) for i, j in positions]
    judgements = []
    for pair in pairs:
        earlier, later = positions[pair.earlier], positions[pair.later]
        first, second = sorted([earlier, later])
        judgements.append(Judgement(first, second, float(earlier < later)))
    return Passage([[words[i][j] for j in indices] for i, indices in enumerate(kept)], judgements)


def _positions_within(narrative: Narrative, spans: Iterable[tuple[int, int]]) -> set[Position]:
    offsets = {offset for start, end in spans for offset in range(start, end)}
    return {
        Position(i, j)
        for i, sentence in enumerate(narrative.sentences)
        for j, (start, _) in enumerate(words_of(narrative.text, sentence)[0])
        if start in offsets
    }
