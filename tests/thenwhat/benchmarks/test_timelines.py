from statistics import fmean
from types import SimpleNamespace

import pytest

from tests.thenwhat.benchmarks.timeset_files import write_article
from thenwhat.benchmarks import caters, matres, timeset
from thenwhat.benchmarks.timelines import TIMELINE, read_short_texts, score_timeline
from thenwhat.errors import InputError
from thenwhat.examples import AnnotatedText, Story, examples_in
from thenwhat.models.heuristics import TextOrder
from thenwhat.types import Event

SPANS = {"left": (3, 7), "ate": (15, 18), "woke": (23, 27)}
GOLD = AnnotatedText.of(
    "day", "Bo left but he ate and woke", SPANS, [("woke", "ate"), ("ate", "left")]
)


def timeline_of(**ranks):
    events = {word: Event(word, word, start=start, end=end) for word, (start, end) in SPANS.items()}
    return [
        SimpleNamespace(event=events[word], index=list(SPANS).index(word), rank=rank)
        for word, rank in ranks.items()
    ]


def ordered_words(text):
    words = [text.text[start:end] for start, end in text.triggers]
    return {(words[earlier], words[later]) for earlier, later in text.pairs}


@pytest.mark.parametrize(
    ("ranks", "score"),
    [
        ({"woke": 0, "ate": 1, "left": 2}, 1),
        ({"left": 0, "ate": 1, "woke": 2}, 0),
        ({"woke": 0, "ate": 0, "left": 1}, 0.75),
        ({"left": 0, "ate": 1}, 0.25),
        ({}, 0.5),
    ],
)
def test_a_pair_that_is_tied_or_lacks_an_event_scores_a_half(ranks, score):
    assert score_timeline(GOLD, timeline_of(**ranks)) == score


def test_a_system_sees_only_the_text_and_text_order_lacks_no_event():
    examples = list(examples_in([Story("day", GOLD.text, [], annotated=GOLD)]))
    [answer] = TIMELINE.answers({GOLD.text: timeline_of(ate=0, left=1)}.get, examples)
    assert (answer["gold"], answer["predicted"]) == ([1, 0, 2, 1], [1, 0, -1])
    assert TIMELINE.metrics["pairs_found"].counts(answer) == (0.5, 1)
    [baseline] = TIMELINE.answers(TextOrder(), examples)
    assert (baseline["predicted"], baseline["pairwise_accuracy"]) == ([0, 1, 2], 0)


def test_timeset_gives_the_closure_of_its_after_links(tmp_path):
    write_article(tmp_path / "brat" / "dev")
    [article] = timeset.read_timelines(tmp_path, "dev")
    assert ordered_words(article) == {
        ("rained", "flooded"),
        ("flooded", "closed"),
        ("rained", "closed"),
    }
    assert timeset.read_timelines(tmp_path, "test") == []


@pytest.mark.parametrize(("link", "error"), [("E1 Arg2:E3", "cycle"), ("E1 Arg2:E9", "link to E9")])
def test_timeset_refuses_links_that_give_no_order(tmp_path, link, error):
    write_article(tmp_path / "dev", f"R9\tAFTER Arg1:{link}\t\n")
    with pytest.raises(InputError, match=error):
        timeset.read_timelines(tmp_path, "dev")


def test_a_caters_story_is_one_paragraph_with_offsets_of_its_own(tmp_path):
    (tmp_path / "a.txt").write_text("Al slept.\n***\nBo left.\nHe had eaten.\n***\n")
    spans = "T1\tEvent 17 21\tleft\nT2\tEvent 30 35\teaten\n"
    (tmp_path / "a.ann").write_text(spans + "R1\tBEFORE Arg1:T2 Arg2:T1\t\n")
    unlabelled, story = caters.read_timelines(tmp_path)
    assert not unlabelled.pairs
    assert (story.text, ordered_words(story)) == ("Bo left. He had eaten.", {("eaten", "left")})


def test_the_short_texts_are_two_separate_halves():
    dev, test = ({text.text for text in read_short_texts(split)} for split in ("dev", "test"))
    assert (len(dev), len(test), dev & test) == (30, 30, set())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "split", "pairs", "text_order"),
    [(timeset, "dev", 223, 42.3), (timeset, "test", 828, 45.9), (matres, "test", 693, 64.9)],
)
def test_the_real_files_give_the_published_text_order(
    shared_data, module, split, pairs, text_order
):
    texts = module.read_timelines(shared_data / module.__name__.rpartition(".")[2], split)
    assert sum(len(text.pairs) for text in texts) == pairs
    scores = (fmean(earlier < later for earlier, later in text.pairs) for text in texts)
    assert round(100 * fmean(scores), 1) == text_order
