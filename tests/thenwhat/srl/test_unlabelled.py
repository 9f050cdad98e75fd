import json
import random
from collections import Counter

import pytest

from thenwhat.errors import InputError
from thenwhat.srl.frames import Labelled
from thenwhat.srl.tagger.unlabelled import (
    headline,
    mixed_with_gold,
    three_word_sentences,
    unlabelled_sentences,
)


def labelled(*texts):
    return [Labelled(text.split(), [0] * len(text.split()), []) for text in texts]


def counts(folder, story, gold=(), held_out=()):
    (folder / "stories.jsonl").write_text(json.dumps({"text": story}))
    sentences = unlabelled_sentences([str(folder)], labelled(*gold), labelled(*held_out))
    return Counter(map(" ".join, sentences))


@pytest.mark.parametrize(
    ("sentence", "present_tense", "expected"),
    [
        ("The mayor opened a school .", False, "Mayor opened school"),
        ("The mayor opened a school .", True, "Mayor opens school"),
        ("The miners blocked the road .", True, "Miners block road"),
        ("They carried an elk .", True, "They carry elk"),
        ("A bridge was closed .", True, "Bridge was closed"),
        ("NASA painted the red shed .", True, "NASA paints red shed"),
        ("A .", True, ""),
    ],
)
def test_headlines(sentence, present_tense, expected):
    assert headline(sentence.split(), present_tense) == expected.split()


def test_three_word_sentences_join_names_with_transitive_verbs():
    texts = ["Mia waved .", "Rain poured on them .", "I waited", "the rain soaked him ."]
    sentences = [text.split() for text in texts]
    assert three_word_sentences(sentences, random.Random(0)) == [("Mia", "soaked", "Mia", ".")]
    assert three_word_sentences(sentences[:3], random.Random(0)) == []


def test_books_count_once_and_other_text_three_times_with_its_headlines(tmp_path):
    (tmp_path / "book.txt").write_text(f"The ship sank. Alas\n\nIt went {'on and ' * 30}on.")
    assert counts(tmp_path, "The bus left.", gold=["A pipe burst"]) == {
        "The ship sank .": 1,
        "The bus left .": 3,
        "Bus left": 1,
        "A pipe burst": 3,
        "Pipe burst": 1,
    }


def test_no_held_out_sentence_is_kept_reworded_or_made_by_rule(tmp_path):
    (tmp_path / "book.txt").write_text("WE CAN’T RE-USE THE KEY!")
    story = "We can't re-use the key. The bus left."
    held_out = ["we ca n't re-use the key", "bus left .", "A pipe burst ."]
    assert counts(tmp_path, story, ["A pipe burst"], held_out) == {"The bus left .": 3}


def test_a_corpus_without_a_sentence_is_refused(tmp_path, caplog):
    with pytest.raises(InputError, match="no sentence"):
        counts(tmp_path, "", gold=["A pipe burst"])
    assert "stories.jsonl" in caplog.text


def test_a_tenth_of_the_students_examples_are_gold():
    examples = mixed_with_gold([["It", "rained"]] * 90, labelled("Al ran", "Bo hid"))
    assert Counter(bool(example.kinds) for example in examples) == {False: 90, True: 10}
