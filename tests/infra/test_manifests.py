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
    keys["PREFECT_API_AUTH_STRING"] = "user:password"
    line = [program(command[0]), *command[1:]]
    done = subprocess.run(line, cwd=ROOT, env=os.environ | keys, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_kuberays_pods_are_valid_and_have_the_pinned_ray():
    spec = yaml.safe_load((ROOT / "infra/kuberay.yaml").read_text())["spec"]
    assert f"ray=={spec['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    for group in [spec["headGroupSpec"], *spec["workerGroupSpecs"]]:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, **group["template"]}
        assert kubernetes_validate.validate(pod, "1.32", strict=True)


def test_kuberays_init_container_gets_rays_token():
    [group] = yaml.safe_load((ROOT / "infra/kuberay.yaml").read_text())["spec"]["workerGroupSpecs"]
    [container] = group["template"]["spec"]["containers"]
    assert "RAY_AUTH_TOKEN" in [variable["name"] for variable in container["env"]]


def test_in_containers_prefect_has_a_password_and_only_s3_leaves_seaweedfs():
    services = yaml.safe_load((ROOT / "infra/compose.yaml").read_text())["services"]
    server = services["prefect"]["environment"]
    password = server["PREFECT_SERVER_API_AUTH_STRING"]
    assert ":?" in password and "*" not in server["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"]
    for client in ("worker", "deploy"):
        assert services[client]["environment"]["PREFECT_API_AUTH_STRING"] == password
    assert "-ip.bind=127.0.0.1" in services["s3"]["command"].split()


def test_the_images_user_can_write_prefects_ui():
    assert "PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/thenwhat/" in (
        (ROOT / "infra/Dockerfile").read_text()
    )
