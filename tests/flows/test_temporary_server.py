import gzip
import os
import sqlite3
import stat
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest

from flows.temporary_server import temporary_server
from tests import faults
from thenwhat.errors import ThenwhatError

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_HOME", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "thenwhat"


def client_of(settings):
    credentials = tuple(settings["PREFECT_API_AUTH_STRING"].split(":"))
    return httpx.Client(base_url=settings["PREFECT_API_URL"], auth=credentials, timeout=60)


def test_the_server_is_private_and_each_start_has_an_empty_database(cache):
    with temporary_server() as first, client_of(first) as client:
        assert client.post("/flows/", json={"name": "mine"}).status_code == 201
        assert client.post("/flows/filter", json={}, auth=None).status_code == 401
        foreign = {"Origin": "https://example.org"}
        assert "access-control-allow-origin" not in client.get("/health", headers=foreign).headers
        commands = [" ".join(child.cmdline()) for child in psutil.Process().children()]
        assert not any(first["PREFECT_API_AUTH_STRING"] in command for command in commands)
        home = Path(first["PREFECT_HOME"])
        assert (home / "prefect.db").exists() and home.parent == Path(tempfile.gettempdir())
        assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert not home.exists()

    [template] = cache.iterdir()
    saved = template.stat().st_mtime_ns
    with temporary_server() as second, client_of(second) as client:
        assert client.post("/flows/filter", json={}).json() == []
    assert second["PREFECT_API_AUTH_STRING"] != first["PREFECT_API_AUTH_STRING"]
    assert template.stat().st_mtime_ns == saved

    template.write_bytes(template.read_bytes()[:1000])
    with temporary_server(), closing(sqlite3.connect(":memory:")) as database:
        (cache / "copy.db").write_bytes(gzip.decompress(template.read_bytes()))
        database.execute("ATTACH ? AS copy", [str(cache / "copy.db")])
        assert database.execute("SELECT count(*) FROM flow_run").fetchall() == [(0,)]


def test_a_corrupt_database_of_the_users_is_named_and_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    content = b"What a failing disk left of it. " * 100
    (tmp_path / "prefect.db").write_bytes(content)
    with pytest.raises(ThenwhatError, match=f"database in {tmp_path}"), temporary_server():
        pass
    assert (tmp_path / "prefect.db").read_bytes() == content


def test_a_disk_too_full_for_the_database_is_named(tmp_path, monkeypatch):
    with faults.small_disk(tmp_path / "disk") as disk:
        monkeypatch.setattr(tempfile, "tempdir", os.fspath(disk))
        with pytest.raises(OSError, match="No space left"), temporary_server():
            pass


def test_braces_in_a_tasks_name_are_only_text():
    code = """
from flows.embedded import start_prefect

start_prefect()
from prefect.runtime import task_run
from tasks.config import RetryConfig
from tasks.runtime.stage import retrying

print(retrying(lambda: task_run.name, "pointer on my{x}", RetryConfig(times=0))())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "pointer on my{x}\n"
