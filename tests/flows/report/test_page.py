import html
import json
import re
import tarfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flows.cli import app
from flows.cli.terminal import terminal
from flows.report import page, save_page
from flows.report.errors import mistakes
from flows.report.figures import by_length, size_curves
from flows.report.overview import ChartRow, score_charts
from flows.report.tables import tabulate
from storage import ratings, sweeps
from tasks.report.rating_sheets import draw_sheet
from tasks.report.scores import examples_in, predictions_of
from tests.browser import read_in_a_browser
from tests.flows.report.versions import (
    HOSTILE,
    INDEXED,
    every_task,
    example,
    prediction,
    score,
    version_of,
)
from tests.helpers import ROOT
from thenwhat.errors import InputError

_OPENING_ERRORS = """function read(page) {
  const visible = () => [...page.querySelectorAll("#errors bdi")]
    .filter(event => event.checkVisibility()).map(event => event.textContent);
  const seen = [visible()];
  for (const system of [...page.querySelectorAll("#errors summary")].slice(0, 2)) {
    system.click();
    seen.push(visible());
  }
  return {seen};
}"""


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def report(*arguments):
    terminal.write_to(None, None)
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "archive", sorted(ROOT.glob("tests/compatibility/*.tar.xz")), ids=lambda path: path.name
)
@pytest.mark.slow
def test_a_store_of_an_earlier_release(archive, tmp_path):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    store, file = tmp_path / "thenwhat-store", tmp_path / "new" / "v1.html"
    printed = report("v1", "--store", store, "--html", file, "--export", tmp_path, "--json")
    markup = file.read_text("utf-8")
    for row in map(json.loads, printed.splitlines()):
        assert f"{row['low']:.1f}–{row['high']:.1f}" in markup
        assert f"{row['low']:.1f}–{row['high']:.1f}" in (tmp_path / "tables.md").read_text("utf-8")
    [dataset] = store.glob("artifacts/sample/*/1.json")
    drawn = json.loads(dataset.read_text())["counts"]["training chains"]
    assert f"training chains {drawn} " in text_of(markup)
    assert markup.count('aria-label="Loss, by step"') == 2
    assert "Gold" in markup
    assert "Chance 50.0" in text_of(markup)
    assert "pairwise_accuracy" in report("v1", "v1", "--store", store)
    for place in (tmp_path, file / "below.html"):
        with pytest.raises(InputError, match=re.escape(str(place))):
            report("--store", store, "--html", place)


def test_a_version_with_next_to_nothing_says_what_to_run(store):
    version = version_of(store, [], not_run={"caters": "Use `thenwhat <this>`."})
    markup = Path(save_page(store, version)).read_text("utf-8")
    assert markup == Path(store.path("reports/v1.html")).read_text("utf-8") == page(store, version)
    assert "Use <code>thenwhat &lt;this&gt;</code>." in markup
    for sentence in (
        "thenwhat sweep CORPUS --vary sample.chains=100,1000,10000 --vary train.seed=0,1,2",
        "Not rated.",
        "No model was trained",
        "No corpus was read",
    ):
        assert sentence in text_of(markup)


@pytest.mark.parametrize(
    ("benchmark", "predicted"),
    [
        ("caters", [(3, "moved"), (1, "moved"), (2, "omitted")]),
        ("mctaco", [(2, "moved"), (1, "moved")]),
        ("insertion", [(1, "context"), (3, "context"), (2, "moved")]),
    ],
)
def test_an_error_is_shown_as_events(store, benchmark, predicted):
    version = every_task(store)
    rows = [row for row in predictions_of(store, version) if row["benchmark"] == benchmark]
    rows.append({**rows[0], "predicted": [], "refused": True})
    examples = examples_in(store, version, benchmark)
    [result] = mistakes({INDEXED: rows, "random": rows}, examples, benchmark)
    [worst] = result.worst
    assert [line.text for line in worst.gold] == ["Al woke", "Al ate", HOSTILE][-len(predicted) :]
    assert [(line.place, line.mark) for line in worst.predicted] == predicted


def test_a_task_that_gives_no_order_has_no_errors_to_show():
    rows = [prediction(INDEXED, "quiz", "e", [0], [1])]
    assert list(mistakes({INDEXED: rows}, {"e": example("e", [0], "Al woke")}, "quiz")) == []


def test_imported_ratings_fill_table_4(store):
    written = {"gpt2": "Al sang", INDEXED: "Al washed"}
    version = version_of(
        store,
        [score(system, "infilling", metric="novel") for system in written],
        [prediction(name, "infilling", "e", [1], [], text=text) for name, text in written.items()],
        {"infilling": [example("e", [0], "Al woke", "Al ate")]},
    )
    ratings.save_sheet(store, sheet := draw_sheet(store, version, 1, 0))
    answers = {item: {"coherence": 2 * ("washed" in text)} for item, text in sheet.items.items()}
    filled = ratings.Filled(sheet=sheet.name, rater="r", imported=0, answers=answers)
    ratings.save_filled(store, filled)
    text = text_of(page(store, version))
    assert "of 4 2.00 0.41–2.00 1.50 1.03" in text
    assert f"gpt2 {INDEXED} coherence -2.00 1 " in text
    assert "Not rated" not in text


def test_the_page_leads_with_what_was_measured_and_folds_the_rest(store):
    scores = [score(INDEXED, "held-out", 61.0), score("random", "held-out", 50.0)]
    rows = [prediction(row["system"], "held-out", "e", [0, 1], [0, 1], 1.0) for row in scores]
    examples = {"held-out": [example("e", [0, 1], "Al woke", "Al ate")]}
    markup = page(store, version_of(store, scores, rows, examples, not_run={"caters": "Fetch it."}))
    assert re.findall('<section id="(.*?)"', markup) == ["results", "scores", "errors", "not-run"]
    assert set(re.findall('href="#(.*?)"', markup)) <= set(re.findall(' id="(.*?)"', markup))
    measured, _, folded = markup.partition('<section id="not-run">')
    assert "CaTeRS" not in measured and "95% interval: 59.0 to 64.0" in measured
    assert "Fetch it." in folded and "79.7" in folded
    assert "Fetch it." not in re.sub("<details.*?</details>", "", folded, flags=re.DOTALL)


def test_a_chart_has_our_intervals_beside_chance_and_the_paper():
    scores = [
        score("random", "caters", 50.0),
        score("pointer", "caters", 60.0),
        score(INDEXED, "caters", 90.0, setting="in-domain"),
        score("pointer", "caters", 70.0, "3_or_more"),
        score("pointer", "caters", 80.0, "authors_protocol"),
        score(INDEXED, "mctaco", 70.0, metric="accuracy"),
        score(INDEXED, "mctaco", 45.0, metric="macro_f1", undertrained=True),
    ]
    caters, mctaco = score_charts(tabulate(scores))
    assert (caters.measure, caters.chance) == ("Pairwise accuracy, n=1,200", 50)
    assert caters.rows == [
        ChartRow("random", 50, 48, 53, published=50.4, is_baseline=True),
        ChartRow("pointer", 60, 58, 63, published=54.1),
        ChartRow(f"{INDEXED}, in-domain", 90, 88, 93),  # the paper's is zero-shot
        ChartRow(f"The paper's best: {INDEXED}", published=79.7),
    ]
    assert min(caters.ticks) <= 48 and max(caters.ticks) >= 93
    assert mctaco.measure == "Macro-F1, n=1,200, zero-shot"
    assert mctaco.rows == [ChartRow(INDEXED, 45, 43, 48, published=55.1, undertrained=True)]


def test_long_chains_are_counted_together():
    answers = [(2, 1.0), (2, 0.0), (6, 0.2), (9, 0.4)]
    rows = [prediction("a", "b", "e", list(range(length)), [], share) for length, share in answers]
    [chart] = by_length([score("a", "b")], {"b": {"a": rows}}, ["a"])
    assert [(point.x, round(point.y)) for point in chart.points] == [(2, 50), (6, 30)]
    assert chart.x_ticks == {2: "2\nn=2", 6: "6+\nn=2"}


def test_the_size_curve_has_a_series_for_each_corpus(store):
    points = [
        ("books", 100, 52.0),
        ("books", 100, 54.0),
        ("books", 900, 60.0),
        ("matres", 70, 51.0),
    ]
    for seed, (corpus, chains, value) in enumerate(points):
        point = sweeps.Point(
            settings={"corpus": [corpus], "sample.chains": chains, "train.seed": seed},
            varied=["sample.chains", "train.seed"],
            training_chains=chains - 1,
            scores=[score("pointer", "caters", value), score("random", "caters")],
        )
        sweeps.add(store, "size", point)
    [curve] = size_curves(store)
    assert {line.label: [point[:3] for point in line.points] for line in curve.chart.series} == {
        "pointer, corpus=matres": [(69, 51.0, 0)],
        "pointer, corpus=books": [(99, 53.0, 1.41), (899, 60.0, 0)],
    }
    assert "53.0 ± 1.4 over 2 runs" in page(store, version_of(store, []))


@pytest.mark.slow
def test_in_a_browser_text_stays_text_and_errors_open(store, tmp_path):
    markup = page(store, every_task(store, own="<img src=b>", system="<script>s</script>"))
    result = read_in_a_browser(markup, _OPENING_ERRORS, tmp_path)
    assert result["seen"] == [
        [],
        ["Al woke", "Al ate", HOSTILE, HOSTILE, "Al woke", "Al ate"],
        ["Al ate", HOSTILE, HOSTILE, "Al ate"],
    ]
    assert (result["title"], result["foreign"], result["overflows"]) == (
        "thenwhat report, v1",
        0,
        False,
    )
    for text in (f"Al sang {HOSTILE}", "<img src=b>", "<script>s</script>"):
        assert text in result["text"]
