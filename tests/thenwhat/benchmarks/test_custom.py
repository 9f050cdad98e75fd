"""Chains that users give: as a benchmark, and as a corpus."""

import gzip
import json
import os
import pickle
from collections import Counter

import pytest

from tests.corpus_files import ready_chain
from tests.helpers import plain_events
from thenwhat.benchmarks import custom
from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.errors import InputError
from thenwhat.srl import load_labeller
from thenwhat.types import Event

TEXTS = ["Al woke", "Al ate", "Al left"]
CHAIN = {"events": plain_events(*TEXTS)}
QUESTION = {
    "context": "Al woke and left.",
    "context_events": [{"V_toks": [text[3:]], "Description": text} for text in TEXTS[::2]],
    "candidate_event": {
        "V_toks": ["ate"],
        "V_span": [1, 1],
        "ARGS_toks": [["Bo", "'s", "egg"], ["he"]],
        "ARGS_span": [[2, 4], [0, 0]],
    },
    "question_event_in_context_idx": 1,
    "temp_rel": "BEFORE",
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(folder, content, name="mine.jsonl"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read(file, drops=None):
    return custom.read(file, load_labeller(), Counter() if drops is None else drops)


def test_a_string_gets_its_main_verb(tmp_path):
    record = {"events": ["Mia said that she was hungry.", "She baked a cake", "A party"]}
    [story] = read(write(tmp_path, lines(record)))
    assert story.chains == [
        [
            Event("said", "Mia said that she was hungry"),
            Event("baked", "She baked a cake"),
            Event("A", "A party"),
        ]
    ]
    assert story.text == "Mia said that she was hungry. She baked a cake. A party."
    assert not story.shown


def test_lines_of_one_story_are_grouped_under_an_id_of_its_own(tmp_path):
    more = [{"id": 7}, {"text": "One tale."}, {"id": "story-0"}, {"id": "7"}, {"text": "One tale."}]
    stories = read(write(tmp_path, lines(*(CHAIN | fields for fields in more))))
    assert [(story.id, len(story.chains)) for story in stories] == [
        ("7", 2),
        ("story-1", 2),
        ("story-0", 1),
    ]
    assert stories[1].text == "One tale."


@pytest.mark.parametrize(
    "content",
    [
        lines(CHAIN, CHAIN).replace("\n", "\r\n\r\n").encode("utf-16"),
        gzip.compress(lines(CHAIN, CHAIN).encode(), mtime=0),
        json.dumps([CHAIN, CHAIN], indent=2).encode("utf-8-sig"),
    ],
    ids=["utf-16", "gzip", "list"],
)
def test_however_it_was_saved(tmp_path, content):
    assert read(write(tmp_path, content)) == read(write(tmp_path, lines(CHAIN, CHAIN)))


def test_lines_of_bare_lists_are_not_called_broken_json(tmp_path):
    with pytest.raises(InputError, match=r"Line 1 of .* is not a JSON object"):
        read(write(tmp_path, lines(["Al woke", "Al ate"], ["Bo woke", "Bo ate"])))


@pytest.mark.parametrize(
    ("line", "flaw"),
    [
        ('{"events": [', "is not JSON"),
        pytest.param('{"events": ' + "[" * 100_000, "is not JSON", id="deep"),
        ('["Al woke", "Al ate"]', "is not a JSON object"),
        ('{"text": "Al woke."}', 'has no "events" list'),
        ('{"events": ["Al woke"]}', "has fewer than two events"),
        ('{"events": ["Al woke", " . "]}', "has an event without words"),
        ('{"events": ["Al woke", {"text": "Al ate"}]}', 'has an event without a "predicate"'),
        (json.dumps(CHAIN | {"text": 3}), "has something other than text"),
        (json.dumps(CHAIN | {"id": [3]}), 'has an "id" that'),
        (json.dumps(QUESTION), 'has "context_events", where those before it have "events"'),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, flaw):
    with pytest.raises(InputError, match=rf"Line 3 of .*mine\.jsonl {flaw}"):
        read(write(tmp_path, f"{lines(CHAIN)}\n{line}\n"))


def test_a_file_without_examples_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no examples"):
        read(write(tmp_path, "\n"))
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path / "absent.jsonl")
    with pytest.raises(InputError, match="only plain data"):
        read(write(tmp_path, pickle.dumps([os.getcwd]), "theirs.pkl"))


def test_the_authors_pickles_keep_their_shuffles(tmp_path):
    records = [
        ready_chain(TEXTS, [2, 0, 1], _id="tale_#0_neg"),
        ready_chain(TEXTS[:1], [0], _id="other_#0_pos"),
        ready_chain(TEXTS, [0, 1, 2], _id="tale_#0_pos"),
    ]
    drops = Counter()
    [story] = read(write(tmp_path, pickle.dumps(records), "theirs.pkl"), drops)
    assert story.id == "tale"
    assert [
        [chain[i].text for i in shown]
        for chain, shown in zip(story.chains, story.shown, strict=True)
    ] == [["Al left", "Al woke", "Al ate"], TEXTS]
    assert [event.text for event in story.chains[0]] == TEXTS
    assert drops == {"chain of fewer than two events": 1}


def test_the_authors_questions(tmp_path):
    records = [QUESTION, QUESTION | {"temp_rel": "AFTER", "question_event_in_context_idx": 0}]
    [story] = read(write(tmp_path, json.dumps(records), "theirs.json"))
    context = [Event("woke", "Al woke"), Event("left", "Al left")]
    answer = Event("ate", "he ate Bo's egg")
    assert story.questions == [(context, 1, answer, False), (context, 0, answer, True)]
    assert (story.text, story.chains) == ("Al woke and left.", [])


@pytest.mark.parametrize(
    "flaw",
    [{"temp_rel": "DURING"}, {"question_event_in_context_idx": 2}, {"candidate_event": None}],
)
def test_a_bad_question_is_named(tmp_path, flaw):
    with pytest.raises(InputError, match=r"Record 2 of .*theirs\.json has"):
        read(write(tmp_path, json.dumps([QUESTION, QUESTION | flaw]), "theirs.json"))


def test_a_corpus_line_of_events_is_the_chain_that_a_pickle_gives(tmp_path):
    pickled = pickle.dumps([ready_chain(TEXTS, [2, 0, 1], doc_id="tale")])
    [document] = read_documents(write(tmp_path, lines(CHAIN | {"id": "tale"})))
    assert (document.name, [event.text for event in document.chain]) == ("tale", TEXTS)
    assert [document] == list(read_documents(write(tmp_path, pickled, "theirs.pkl")))


def test_a_corpus_line_that_has_text_is_text(tmp_path):
    [story] = read_documents(write(tmp_path, lines(CHAIN | {"Story": "Al slept."})))
    config = ReadingConfig(text_columns=("events",))
    [listed] = read_documents(write(tmp_path, lines({"events": TEXTS})), config)
    [book] = read_documents(write(tmp_path, f"{lines(CHAIN)}Al slept.", "book.txt"))
    assert (story.text, listed.text) == ("Al slept.", "Al woke Al ate Al left")
    assert book.text.endswith("Al slept.")
    assert not (story.chain or listed.chain or book.chain)


def test_a_bad_corpus_line_costs_only_itself(tmp_path):
    records = [{"events": TEXTS}, {"events": CHAIN["events"] * 11}, CHAIN]
    strings, long, good = read_documents(write(tmp_path, lines(*records)))
    assert strings.detail.startswith("line 1 has an event that is a string")
    assert long.detail == "line 2 has 33 events, not 2 to 30"
    assert len(good.chain) == 3
