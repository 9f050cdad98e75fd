"""The second paper through the pipeline: its sets, a ranker, and the prompted model."""

from tests.bert_baselines import write_bert
from tests.chat_server import chat_server
from tests.flows.commands import (
    forked,
    json_of,
    query,
)
from tests.helpers import json_lines
from tests.rankers import write_article, write_story_cloze

_KEY = "sk-not-a-real-key"


def test_a_ranker_trains_on_a_set_and_is_scored_beside_the_prompted_model(
    fresh, tiny_roberta, monkeypatch
):
    write_story_cloze(fresh / "data" / "storycloze", ["Al", "Bo", "Cy"], ["Di", "Flora"])
    links = [("lit", "PRECONDITION", "burnt"), ("burnt", "PRECONDITION", "fled")]
    write_article(fresh / "data" / "esl", 5, "Al *lit it .\nIt *burnt .\nDi *fled .", links)
    chains = forked(fresh, "data", "chains", "storycloze", "--data=data")
    (fresh / "chains.jsonl").write_text(chains.stdout)
    monkeypatch.setenv("THENWHAT_API_KEY", _KEY)
    with chat_server() as chat:
        settings = {
            "models": "mcm",
            "ranker.base": tiny_roberta,
            "evaluate.benchmarks": "storycloze,storycloze/ending,storycommonsense,esl,caters",
            "evaluate.stories": 1,
            "evaluate.precision": "bf16",
            "prompted.url": chat.url,
            "prompted.model": "small",
        }
        options = ["--preset=demo", *(f"--set={key}={value}" for key, value in settings.items())]
        done = forked(fresh, "run", "chains.jsonl", "--data=data", *options, "--workers=1")
    assert "storycommonsense/2_events: not run. Get its data" in done.stdout

    settings = query(fresh, "SELECT DISTINCT benchmark, setting FROM scores WHERE system = 'mcm'")
    assert {row["benchmark"] for row in settings if row["setting"] == "zero-shot"} == {"esl"}
    assert {row["benchmark"] for row in settings} == {"storycloze", "esl", "caters", "held-out"}
    assert query(fresh, "SELECT count(places) AS n FROM predictions WHERE system = 'mcm'") == [
        {"n": 12}
    ]

    forked(fresh, "report", "--export=results")
    rows = json_lines((fresh / "results/scores.jsonl").read_text())
    scores = {
        (row["system"], row["subset"], row["metric"]): row
        for row in rows
        if row["benchmark"] != "caters"
    }
    # The server always says "2, 1", which is no order of four.
    assert [scores["prompted", f"{n}_events", "invalid"]["value"] for n in (2, 4)] == [0, 100]
    assert scores["text-order", "3_events", "exact_match"]["value"] == 100
    assert scores["mcm", "5_events", "accuracy"]["milliseconds"] > 0
    assert "EORank on Story Cloze: Accuracy" in (fresh / "results/tables.md").read_text()
    assert "storycloze/5_events" in (fresh / "thenwhat-store/reports/v1.html").read_text()
    assert ("prompted", "held-out") not in {(row["system"], row["benchmark"]) for row in rows}
    assert {asked[1] for asked in chat.asked} == {f"Bearer {_KEY}"}
    assert _KEY not in done.stdout + done.stderr
    assert not [
        file for file in fresh.rglob("*") if file.is_file() and _KEY.encode() in file.read_bytes()
    ]


def test_a_ranker_teaches_a_small_one_which_orders_with_confidences(fresh, tiny_roberta):
    settings = {
        "train.smoke_test": False,
        "ranker.base": tiny_roberta,
        "ranker.bare_share": 0.5,
        "student.base": write_bert(fresh / "bert"),
        "student.steps": 4,
        "evaluate.benchmarks": "caters,insertion",
    }
    options = [f"--set={key}={value}" for key, value in settings.items()]
    run = ["run", "books", "--data=data", "--preset=demo", "--workers=1", *options]
    alone = forked(fresh, *run, "--set=models=ranknet-small", code=2)
    assert "ranknet-small learns from ranknet" in alone.stderr
    forked(fresh, *run, "--set=models=ranknet,ranknet-small")
    scores = query(fresh, "FROM scores WHERE system = 'ranknet-small'")
    assert {row["benchmark"] for row in scores} == {"caters", "insertion", "held-out"}
    assert scores[0]["budget"].endswith(f"taught by {tiny_roberta.name}")
    order = ["order", "Bea ate", "Bea woke", "--model=ranknet-small"]
    [line] = json_of(fresh, *order)
    assert f"({line['confidences'][0]:.0%} before the next)" in forked(fresh, *order).stdout
    # With no model named, the store's own goes before the one that ships.
    usual, bundled = (json_of(fresh, *order[:3], *named) for named in ([], ["--model=bundled"]))
    assert usual == [line] != bundled
