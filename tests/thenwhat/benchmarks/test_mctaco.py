from collections import Counter

import pytest

from thenwhat.benchmarks import mctaco
from thenwhat.benchmarks.mctaco import best_match, parse_question
from thenwhat.errors import InputError
from thenwhat.srl import load_labeller
from thenwhat.types import Event

SENTENCE = 'Ida washed the "Comet", and then she sold it to Bo.'
ORDERING = "Event Ordering"
ROWS = [
    (SENTENCE, "What did Ida do after selling it?", "she bought a bicycle", "yes", ORDERING),
    (SENTENCE, "What did Ida do after selling it?", "she drove it", "no", ORDERING),
    ("Rain fell.", "What happened next?", "the grass grew", "yes", ORDERING),
    (SENTENCE, "What happened before Ida washed it?", "she filled a bucket", "yes", ORDERING),
    (SENTENCE, "What happened after the wedding?", "they danced", "yes", ORDERING),
    (SENTENCE, "What came after Ida washed it?", "a big party", "yes", ORDERING),
    ("Bo slept.", "For how long?", "an hour", "yes", "Event Duration"),
]
TSV = "".join("\t".join(row) + "\n" for row in ROWS)


def read(folder, content):
    (folder / "dev.tsv").write_bytes(content)
    drops = Counter()
    return mctaco.read(folder, load_labeller(), drops), drops


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did Al do right after he woke ?", ("he woke", True)),
        ("Where did they go before the fair", ("the fair", False)),
        ("What happened prior to the vote?", ("the vote", False)),
        ("After the bell rang, what did Al do?", ("the bell rang", True)),
        ("What would Al do if able to leave?", ("able to leave", True)),
        ("What happened before Al asked if it hurt?", ("Al asked if it hurt", False)),
        ("After what event did Al leave?", ("Al leave", False)),
        ("Al left before what?", ("Al left", True)),
        ("What did the man who left before dawn do after eating?", None),
        ("Did Al eat before he left?", None),
        ("When did Al leave?", None),
        ("What happened after?", None),
        ("What did Al do afterwards?", None),
    ],
)
def test_templates(question, expected):
    assert parse_question(question) == expected


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [("leaving", 1), ("the old dog of the farm left", 1), ("the farm", 0), ("the storm", None)],
)
def test_a_phrase_matches_by_its_verb_and_then_by_rouge_l(phrase, expected):
    events = [Event("barked", "the old dog of the farm barked"), Event("left", "it left")]
    assert best_match(phrase, events) == expected


def test_every_row_is_a_question_or_is_counted(tmp_path):
    (story, other), drops = read(tmp_path, TSV.encode())
    assert (story.id, story.text) == ("sentence-0", SENTENCE)
    assert [
        ([event.predicate for event in context], asked, answer.text, is_after)
        for context, asked, answer, is_after in story.questions
    ] == [
        (["washed", "sold"], 1, "she bought a bicycle", True),
        (["washed", "sold"], 0, "she filled a bucket", False),
    ]
    assert (other.text, other.questions) == ("Rain fell.", [])
    assert drops == {
        "answer marked unlikely": 1,
        "question that fits no template": 1,
        "question about no event of its sentence": 1,
        "answer in which no verb is found": 1,
        "row that is not about event ordering": 1,
    }


@pytest.mark.parametrize("delimiter", "\t;,|")
def test_a_file_that_a_spreadsheet_saved_reads_the_same(tmp_path, delimiter):
    rows = [("Sentence", "Question", "Answer", "Label", "Category"), *ROWS, ("",) * 5]
    lines = (delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    assert read(tmp_path, "\r\n".join(lines).encode("utf-16")) == read(tmp_path, TSV.encode())


@pytest.mark.parametrize("delimiter", "\t;")
@pytest.mark.parametrize("sentence", ["Well, Al, said, no, and left.", 'Al said, "go, go, go, go.'])
def test_a_sentences_commas_are_not_taken_for_the_delimiter(tmp_path, sentence, delimiter):
    line = delimiter.join([sentence, "What came next?", "he ran", "yes", ORDERING])
    [story], _ = read(tmp_path, line.encode())
    assert story.text == sentence


def test_a_quotation_that_is_never_closed_is_text(tmp_path):
    sentence = '"Run, Al, run, now, go!'
    [story], _ = read(tmp_path, f"{sentence}\tWhy?\the ran\tyes\t{ORDERING}".encode())
    assert story.text == sentence


def test_a_bad_row_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Line 2 of .*dev\.tsv"):
        read(tmp_path, TSV.replace("\tno\t", "\tmaybe\t").encode())


def test_the_real_files_give_the_known_counts(shared_data):
    class NoVerbs:
        uses_pins = False

        def frames(self, sentences, nouns):
            return [[] for _ in sentences]

    drops = Counter()
    mctaco.read(shared_data / "mctaco", NoVerbs(), drops)
    assert drops.total() == 13_225
    assert drops["row that is not about event ordering"] == 13_225 - 1_999
    assert drops["answer marked unlikely"] == 1_999 - 984
