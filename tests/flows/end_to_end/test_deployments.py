"""What `make up` starts: a schedule, a Prefect worker, and a corpus and a store in SeaweedFS."""

import json
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from unittest import mock

import httpx
import pytest

from flows.presets import PRESETS
from storage import runs
from storage.store import Store
from tests import faults
from tests.flows.commands import (
    answers,
    ids_and_rows,
    rows,
    store_in,
)
from tests.helpers import ROOT, wait_until

pytestmark = pytest.mark.slow

_STORE, _CORPUS = "s3://thenwhat/store", "s3://thenwhat/books"


@pytest.fixture(scope="module")
def api(stack, s3, folder):
    s3.put(f"{folder}/books/", f"{_CORPUS}/", recursive=True)
    # Prefect's defaults would leave the tests waiting for most of their time.
    intervals = {"WORKER_QUERY_SECONDS": "2", "SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10"}
    with mock.patch.dict(os.environ, {f"PREFECT_{name}": n for name, n in intervals.items()}):
        stack.up()
    url, password = (stack.settings()[f"PREFECT_API_{name}"] for name in ("URL", "AUTH_STRING"))
    with httpx.Client(base_url=url, auth=tuple(password.split(":")), timeout=60) as client:
        yield client
    stack.stop("worker")
    stack.stop("server")


def call(api, path, body=None, method="POST"):
    def answered():
        answer = api.request(method, path, json=body)
        return answer.status_code != 503 and answer  # 503 is a busy database

    answer = wait_until(answered, 60).raise_for_status()
    return answer.json() if answer.content else None


def deployment(api, name):
    return call(api, f"/deployments/name/{name}", method="GET")


def ended(api, of):
    """A deployment's finished flow runs, oldest first."""
    query = {"deployments": {"id": {"any_": [of["id"]]}}, "sort": "START_TIME_ASC"}
    final = ("COMPLETED", "FAILED", "CRASHED")
    return [run for run in call(api, "/flow_runs/filter", query) if run["state_type"] in final]


def test_five_flows_are_deployed_with_typed_parameters(api):
    deployed = {flow["name"]: flow for flow in call(api, "/deployments/filter", {})}
    assert deployed.keys() == {"nightly", "extract", "train", "evaluate", "sweep"}
    assert deployed["nightly"]["schedules"][0]["schedule"]["cron"] == "0 2 * * *"
    parameters = deployed["nightly"]["parameter_openapi_schema"]["properties"]
    assert parameters["preset"]["enum"] == list(PRESETS)
    assert deployed["sweep"]["parameter_openapi_schema"]["required"] == ["name"]
    assert deployed["sweep"]["parameters"]["vary"]["train.seed"] == [0, 1]


def test_the_server_asks_for_its_password_and_allows_no_foreign_origin(api):
    assert api.post("/deployments/filter", json={}, auth=None).status_code == 401
    answer = api.get("/health", headers={"Origin": "https://example.org"})
    assert (answer.status_code, answer.headers.get("access-control-allow-origin")) == (200, None)


def test_a_worker_needs_no_checkout_and_keeps_no_store_in_a_temporary_folder(api, s3_url):
    sweep = deployment(api, "thenwhat-sweep/sweep")
    assert not sweep["pull_steps"] and str(ROOT) not in json.dumps(sweep)
    # The second is refused only once the sample has been found.
    for parameters in ({"store": "mine"}, {"store": s3_url, "settings": {"train.base": "/none"}}):
        call(api, f"/deployments/{sweep['id']}/create_flow_run", {"parameters": parameters})
    done = wait_until(lambda: len(flow_runs := ended(api, sweep)) == 2 and flow_runs)
    messages = " ".join(run["state"]["message"] for run in done)
    assert "mine is relative to a folder that Prefect deletes" in messages and "/none" in messages


def test_a_schedule_fires_and_the_next_run_waits_and_does_no_work(
    api, stack, folder, reference, settings
):
    nightly = deployment(api, "thenwhat/nightly")
    parameters = {"corpus": [_CORPUS], "data": str(folder / "data"), "settings": settings}
    parameters |= {"preset": "demo", "workers": 1}
    call(api, f"/deployments/{nightly['id']}", {"parameters": parameters}, "PATCH")
    often = [{"schedule": {"interval": 40}, "active": True}]
    call(api, f"/deployments/{nightly['id']}/schedules", often)
    done = wait_until(lambda: len(flow_runs := ended(api, nightly)) >= 2 and flow_runs, 600)
    call(api, f"/deployments/{nightly['id']}", method="DELETE")

    assert [(run["state_type"], run["auto_scheduled"]) for run in done[:2]] == [
        ("COMPLETED", True)
    ] * 2, done[0]["state"]["message"]
    assert all(run["end_time"] <= after["start_time"] for run, after in pairwise(done))
    store, clean = Store(_STORE), store_in(folder)
    wait_until(lambda: not any(run.is_live() for run in runs.newest_first(store)))
    states = {run.flow_run: {e.state for e in run.stages} for run in runs.newest_first(store)}
    assert [states[run["id"]] for run in done[:2]] == [{"built"}, {"reused"}]
    assert ids_and_rows(store, "sample") == ids_and_rows(clean, "sample")
    assert answers(store) == answers(clean)

    of_first = {"flow_runs": {"id": {"any_": [done[0]["id"]]}}}
    tasks = {task["name"]: task for task in call(api, "/task_runs/filter", of_first)}
    assert [task["id"] for task in tasks["chain"]["task_inputs"]["events"]] == [
        tasks["extract"]["id"]
    ]
    assert "train temporalbart-indexed" in tasks
    assert {artifact["type"] for artifact in call(api, "/artifacts/filter", of_first)} == {
        "progress",
        "table",
    }

    written = [store.fs.cat_file(store.path(path)) for path in store.files_under("")]
    assert any(b"world_size=1" in content for content in written)
    written.append(json.dumps([done, call(api, "/logs/filter", {})]).encode())
    assert not any(
        stack.settings()["AWS_SECRET_ACCESS_KEY"].encode() in content for content in written
    )


def test_training_and_evaluation_are_flows_of_their_own(api, s3, s3_url, folder, reference):
    s3.put(f"{folder}/thenwhat-store/", f"{s3_url}/", recursive=True)
    both = deployment(api, "thenwhat-train/train"), deployment(api, "thenwhat-evaluate/evaluate")
    # Neither has work for Ray: only the report's own config changes.
    parameters = {"store": s3_url, "settings": {"report.in_domain": ["caters"]}}
    for flow in both:
        call(api, f"/deployments/{flow['id']}/create_flow_run", {"parameters": parameters})
    done = [wait_until(partial(ended, api, flow))[0] for flow in both]
    assert [run["state_type"] for run in done] == ["COMPLETED"] * 2, done

    store = Store(s3_url)
    records = {run.flow_run: run for run in runs.newest_first(store)}
    trained, evaluated = (records[run["id"]] for run in done)
    assert [entry.result for entry in trained.entries("train")] == [
        entry.result for entry in runs.find_run(store_in(folder)).entries("train")
    ]
    assert (trained.has_built("train"), trained.version, evaluated.version) == (True, None, "v2")


@pytest.fixture
def inbox():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    received = []
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_a_failure_notifies_and_prefects_retry_resumes_as_recorded(api, stack, s3, s3_url, inbox):
    kind = call(api, "/block_types/slug/custom-webhook", method="GET")["id"]
    query = {"block_schemas": {"block_type_id": {"any_": [kind]}}}
    schema = call(api, "/block_schemas/filter", query)[0]["id"]
    hook = {"name": "ops", "url": inbox[0], "json_data": {"text": "{{body}}"}}
    block = {"name": "ops", "data": hook, "block_type_id": kind, "block_schema_id": schema}
    call(api, "/block_documents/", block)

    s3.pipe_file(f"{s3_url}/books/a.txt", b"Vera lit the lamp. Vera read a map.")
    faults.plan({"do": "raise", "text": "Vera"})
    extract = deployment(api, "thenwhat-extract/extract")
    parameters = {"corpus": [f"{s3_url}/books/*.txt"], "store": f"{s3_url}/store"}
    parameters |= {"settings": {"retry.times": 0}, "notify": "custom-webhook/ops"}
    call(api, f"/deployments/{extract['id']}/create_flow_run", {"parameters": parameters})
    [failed] = wait_until(lambda: ended(api, extract))
    assert failed["state_type"] == "FAILED"
    assert "a planned fault" in wait_until(lambda: inbox[1], 60)[0]

    faults.clear()
    s3.pipe_file(f"{s3_url}/books/b.txt", b"Ivo came too late. Ivo was not read.")
    assert stack.prefect("flow-run", "retry", failed["id"]).returncode == 0
    [retried] = wait_until(lambda: [run for run in ended(api, extract) if run["run_count"] == 2])
    assert retried["state_type"] == "COMPLETED"
    events = rows(Store(parameters["store"]), "extract", "events")
    assert [event["text"] for event in events] == ["Vera lit the lamp", "Vera read a map"]
