import os
import subprocess
import sys
import urllib.request

import pytest

from thenwhat import environment


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        ({}, "localhost,127.0.0.1,::1"),
        ({"NO_PROXY": ".lab, localhost"}, ".lab,localhost,127.0.0.1,::1"),
        ({"no_proxy": "a", "NO_PROXY": "b"}, "a,b,localhost,127.0.0.1,::1"),
        ({"no_proxy": "*"}, "*"),
    ],
)
def test_loopback_joins_the_users_exceptions(users, expected, no_proxies, monkeypatch):
    for name, value in (users | {"HTTP_PROXY": "http://127.0.0.1:9"}).items():
        monkeypatch.setenv(name, value)
    assert environment.loopback_without_proxy() == {"no_proxy": expected, "NO_PROXY": expected}


def test_a_proxy_from_the_systems_settings_is_kept(no_proxies, monkeypatch):
    assert environment.loopback_without_proxy() == {}
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"https": "http://127.0.0.1:9"})
    assert environment.loopback_without_proxy()["https_proxy"] == "http://127.0.0.1:9"


@pytest.mark.parametrize("cgroup_version", [1, 2])
@pytest.mark.parametrize(("quota", "expected"), [(None, 8), (250000, 2), (50000, 1)])
def test_a_containers_quota_limits_the_cpus(cgroup_version, quota, expected, tmp_path, monkeypatch):
    if cgroup_version == 2:
        (tmp_path / "cpu.max").write_text(f"{quota or 'max'} 100000\n")
    else:
        (tmp_path / "cpu").mkdir()
        (tmp_path / "cpu/cpu.cfs_quota_us").write_text(f"{quota or -1}\n")
        (tmp_path / "cpu/cpu.cfs_period_us").write_text("100000\n")
    monkeypatch.setattr(environment, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    assert environment.usable_cpus() == expected


def test_the_drivers_threads_follow_cpu_affinity():
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), sys.executable]
    code = "from storage.views import THREADS; print(THREADS)"
    assert subprocess.check_output([*pinned, "-c", code], text=True) == "1\n"
