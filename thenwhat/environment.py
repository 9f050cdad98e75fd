"""What thenwhat takes from the process's environment, and what it sets there."""

import contextlib
import os
import urllib.request
from pathlib import Path

SUPPORTED_PLATFORMS = "Python 3.11 to 3.14, on Linux (or WSL) or a Mac with Apple silicon"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CGROUP = Path("/sys/fs/cgroup")
# The files that hold the quota and its period, under cgroup v2 and v1.
_CPU_QUOTAS = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def cache_home() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def usable_cpus() -> int:
    """How many CPUs this process may use, under Slurm, `taskset` or a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in _CPU_QUOTAS:
        with contextlib.suppress(OSError, ValueError):  # with no limit, the quota is "max" or -1
            quota, period = map(int, " ".join((_CGROUP / f).read_text() for f in files).split())
            if quota > 0:
                count = min(count or 1, quota // period)
    return count or 1


def loopback_without_proxy() -> dict[str, str]:
    """Environment variables that keep calls to this machine away from the user's proxy."""
    proxies = urllib.request.getproxies()
    if not proxies.keys() - {"no"}:
        return {}
    listed = f"{os.environ.get('no_proxy', '')},{os.environ.get('NO_PROXY', '')}"
    hosts = [*listed.replace(",", " ").split(), *_LOOPBACK]
    no_proxy = "*" if "*" in hosts else ",".join(dict.fromkeys(hosts))
    # Once any such variable is set, Python no longer asks macOS or Windows for their proxies.
    system_proxies = {
        f"{scheme}_proxy": proxies[scheme]
        for scheme in proxies.keys() - urllib.request.getproxies_environment().keys()
    }
    return system_proxies | {"no_proxy": no_proxy, "NO_PROXY": no_proxy}


def disable_hub_kernels() -> None:
    """On CUDA, transformers would otherwise download code from the model hub and run it."""
    os.environ.setdefault("USE_HUB_KERNELS", "NO")


def limit_kernel_cache() -> None:
    """Keep oneDNN from caching a kernel for each batch's new shapes, which fragments the heap."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
