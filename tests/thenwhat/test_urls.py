"""No message, log or record shows a URL's credentials or query."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage import runs
from storage.store import Store
from tests.helpers import record_run
from thenwhat.errors import InputError, describe
from thenwhat.urls import redact

URL = "http://bob:s3cret@127.0.0.1:9/api?token=s3cret"
_PUNCTUATION = st.text("/?#@:=%&1a.", max_size=4)


@given(st.sampled_from(["", "http://", "s3://", "https:/", "ray://"]), _PUNCTUATION, _PUNCTUATION)
def test_a_secret_is_hidden_whatever_surrounds_it(scheme, before, after):
    secret = f"{before}s3cret{after}"
    for url in (f"{scheme}bob:{secret}@host:9/path", f"{scheme}host/path?token={secret}"):
        assert "s3cret" not in redact(f"Could not reach '{url}'.")


def test_the_rest_of_a_url_is_kept():
    assert redact(f"No answer ({URL}).") == "No answer (http://***@127.0.0.1:9/api?***)."


@pytest.mark.parametrize(
    "text",
    ["s3://bucket/v1@2/book?.txt", "http://127.0.0.1:9/v1", "Did al@home.txt exist? See a:b."],
)
def test_text_with_no_secret_is_unchanged(text):
    assert redact(text) == text


@pytest.mark.parametrize("kind", [InputError, OSError])
def test_an_error_is_described_without_them(kind):
    assert "http://***@127.0.0.1:9/api?***" in describe(kind(f"Cannot reach {URL}"))


@pytest.mark.parametrize(
    "url", [URL, URL[7:], "s3://bob:s3cret@bucket", "s3://bucket/store?token=s3cret"]
)
def test_such_a_store_is_refused(url):
    with pytest.raises(InputError) as raised:
        Store(url)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("setting", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_CONFIG_FILE"])
def test_such_an_s3_endpoint_is_refused(setting, monkeypatch, tmp_path):
    (config := tmp_path / "config").write_text(f"[default]\nendpoint_url = {URL}\n")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    monkeypatch.setenv(setting, str(config) if setting == "AWS_CONFIG_FILE" else URL)
    with pytest.raises(InputError, match="S3 endpoint") as raised:
        Store("s3://bucket/store")
    assert "s3cret" not in str(raised.value)


def test_an_earlier_releases_run_is_read_without_them(store):
    record_run(store, "r", [runs.StageRecord(stage="ingest")])
    values = json.loads(runs.find_run(store).model_dump_json()) | {"ray": URL, "error": URL}
    values["stages"][0]["error"] = URL
    store.write(runs.record_path("r"), json.dumps(values).encode())
    assert "s3cret" not in runs.find_run(store).model_dump_json()


_LOG_THE_URL = """
import logging, os, sys
from flows.logs import divert_output
from storage.store import Store
divert_output(Store(sys.argv[1]), "run")
try:
    raise OSError(os.environ["PREFECT_API_URL"])
except OSError as error:
    logging.exception("Failed to reach %s", error)
"""


def test_a_runs_log_holds_none(store):
    def log_with(url):
        command = [sys.executable, "-c", _LOG_THE_URL, store.root]
        env = os.environ | {"PREFECT_API_URL": url}
        return subprocess.run(command, env=env, capture_output=True, text=True).stderr

    assert log_with(URL) == ""
    log = store.local_path(runs.log_path("run")).read_text()
    assert log.count("127.0.0.1:9/api") == 2 and "s3cret" not in log
    refusal = log_with("http://bob:s3cret/x@127.0.0.1:9/api")
    assert "PREFECT_API_URL is not" in refusal and "s3cret" not in refusal
