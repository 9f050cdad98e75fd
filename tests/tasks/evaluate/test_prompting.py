import json

import pytest

from flows import planning
from storage import schemas
from tasks.evaluate.prompting import CachedPrompted
from tasks.evaluate.worker import Cell, answer_shard
from tests.bert_baselines import events_of
from tests.chat_server import chat_server
from tests.helpers import plain_events
from thenwhat import http_retries
from thenwhat.benchmarks.tasks import RANKING
from thenwhat.errors import InputError, ThenwhatError, TransientError
from thenwhat.models.prompted import PROMPTED, PromptedConfig
from thenwhat.models.prompted.model import order_in, prompt_for
from thenwhat.types import OrderingInput

KEY = "sk-not-a-real-key"
EXAMPLE = {"events": plain_events("Bea woke", "Bea ate"), "shown": [1, 0], "context": "Cold."}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("THENWHAT_API_KEY", f"{KEY}\n")
    with chat_server() as running:
        running.pauses = []
        monkeypatch.setattr(http_retries, "sleep", running.pauses.append)
        yield running


def answer(store, server, **settings):
    config = PromptedConfig(**{"url": server.url, "model": "small", **settings})
    return RANKING.answers(CachedPrompted(store, config), [EXAMPLE])[0]


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("1. She bakes.\n2. She eats.\nOrder: 3, 1, 2", [2, 0, 1]),
        ("Order: 1, 2, 3? No.\n**Order:** [2] -> [3] -> [1].\nDone in 4 steps.", [1, 2, 0]),
        ("order:\n(2, 1 and 3)", [1, 0, 2]),
        ("Order: [2][1][3]", [1, 0, 2]),
        ("Order: [2] She mixed 3 eggs, [1] She baked, [3] She ate.", [1, 0, 2]),
        (
            "Order:\n1. [3] She mixed\n2. [1] She baked\n3. [2] She ate\n\nSo [3] is first.",
            [2, 0, 1],
        ),
        ("Order: [2] She mixed, [1] She baked", None),
        ("[1] She baked\n[2] She ate\n[3] She mixed", None),
        (" 3 2 1.", [2, 1, 0]),
        ("1. She bakes\n2. She eats\n3. She rests", None),
        ("Order: 1, 2", None),
        ("Order: 1, 1, 2", None),
        ("Order: 1, 2, 3, 4", None),
        ("Order: 0, 1, 2", None),
        ("", None),
    ],
)
def test_an_answer_parses_only_if_it_is_an_order(text, order):
    assert order_in(text, 3) == order


def test_the_prompt_numbers_events_as_they_are_shown():
    model_input = OrderingInput(
        events_of("she woke", "Bea ate"), "Bea ate after she woke.", [(18, 22), (4, 7)]
    )
    assert "Text: Bea [2] ate after she [1] woke.\n\n[1] woke\n[2] ate\n" in prompt_for(model_input)
    assert "Background" not in prompt_for(OrderingInput(model_input.events))


def test_an_answer_is_cached_without_the_api_key(store, server):
    assert [answer(store, server, timeout=limit)["pairwise_accuracy"] for limit in (5, 6)] == [1, 1]
    [(path, authorization, body)] = server.asked
    assert (path, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert "Background: Cold.\n\n[1] Bea ate\n[2] Bea woke" in body["messages"][0]["content"]
    answer(store, server, temperature=None)
    assert server.asked[1][2].keys() == {"model", "messages", "max_tokens"}
    kept = [file.read_text() for file in store.local_path("answers").rglob("*.json")]
    assert len(kept) == 2 and KEY not in "".join(kept)


def test_what_does_not_parse_is_wrong_and_counted(store, server):
    server.replies = ["She wakes first.", (400, "exceeds the context length")]
    prediction = answer(store, server)
    assert (prediction["pairwise_accuracy"], prediction["is_invalid"], prediction["refused"]) == (
        0,
        True,
        False,
    )
    assert answer(store, server, model="tiny")["refused"]


def ending_for(reason):
    choice = {"message": {"content": "Order: 2, 1"}, "finish_reason": reason}
    return 200, json.dumps({"choices": [choice]})


def test_a_cut_off_answer_is_counted_apart_and_not_cached(store, server):
    examples = [EXAMPLE | {"events": plain_events(f"{name} woke", "Bea ate")} for name in "ABCD"]
    [shard] = store.write_rows(examples, schemas.EXAMPLES)
    config = PromptedConfig(url=server.url, model="small")
    cell = Cell("prompted", PROMPTED, None, "storycloze/2_events", RANKING, "beam", 1, config)
    server.replies = [*map(ending_for, ["stop", "length", "content_filter"]), (413, "")]
    output = answer_shard(store, shard, cell)
    assert output.drops == {
        "answer cut off (raise prompted.max_tokens)": 1,
        "answer withheld by the server's content filter": 1,
        "example too long for its model": 1,
    }
    rows = list(store.read_rows(output.files["predictions"]))
    assert [row["refused"] for row in rows] == [False, True, True, True]
    assert not any(row["is_invalid"] for row in rows)
    assert (len(server.asked), len(store.files_under("answers"))) == (4, 1)
    assert (answer_shard(store, shard, cell).drops, len(server.asked)) == ({}, 7)


def test_transient_errors_are_retried(store, server):
    server.replies = [(429, ""), 0.01, (503, "")]
    assert answer(store, server)["pairwise_accuracy"] == 1
    assert server.pauses == [7, 4, 15]
    server.replies = [2.0] * 4
    with pytest.raises(TransientError, match=r"keeps failing \(ReadTimeout\)"):
        answer(store, server, model="slow", timeout=0.05)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, f"Wrong key {KEY}"), "401 Wrong key ….*THENWHAT_API_KEY"),
        ((400, "no such model"), "400 no such model"),
        ((400, "max_tokens is too large"), "400 max_tokens"),
        ((302, ""), "302"),
        ((200, "<html>"), "no chat completion"),
    ],
)
def test_a_refusal_ends_the_cell_and_is_no_wrong_answer(store, server, reply, message):
    server.replies = [reply]
    with pytest.raises(ThenwhatError, match=message) as raised:
        answer(store, server)
    assert KEY not in str(raised.value) and len(server.asked) == 1


@pytest.mark.parametrize(
    "url",
    [
        f"http://me:12/{KEY}@127.0.0.1/v1",
        f"http://me:{KEY}@127.0.0.1/v1",
        f"http://127.0.0.1/v1?key={KEY}",
        KEY,
        "http://[",
        "null",
    ],
)
def test_a_url_that_is_none_or_holds_a_secret_is_refused_unquoted(store, url):
    choices = planning.Choices(store.root, settings=[f"prompted.url={url}", "prompted.model=a"])
    with pytest.raises(InputError, match=r"prompted\.url") as raised:
        planning.from_corpus(["books"], choices)
    assert KEY not in str(raised.value)
