import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flows.report.charts import Chart, Point, Series
from flows.report.rendering import as_latex, as_markdown
from flows.report.tables import tabulate
from tests.flows.report.versions import INDEXED, score
from thenwhat.benchmarks import table_layouts
from thenwhat.benchmarks.papers import TEMPORALBART

_TEXT = st.text("aw1 _*`[]()<>|&~$#!\\{}%^-:/.;@\n")


def cells(scores, title, not_run=None):
    [table] = [table for table in tabulate(scores, not_run) if title in table.layout.title]
    rows = {
        (setting, row.name): [str(cell) for cell in row.cells]
        for setting, rows in table.groups.items()
        for row in rows
    }
    return table, rows


def test_ours_stands_beside_the_papers_and_what_was_not_measured_is_blank():
    scores = [
        score(INDEXED, "caters", 54.38, refused=2),
        score("pointer", "caters", 51.0, "3_or_more", undertrained=True, unchecked=True),
        score("unchanged-input", "caters", 49.0),
    ]
    table, rows = cells(scores, "Ordering on CaTeRS")
    assert [column.source for column in table.columns] == ["here (n=1,200)", "the paper's"] * 2
    assert rows == {
        ("No model", "Chance"): ["50.0", "", "50.0", ""],
        ("No model", "random"): ["", "50.4", "", "50.2"],
        ("No model", "unchanged-input"): ["49.0 (47.0–52.0)", "", "", ""],
        ("Zero-shot", "pairwise-ssvm"): ["", "65.7", "", "62.3"],
        ("Zero-shot", "pointer †"): ["", "54.1", "51.0* (49.0–54.0)", "52.3"],
        ("Zero-shot", "temporalbart"): ["", "77.1", "", "74.7"],
        ("Zero-shot", INDEXED): ["54.4 (52.4–57.4), 2 refused", "79.7", "", "78.0"],
    }
    assert [note.split()[0] for note in table.notes] == ["*", "†", "Refused", "The"]
    assert table.rows[-1].budget == "tiny, 9 steps of 4"


def test_with_only_named_runs_the_papers_score_stands_beside_the_first():
    scores = [score("pointer", "caters", run=run) for run in ("b", "a")]
    _, rows = cells(scores, "Ordering on CaTeRS")
    papers = {name: row[1] for (_, name), row in rows.items() if name.startswith("pointer")}
    assert papers == {"pointer (a)": "54.1", "pointer (b)": ""}


def test_the_larger_set_of_examples_has_the_first_column():
    scores = [score("pointer", "caters", n=40), score(INDEXED, "caters", examples="bbbbbbbb2")]
    table, _ = cells(scores, "Ordering on CaTeRS")
    assert [column.size for column in table.columns[:2]] == ["n=1,200", "n=40"]


def test_in_domain_and_the_authors_protocol_stand_apart():
    scores = [
        score(INDEXED, "caters", 70.0, setting="in-domain"),
        score("unchanged-input", "caters", 63.0, "authors_protocol"),
    ]
    _, rows = cells(scores, "Ordering on CaTeRS")
    assert rows["Zero-shot", INDEXED][:2] == ["", "79.7"]
    assert rows["In-domain", INDEXED][:2] == ["70.0 (68.0–73.0)", ""]
    assert "63.0" not in str(rows)
    assert cells(scores, "CaTeRS, by")[1]["No model", "unchanged-input"][0].startswith("63.0")


def test_other_examples_get_a_column_of_their_own():
    scores = [score("a", "held-out", 60.0), score("b", "held-out", 0.0, examples="bbbbbbbb2")]
    table, rows = cells(scores, "held-out")
    assert [column.examples for column in table.columns] == ["aaaaaaaa", "bbbbbbbb", ""]
    assert rows["Zero-shot", "a"] == ["60.0 (58.0–63.0)", "", ""]
    assert rows["Zero-shot", "b"] == ["", "0.0 (-2.0–3.0)", ""]
    assert "do not compare" in table.notes[0]


def test_a_benchmark_that_was_not_run_says_why():
    reasons = {"mctaco": "Fetch it.", "mctaco/tags_only": "Fetch it.", "mine": "It is empty."}
    by_title = {
        table.layout.title: table.not_run for table in tabulate([], reasons) if table.not_run
    }
    assert by_title == {
        "Before or after, on MCTaco": "Fetch it.",
        "MCTaco, scoring only the tags": "Fetch it.",
        "mine": "It is empty.",
    }


@settings(max_examples=40)
@given(
    st.sets(
        st.tuples(
            st.sampled_from(["random", INDEXED, "imported"]),
            st.sampled_from(["caters", "mctaco", "timex", "infilling", "mine"]),
            st.sampled_from(["all", "3_or_more", "tags_only", "year", "new"]),
            st.sampled_from(["pairwise_accuracy", "accuracy", "exact_match", "new"]),
        )
    )
)
def test_every_score_is_in_some_table(keys):
    scores = [
        score(system, benchmark, float(i), subset, metric)
        for i, (system, benchmark, subset, metric) in enumerate(sorted(keys))
    ]
    shown = (cell for table in tabulate(scores) for row in table.rows for cell in row.cells)
    assert {float(cell.value) for cell in shown if cell.interval} == set(range(len(keys)))


def test_the_figures_are_those_of_the_papers_text(shared_data):
    text = (shared_data.parent / "papers" / "temporalbart.txt").read_text("utf-8")
    printed = [re.findall(r"\| (\d+\.\d+) ", line) for line in text.splitlines()]
    rows = [list(map(float, row)) for row in printed if row]
    tables = [t for t in table_layouts() if t.published and t.published.paper == TEMPORALBART]
    assert tables
    for table in tables:
        for scores in table.published.by_system.values():
            parts = [scores[:2], scores[2:]] if table.benchmark == "mctaco" else [scores]
            assert all(part in rows for part in parts if part)


@given(_TEXT)
def test_markdown_gives_back_the_text(text):
    source = f"| h |\n|---|\n| x{as_markdown(text)}x |\n"
    markup = MarkdownIt().enable(["table", "strikethrough"]).render(source)
    [cell] = re.findall("<td>([^<]*)</td>", markup)
    assert html.unescape(cell) == re.sub(r"\s+", " ", f"x{text}x")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("5% & $1_#", r"5\% \& \$1\_\#"),
        ("[a]\n\n--b^^5c", r"{[}a{]} -{}-b\textasciicircum{}\textasciicircum{}5c"),
    ],
)
def test_latex_is_given_text(text, written):
    assert as_latex(text) == written


@given(st.lists(st.floats(-1e6, 1e6) | st.just(float("nan")), max_size=5), st.booleans())
def test_every_point_is_inside_its_chart(values, logarithmic):
    points = [Point(7**i, value, spread=1e-3 * i) for i, value in enumerate(values)]
    chart = Chart("", "", [Series("", points)], logarithmic=logarithmic)
    assert len(chart.points) == sum(value == value for value in values)
    assert len(set(chart.y_ticks.values())) == len(chart.y_ticks) <= 7
    for point in chart.points:
        assert chart.left <= chart.x(point.x) <= chart.right
        assert chart.top <= chart.y(point.y + point.spread) <= chart.y(point.y) <= chart.bottom
