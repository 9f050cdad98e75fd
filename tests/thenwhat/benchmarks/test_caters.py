from collections import Counter

import pytest

from tests.helpers import write_caters
from thenwhat.benchmarks import caters
from thenwhat.benchmarks.files import read_brat
from thenwhat.errors import InputError
from thenwhat.srl import load_labeller

SENTENCES = [
    "Ida [sold] the car.",
    "Ida [bought] the car in May.",
    "Ida [washed] the car.",
    "The [storm] came.",
    "Ida [picked up] a hat.",
]


def chains(folder, relations):
    write_caters(folder, [(["Nobody [moved]."], []), (SENTENCES, relations)])
    drops = Counter()
    _, story = caters.read(folder, load_labeller(), drops)
    return [[event.predicate for event in chain] for chain in story.chains], drops


def test_chains_are_source_to_sink_paths_of_before_links(tmp_path):
    relations = [
        ("bought", "BEFORE", "washed"),
        ("washed", "CAUSE_OVERLAPS", "sold"),
        ("bought", "ENABLE_BEFORE", "picked up"),
        ("storm", "BEFORE", "sold"),
        *[
            ("sold", kind, "bought")
            for kind in ("TEMP", "DURING", "IDENTITY", "CAUSE_TO_END_BEFORE")
        ],
    ]
    predicates, drops = chains(tmp_path, relations)
    assert predicates == [["bought", "washed", "sold"], ["bought", "picked"]]
    assert drops == {"marked event that is not a verb": 1}


def test_a_story_with_a_cycle_has_no_chains(tmp_path):
    cycle = [("sold", "BEFORE", "storm"), ("storm", "BEFORE", "sold"), ("sold", "BEFORE", "washed")]
    predicates, drops = chains(tmp_path, cycle)
    assert (predicates, drops["story with a cycle"]) == ([], 1)


def test_brat_survives_new_line_ends_but_not_an_edited_text(tmp_path):
    write_caters(tmp_path, [(SENTENCES, [])])
    text, annotations = tmp_path / "batch.txt", tmp_path / "batch.ann"
    original = read_brat(annotations)
    text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    assert read_brat(annotations) == original
    text.write_text("A title\n" + original.text)
    with pytest.raises(InputError, match="do not match"):
        read_brat(annotations)


def test_the_real_files_give_the_known_counts(shared_data):
    annotated = [read_brat(path) for path in caters.files(shared_data / "caters")[::2]]
    assert sum(len(file.spans) for file in annotated) == 2353
    assert sum(len(file.relations) for file in annotated) == 2502
