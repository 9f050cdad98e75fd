import json

import pytest

from thenwhat import InputError
from thenwhat.models.inputs import listed
from thenwhat.models.queries import parse_queries

STEPS = ["Sand the door", "Prime it", "Paint it blue"]


def events_in(text, source="steps.txt"):
    [query] = parse_queries(text, source).by_place.values()
    return query["events"]


@pytest.mark.parametrize(
    "markers",
    [
        *([marker] * 3 for marker in ("", "  ", "- ", "* ", "•\t", "•", "– ", "\uf0b7 ", "1. ")),
        ["-", "*", "→ "],
        ["Step 1\n", "Step 2:\n", "3.\n"],
        ["- [ ] ", "- [x] ", "[ ] "],
        ["3. ", "1. ", "12. "],
        ["1) ", "(2) ", "3."],
        ["1.\t", "2.) ", "3. [ ] "],
        ["Step 1: ", "step 2 - ", "STEP 3. "],
        ["1: ", "2 - ", "3\t"],
        ["[1] ", "[2] ", "[3] "],
        ["c) ", "a) ", "B. "],
        ["i. ", "ii. ", "(iii) "],
    ],
)
def test_bullets_and_numbers_are_no_part_of_a_step(markers):
    lines = [marker + step for marker, step in zip(markers, STEPS, strict=True)]
    assert events_in("\n\n".join(lines)) == STEPS


@pytest.mark.parametrize(
    "steps",
    [
        ["1969: Two men walk on the Moon", "476: Rome falls", "80 - The arena opens"],
        ["9:30 the train leaves", "[10:15] it arrives", "10.30 we eat"],
        ["2 eggs are beaten", "1 cup is added", "1.5 litres are drained"],
        ["A. Okafor signs", "J. Ruiz objects", "Step on the pedal"],
        ["-5 degrees is reached", "#3 is drawn", "Say: hello"],
        ["<name> arrives", "*Gently* stir", "| is typed"],
    ],
)
def test_a_date_a_quantity_or_an_initial_stays(steps):
    assert events_in("\n".join(steps)) == steps


@pytest.mark.parametrize(
    "text",
    [
        "# The door\n\nSand the door\nPrime it\n---\nPaint it blue",
        "The door\n========\nSand the door\nPrime it\nPaint it blue",
        "The door\n- Sand the door\n- Prime it\nPaint it blue\n-\n",
        "```\n1. Sand the\n   door\n  2. Prime it\nThe door:\n3. Paint\n\tit blue\n```",
    ],
)
def test_a_heading_is_skipped_with_a_note_and_a_wrapped_item_is_joined(text):
    [note] = parse_queries(text, "steps.md").notes
    assert events_in(text) == STEPS and "as a heading" in note and "The door" in note


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("1. Sand the\ndoor\n2. Prime it\n3. Paint\nit\nblue", STEPS),
        ("- sand the\ndoor\n- prime it\npaint it blue", [step.lower() for step in STEPS]),
        ("- Sand the door\nthen:\n- Prime it\n- Paint it blue", STEPS),
        ("Sand the door\nprime it", ["Sand the door", "prime it"]),
    ],
)
def test_an_item_may_wrap_with_no_indent(text, steps):
    assert events_in(text) == steps


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("marker", ["", "- "])
def test_front_matter_holds_no_steps(marker, line_end):
    front_matter = ["---", "title: The door", "tags:", "  - paint", "  - weekend", "---"]
    assert events_in(line_end.join(front_matter + [marker + step for step in STEPS])) == STEPS


def test_a_program_is_warned_of_a_skipped_line():
    with pytest.warns(UserWarning, match="Skipped line 1 of the list, as a heading: Sand the door"):
        assert listed("Sand the door\n1. Prime it\n2. Paint it blue") == STEPS[1:]


def test_what_order_prints_is_a_list():
    assert events_in("1. Sand the door  (81% before the next)\n2. Prime it") == STEPS[:2]


def test_prose_gets_a_pointer_to_the_timeline():
    [note] = parse_queries("Ola woke late. She ran for\nthe bus. It had gone.", "a.txt").notes
    assert "thenwhat timeline" in note


def test_a_spreadsheets_column_is_a_list():
    assert events_in('Step\n"Sand, then wipe",\n\nPrime it,', "a.csv") == [
        "Sand, then wipe",
        "Prime it",
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_may_be_an_array_or_pretty_printed(indent):
    extracted = [{"predicate": step.split()[0], "text": step} for step in STEPS]
    assert events_in(json.dumps(STEPS, indent=indent)) == STEPS
    assert events_in(json.dumps({"events": STEPS}, indent=indent)) == STEPS
    assert events_in(json.dumps(extracted, indent=indent)) == extracted
    assert (
        events_in("\n".join(json.dumps(event, indent=indent) for event in extracted)) == extracted
    )


@pytest.mark.parametrize(
    ("source", "text", "cause"),
    [
        ("a.csv", "1,Sand the door\n2,Prime it", "Row 1 of a.csv has several cells"),
        ("a.html", "<ol>\n<li>Sand the door</li>\n</ol>", "a.html is HTML: give plain text"),
        ("a.rtf", "{\\rtf1\\ansi Sand the door\\par}", "a.rtf is RTF"),
        ("a.md", "| Step | Task |\r\n|--:|---|\r\n| 1 | Sand |", "a.md is a Markdown table"),
        ("a.csv", "1;Sand the door\n2;Prime it", "several columns"),
        ("-", "sentence   predicate   text\n────\n0  ran  Al ran", "add --json"),
        ("-", '{"predicate": "ran", "text": "Al ran"}\n\n{"text": 1}', 'Line 3 of - has no "pred'),
        ("-", '{"events": []} {"events": []}', "Line 1 of - is not JSON"),
        ("-", '{"events": []}\n{"events": [\n{"events": []}', "Line 2 of - is not JSON"),
        ("-", '# notes\n{"predicate": "ran", "text": "Al ran"}', "Line 1 of - is not JSON"),
        ("-", '{"predicate": "ran", "text": null}', 'Line 1 of - has no "predicate" and "text"'),
        ("-", '["Al ran", 3]', 'Item 1 of - has no "events"'),
    ],
)
def test_what_is_no_list_is_refused_by_name(source, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_queries(text, source)
