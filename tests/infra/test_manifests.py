"""No container engine or Slurm is needed: these are the files' schemas and linters."""

import os
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.helpers import ROOT
from tests.needs import program


@pytest.mark.parametrize(
    "command",
    [
        ["shellcheck", "infra/slurm.sh", "infra/allennlp/build.sh", ".ci/run"],
        ["docker-compose", "--file", "infra/compose.yaml", "config", "--quiet"],
        ["dockerfile-utils", "lint", "infra/Dockerfile"],
    ],
    ids=lambda command: command[0],
)
def test_the_linter_has_nothing_to_say(command):
    keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
    line = [program(command[0]), *command[1:]]
    done = subprocess.run(line, cwd=ROOT, env=os.environ | keys, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_kuberays_pods_are_valid_and_have_the_pinned_ray():
    spec = yaml.safe_load((ROOT / "infra/kuberay.yaml").read_text())["spec"]
    assert f"ray=={spec['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, **group["template"]}
        assert kubernetes_validate.validate(pod, "1.32", strict=True)
