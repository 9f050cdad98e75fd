"""Where Ray or torch cannot be installed, the rest installs and says what is missing."""

import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from storage import artifacts
from tasks.runtime.cluster import require_ray
from tests.helpers import ROOT, SAMPLE
from thenwhat.errors import ThenwhatError

_PIPELINE, _TORCH = {"ray", "deepspeed"}, {"torch", "accelerate"}


@pytest.mark.parametrize(
    ("system", "machine", "python", "left_out"),
    [
        ("linux", "x86_64", "3.11", set()),
        ("linux", "aarch64", "3.14", set()),
        ("darwin", "arm64", "3.13", set()),
        ("win32", "AMD64", "3.13", _PIPELINE),
        ("darwin", "x86_64", "3.13", _PIPELINE | _TORCH),
        ("linux", "x86_64", "3.15", _PIPELINE | _TORCH),
    ],
)
def test_the_install_leaves_out_what_cannot_work(system, machine, python, left_out):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    marked = (r for r in map(Requirement, project["dependencies"]) if r.marker)
    excluded = {r.name for r in marked if not r.marker.evaluate(platform)}
    assert excluded - {"backports.zstd"} == left_out  # which Python 3.14 has built in


@pytest.mark.parametrize(
    ("missing", "arguments"),
    [
        ("ray", ["extract", SAMPLE]),
        ("ray", ["doctor"]),
        ("ray", ["sweep", SAMPLE, "--name=a", "--vary=train.seed=0,1"]),
        ("torch", ["events", SAMPLE / "the-ferry.txt"]),
    ],
)
def test_a_command_says_in_one_line_what_it_needs(missing, arguments, tmp_path):
    code = f"import sys; sys.modules[{missing!r}] = None; from flows.cli import main; main()"
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert f"needs {missing}" in done.stderr.lower() and "Python 3.11 to 3.14" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_pipeline_is_refused_on_windows_even_with_ray(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ThenwhatError, match="WSL"):
        require_ray()


def test_an_artifact_records_only_the_libraries_that_are_installed(monkeypatch):
    monkeypatch.setattr(artifacts, "_LIBRARIES", ("pyarrow", "not-installed"))
    assert artifacts.library_versions.__wrapped__() == {"pyarrow": metadata.version("pyarrow")}
