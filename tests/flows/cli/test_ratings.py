"""Every rating here is made up, to test the arithmetic."""

import csv
import io
import re
import subprocess
import sys
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from flows.cli.ratings import ratings
from storage import artifacts, gc, names, schemas
from storage.ratings import sheets
from storage.records import Output
from tasks.report.rating_sheets import read_filled
from tasks.report.ratings import majority, paired_p, rated_differences, rated_scores
from tests.helpers import json_lines
from thenwhat.errors import InputError

PEOPLE = ["Al", "Bo", "Zoë"]
# The two agree on Zoë, but for style.
WRITTEN = {"bart": ["Al ate", "Bo ran", "Zoë sang"], "gpt2": ["Al flew", "", " zoë  sang ."]}
# Three raters' answers to the three questions.
ANSWERS = {
    "Al ate": ["yes 2 2", "yes 2 0", "no 1 2"],  # 1, 2, 2
    "Bo ran": ["yes 0 2", "yes 1 1", "yes 2 _"],  # 1, 1, 1.5
    "Zoë sang": ["no 2 0", "no 2 0", "yes 0 1"],  # 0, 2, 0
    "Al flew": ["yes 0 0", "yes 0 0", "yes 2 2"],  # 1, 0, 0
    "(nothing)": ["no 0 _", "no 0 _", "no 0 _"],  # 0, 0, unrated
}


def evaluated(store, written, people=PEOPLE):
    examples = [
        {
            "example_id": f"e{i}",
            "doc_id": f"story{i}",
            "events": [{"text": f"{name} {verb}"} for verb in ("woke", "hid", "slept")],
            "shown": [0, 2],
        }
        for i, name in enumerate(people)
    ]
    predictions = [
        {**example, "system": system, "benchmark": "infilling", "gold": [1], "text": text}
        for system, texts in written.items()
        for example, text in zip(examples, texts, strict=True)
    ]
    files = {
        "predictions": store.write_rows(predictions, schemas.PREDICTIONS),
        "examples infilling": store.write_rows(examples, schemas.EXAMPLES),
    }
    evaluation = artifacts.publish(
        store, artifacts.ArtifactKey("evaluate", 1), Output(files=files), 0
    )
    return names.record_version(store, "run", evaluation.reference(), evaluation.reference(), {})


def run(store, *arguments):
    arguments = [*map(str, arguments), "--store", store.root]
    return CliRunner().invoke(ratings, arguments, catch_exceptions=False)


def exported(store, path, *options):
    run(store, "export", path, *options)
    with path.open(encoding="utf-8-sig", newline="") as sheet:
        return list(csv.reader(sheet))


def filled(rows, rater=0):
    answers = (ANSWERS[re.search(r"\[\[(.*?)\.?]]", row[1])[1]][rater] for row in rows[1:])
    cells = ([cell.strip("_") for cell in line.split()] for line in answers)
    return [
        rows[0],
        *(row[:2] + ratings_given for row, ratings_given in zip(rows[1:], cells, strict=True)),
    ]


def saved(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def values(store, version):
    return {(row["system"], row["metric"]): row["value"] for row in rated_scores(store, version)}


@pytest.fixture
def version(store):
    return evaluated(store, WRITTEN)


@pytest.fixture
def rows(store, version, tmp_path):
    return exported(store, tmp_path / "sheet.csv")


def test_the_sheet_is_blind_and_has_each_output_once(store, version, rows, tmp_path):
    assert sorted(row[1] for row in rows[1:]) == [
        "(1) Al woke. (2) [[Al ate.]] (3) Al slept.",
        "(1) Al woke. (2) [[Al flew.]] (3) Al slept.",
        "(1) Bo woke. (2) [[(nothing)]] (3) Bo slept.",
        "(1) Bo woke. (2) [[Bo ran.]] (3) Bo slept.",
        "(1) Zoë woke. (2) [[Zoë sang.]] (3) Zoë slept.",
    ]
    assert all(re.fullmatch(r"item-\w{12}", row[0]) and row[2:] == [""] * 3 for row in rows[1:])
    content = (tmp_path / "sheet.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfitem,") and not re.search(b"bart|gpt2|story", content)
    assert exported(store, tmp_path / "again.csv") == rows
    assert rated_scores(store, version) == rated_differences(store, version) == []
    with pytest.raises(InputError, match="already there"):
        run(store, "export", tmp_path / "sheet.csv", "--seed=1")
    assert (tmp_path / "sheet.csv").read_bytes() == content


def test_the_order_tells_nothing_and_the_seed_draws_the_examples(store, tmp_path):
    people = [f"Kid{number}" for number in range(40)]
    evaluated(store, {"bart": ["Ate"] * 40, "gpt2": ["Flew"] * 40}, people)
    texts = [row[1] for row in exported(store, tmp_path / "a.csv")[1:]]
    assert len(texts) == 60 and 8 < sum("Ate" in text for text in texts[:30]) < 22
    assert 8 < sum("Ate" in text for text in texts[::2]) < 22
    assert {row[1] for row in exported(store, tmp_path / "b.csv", "--seed=1")[1:]} != set(texts)
    evaluated(store, {"bart": ["Flew"] * 40, "gpt2": ["Ate"] * 40}, people)
    assert [row[1] for row in exported(store, tmp_path / "c.csv")[1:]] == texts


def test_no_cell_is_a_formula_whatever_the_delimiter(store, tmp_path):
    evaluated(store, {"bart": ['x;=1+1,@A1\t-2\r\n=3;"+4" ]] [[']}, ["=SUM(1)"])
    [_, row] = exported(store, tmp_path / "a.csv")
    assert row[1].count("[[") == 1 and row[1].startswith("(1) =SUM(1) woke.")
    for delimiter in ",;\t":
        text = (tmp_path / "a.csv").read_text("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("is_old", [False, True])
def test_a_sheet_with_a_formula_reads_back_under_either_guard(store, tmp_path, is_old):
    version = evaluated(store, {"bart": ["Al wrote 1,-2", "Bo ran"]}, ["Al", "Bo"])
    header, *rows = exported(store, tmp_path / "a.csv")
    assert any("1,'-2" in text for _, text, *_ in rows)
    if is_old:  # an earlier release put a space there, in the store too
        rows = [[item, text.replace(",'", ", ")] for item, text, *_ in rows]
        [sheet] = sheets(store)
        [path] = store.files_under("ratings")
        store.replace(path, sheet.model_copy(update={"items": dict(rows)}))
    rated = [[*row[:2], "yes", "2", "2"] for row in rows]
    run(store, "import", saved(tmp_path / "ann.csv", [header, *rated]))
    assert [score["n"] for score in rated_scores(store, version)] == [2, 2, 2]

    rated[0][1], rated[1][1] = rated[1][1], rated[0][1]
    for row in rated:
        with pytest.raises(InputError, match="another item's events"):
            run(store, "import", saved(tmp_path / "bo.csv", [header, row]))


def test_a_version_with_no_infilling_has_no_sheet(store, tmp_path):
    evaluated(store, {})
    with pytest.raises(InputError, match="v1 has no infilled events"):
        run(store, "export", tmp_path / "a.csv")


def test_scores_are_means_of_majorities(store, version, rows, tmp_path):
    files = [saved(tmp_path / f"rater {i}.csv", filled(rows, i)) for i in range(3)]
    printed = json_lines(run(store, "import", *files, "--json").stdout)
    scores, differences = rated_scores(store, version), rated_differences(store, version)
    assert printed == [{"version": "v1", **row} for row in scores + differences]
    assert [(s["system"], s["metric"], s["value"], s["n"], s["raters"]) for s in scores] == [
        ("bart", "grammatical", 0.667, 3, 3),
        ("bart", "coherence", 1.667, 3, 3),
        ("bart", "temporality", 1.167, 3, 3),
        ("gpt2", "grammatical", 0.333, 3, 3),
        ("gpt2", "coherence", 0.667, 3, 3),
        ("gpt2", "temporality", 0, 2, 3),
    ]
    assert (scores[1]["low"], scores[1]["high"]) == pytest.approx(
        (0.62, 2), abs=0.005
    )  # Wilson's, for so few
    assert [(d["system"], d["other"], d["difference"]) for d in differences] == [
        ("bart", "gpt2", difference) for difference in (0.333, 1, 1)
    ]
    assert re.search(r"bart +coherence +1.67 \(0.62-2.00\)", run(store, "import", *files).stdout)


def test_a_rater_counts_once(store, version, rows, tmp_path):
    run(store, "import", saved(tmp_path / "Ann Lee.csv", filled(rows, 0)))
    done = run(store, "import", saved(tmp_path / "ann_lee.txt", filled(rows, 2)[:2]))
    assert "in place of their earlier ones" in done.stderr
    assert {(row["n"], row["raters"]) for row in rated_scores(store, version)} == {(1, 1)}
    other = exported(store, tmp_path / "other.csv", "--seed=1")
    run(store, "import", saved(tmp_path / "ann-lee.csv", filled(other, 1)))
    assert values(store, version)["bart", "coherence"] == 1.667
    done = run(store, "import", saved(tmp_path / "ann-lee (1).csv", filled(other, 1)))
    assert "the same as ann-lee's" in done.stderr
    with pytest.raises(InputError, match="both name the rater ann-lee"):
        run(store, "import", tmp_path / "Ann Lee.csv", tmp_path / "ann_lee.txt")


def test_ratings_outlive_their_version_for_a_system_that_wrote_the_same(store, rows, tmp_path):
    run(store, "import", path := saved(tmp_path / "ann.csv", filled(rows)))
    later = evaluated(store, {**WRITTEN, "gpt2": ["Al flew", "Bo sat", "Zoë sang"]})
    assert "versions/v1.json" in gc.collect(store, 1, 0, dry_run=False).files
    assert values(store, later) == {
        ("bart", "grammatical"): 0.667,
        ("bart", "coherence"): 1.333,
        ("bart", "temporality"): 1.333,
    }
    assert "Version v2" in run(store, "import", path).stdout


def test_a_sheet_is_read_however_it_was_saved(store, rows, tmp_path):
    header, *body = filled(rows)
    expected = {
        item: {"grammatical": int(yes == "yes"), "coherence": int(fit)}
        | ({"temporality": int(place)} if place else {})
        for item, _, yes, fit, place in body
    }
    spelt = {"yes": " TRUE", "no": "N", "2": "2,0", "0": "0.00"}
    for layout in (
        [["Ann's ratings"], [], header, *body[::-1], [""] * 5],
        [["note", *header[::-1]], *(["hm; so, so", *row[::-1]] for row in body)],
        [
            ["Item", "Grammatical", "Coherence", "Temporality"],
            *([row[0], *(spelt.get(cell, cell) for cell in row[2:])] for row in body),
        ],
    ):
        for encoding, delimiter in zip(["utf-8-sig", "cp1252", "utf-16"], ",;\t", strict=True):
            path = saved(tmp_path / "ann.csv", layout, encoding, delimiter=delimiter)
            assert read_filled(path, sheets(store)).answers == expected


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (2, "2", 'Row 3 of .*bo.csv has "2" for grammatical: write yes, no or nothing'),
        (3, "1.5", 'Row 3 .* "1.5" for coherence'),
        (4, "3", 'Row 3 .* "3" for temporality'),
        (0, "item-0", 'Row 3 .* "item-0", on no sheet'),
        (0, "", 'Row 3 .* item ""'),
        (0, None, "Row 3 .* repeats item-.*, of row 2"),
        (1, None, "Row 3 .* another item's events"),
    ],
)
def test_one_bad_cell_stores_nothing(store, version, rows, tmp_path, column, value, message):
    bad = filled(rows)
    bad[2][column] = bad[1][column] if value is None else value
    files = saved(tmp_path / "ann.csv", filled(rows)), saved(tmp_path / "bo.csv", bad)
    with pytest.raises(InputError, match=message):
        run(store, "import", *files)
    assert rated_scores(store, version) == []


def test_files_that_are_no_filled_sheet_are_refused(store, rows, tmp_path):
    good, other = filled(rows), filled(exported(store, tmp_path / "other.csv", "--seed=1"))
    (tmp_path / "quote.csv").write_text('item,grammatical,coherence,temporality\n\n"item-1,,,\n')
    for path, message in {
        tmp_path / "sheet.csv": "no ratings in it",
        tmp_path / "none.csv": "There is no file",
        tmp_path / "quote.csv": "Row 3 .* stray quotation mark",
        saved(tmp_path / "a.xlsx", good): "save it as CSV",
        saved(tmp_path / "b.csv", good[1:]): "no header with the columns item, ",
        saved(tmp_path / "c.csv", [row + row[2:] for row in good]): "two columns for grammatical",
        saved(tmp_path / "d.csv", [good[0], [*good[1], "0"]]): "Row 2 .* more cells",
        saved(tmp_path / "e.csv", good + other): "Row 8 .* another sheet",
    }.items():
        with pytest.raises(InputError, match=message):
            run(store, "import", path)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=7))
def test_the_majority_favours_neither_end(votes):
    assert majority(votes) + majority([2 - vote for vote in votes]) == 2
    assert majority(votes + votes[:1] * len(votes)) == votes[0]


def test_p_is_that_of_every_possible_resample():
    gains = [2, 1, 1, 0, -1]
    exact = sum(abs(sum(draw) - 3) >= 3 for draw in product(gains, repeat=5)) / 5**5
    assert paired_p(gains, list("abcde")) == pytest.approx(exact, abs=0.015)
    assert paired_p(gains * 9, list("abcde") * 9) == paired_p(gains, list("abcde"))
    assert paired_p([0] * 30, list(map(str, range(30)))) == paired_p([2], ["a"]) == 1
    assert paired_p([1] * 3, list("abc")) == 0.25


@pytest.mark.slow
def test_scoring_needs_neither_prefect_nor_torch():
    code = "import sys, tasks.report.ratings; sys.exit(bool({'prefect', 'torch'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
