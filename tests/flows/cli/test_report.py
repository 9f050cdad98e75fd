"""What `thenwhat report` does beyond showing a version."""

import pytest
from typer import Typer
from typer.testing import CliRunner

from flows.cli.report import report
from storage import sweeps
from tests.flows.report.versions import INDEXED, every_task, prediction, score, version_of
from tests.helpers import json_lines
from thenwhat.errors import InputError


@pytest.fixture
def ask(store):
    (app := Typer()).command()(report)

    def ask(*arguments):
        line = [*map(str, arguments), "--store", store.root]
        return CliRunner().invoke(app, line, catch_exceptions=False)

    return ask


def test_each_system_is_paired_with_the_one_named(store, ask):
    # Both vary from story to story, and by the very same amount.
    shares = {"pointer": [0, 0.25, 0.5, 0.75], INDEXED: [0.25, 0.5, 0.75, 1]}
    answers = [
        prediction(system, "caters", f"story {i}", [0, 1], [0, 1], share)
        for system, values in shares.items()
        for i, share in enumerate(values * 3)
    ]
    alone = prediction(INDEXED, "insertion", "gap", [1], [1, 0]) | {"length": 2}
    version_of(store, [score(INDEXED, "caters")], [*answers, alone])
    [row] = json_lines(ask("--against", "pointer", "--json").stdout)
    assert (row["system"], row["difference"], row["low"], row["high"]) == (INDEXED, 25, 25, 25)
    assert "-25.0 (-25.0 to -25.0)" in ask("--against", INDEXED).stdout
    with pytest.raises(InputError, match=f"no system gpt2: choose from pointer, {INDEXED}"):
        ask("--against", "gpt2")


def test_a_sweep_is_exported_beside_the_scores_and_replaces_none(store, ask, tmp_path):
    answer = prediction("pointer", "caters", "e", [0, 1], [0, 1], 1.0)
    pointer_score = score("pointer", "caters", 66.0, minutes=31.2, decoding="beam")
    version_of(store, [pointer_score], [answer])
    for corpus, seed, value in [("books", 0, 50), ("books", 1, 54), ("a|b_%", 0, 58)]:
        scores = [score(name, "caters", value) for name in ("pointer", "random")]
        settings = {"corpus": [f"/home/al/{corpus}"], "sample.chains": 1000, "train.seed": seed}
        point = sweeps.Point(settings=settings, training_chains=1000, scores=scores)
        sweeps.add(store, "size", point)

    ask("--export", out := tmp_path / "out")
    assert "52.0 ± 2.8" in ask("--sweep", "size", "--export", out).stdout
    both = (out / "tables.md").read_text("utf-8")
    assert "| books | 1,000 | pointer | zero-shot | 52.0 ± 2.8 | 2 |\n| a\\|b\\_% |" in both
    assert "| 66.0 (64.0–69.0) |" in both and "9 steps of 4, 31 min; decoded by beam |" in both
    assert r"{a\textbar{}b\_\%} & {1,000} &" in (out / "tables.tex").read_text("utf-8")
    assert [row["mean"] for row in json_lines((out / "sweeps/size.jsonl").read_text())] == [52, 58]
    assert "Replaced" not in ask("--export", out).stderr
    assert (out / "tables.md").read_text("utf-8") == both

    version_of(store, [pointer_score | {"budget": "smaller"}], [answer])
    assert "stands beside it" in ask("--export", out).stderr
    with pytest.raises(InputError, match="no sweep sise: the store has size"):
        ask("--sweep", "sise")


@pytest.mark.parametrize(
    "arguments",
    [["v1", "v2", "--against=x"], ["--sweep=x", "--training"], ["v1", "--sweep=x"]],
)
def test_options_that_clash_are_refused(ask, arguments):
    with pytest.raises(InputError, match=r"not both|takes no version"):
        ask(*arguments)


def test_a_page_replaces_only_a_page(store, ask, tmp_path):
    every_task(store)
    (corpus := tmp_path / "stories.jsonl").write_text('{"text": "Al woke."}')
    (link := tmp_path / "link.html").symlink_to(corpus)
    for target in (corpus, link):
        with pytest.raises(InputError, match="would write over your file"):
            ask("--html", target)
    assert corpus.read_text() == '{"text": "Al woke."}'
    assert [ask("--html", tmp_path / "page.html").exit_code for _ in range(2)] == [0, 0]
