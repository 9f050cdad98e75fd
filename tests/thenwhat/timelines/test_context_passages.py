import json

import pytest

from thenwhat.errors import InputError
from thenwhat.sentences import split_sentences
from thenwhat.timelines.context.network import Position
from thenwhat.timelines.context.passages import Judgement, Passage, majority_labels
from thenwhat.timelines.context.rule_labels import sample_texts, to_passage
from thenwhat.timelines.types import Evidence, Narrative, RulePair
from thenwhat.types import Event

TEXT = "It was late. We left after she had paid."


def span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


@pytest.mark.parametrize(
    ("masked", "expected"), [(False, "We left after she had paid ."), (True, "We left she paid .")]
)
def test_masking_deletes_the_cues_and_keeps_the_events(masked, expected):
    events = [Event(word, word, (), 1, *span(word)) for word in ("left", "paid")]
    pair = RulePair(1, 0, Evidence.CONNECTIVES, (span("after"), span("had paid")))
    narrative = Narrative(TEXT, split_sentences(TEXT), events)
    [([words], [judgement])] = to_passage(narrative, [pair], masked).split(16)
    assert " ".join(words) == expected
    assert (words[judgement.first.word], words[judgement.second.word]) == ("left", "paid")
    assert judgement.label == 0


def test_a_split_passage_keeps_only_the_sentences_of_its_pairs():
    judgements = [Judgement(Position(i, 0), Position(i + 2, 0), 1) for i in (0, 1)]
    parts = list(Passage([["a"], ["b"], ["c"], ["d"]], judgements).split(1))
    assert [part.sentences for part in parts] == [[["a"], ["c"]], [["b"], ["d"]]]
    assert parts[1].judgements == [Judgement((0, 0), (1, 0), 1)]


def test_a_pair_with_no_majority_or_a_tie_has_no_label():
    votes = [(1, 1, 0), (0, 0.5, 0), (1, 0, 0.5), (0.5, 0.5, 1)]
    judgements = [Judgement(i, 9, label) for i, labels in enumerate(votes) for label in labels]
    assert majority_labels(judgements) == {(0, 9): True, (1, 9): False}


def test_the_sample_of_a_corpus_stops_at_its_word_limit(tmp_path):
    with pytest.raises(InputError, match="empty"):
        sample_texts([str(tmp_path)], 10)
    records = (json.dumps({"text": f"Train {i} left early."}) for i in range(9))
    (tmp_path / "stories.jsonl").write_text("\n".join(records))
    assert len(set(sample_texts([str(tmp_path)], 10))) == 3
