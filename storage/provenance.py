"""Which code made an artifact."""

import json
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

_LIBRARIES = (
    "thenwhat",
    "torch",
    "transformers",
    "deepspeed",
    "ray",
    "prefect",
    "pyarrow",
    "duckdb",
)


@cache
def library_versions() -> dict[str, str]:
    """Of those that are installed: some platforms have no Ray, DeepSpeed or torch."""
    versions = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def code_commit() -> str | None:
    """The checkout's commit, or the one that pip installed from. A plain wheel has none."""
    checkout = Path(__file__).parent.parent
    if (checkout / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        try:
            return subprocess.check_output(describe, cwd=checkout, text=True).strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    origin = json.loads(metadata.distribution("thenwhat").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "")[:12] or None
