"""One reference run of the whole pipeline, which other runs start from and are compared with."""

import os
import shutil
from unittest import mock

import pytest

from flows.temporary_server import temporary_server
from tests import faults
from tests.flows import fork_server
from tests.flows.commands import MODELS, forked, without_store
from tests.helpers import SAMPLE, write_caters

# The first is also in the corpus.
_STORIES = [
    (
        [
            "Omar [found] a kitten under the porch.",
            "Omar [carried] the kitten into the kitchen.",
            "The kitten [drank] a saucer of milk.",
        ],
        [("found", "BEFORE", "carried"), ("carried", "BEFORE", "drank")],
    ),
    (["Una [sold] a horse.", "Una [bought] a van."], [("sold", "BEFORE", "bought")]),
]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A user's folder, with modules named like ours."""
    user = tmp_path_factory.mktemp("user")
    (user / "storage").mkdir()
    for module in ("tasks.py", "training.py", "flows.py", "storage/__init__.py"):
        (user / module).write_text("raise SystemExit('imported from the working folder')")
    shutil.copytree(SAMPLE, user / "books")
    write_caters(user / "data" / "caters", _STORIES)
    return user


@pytest.fixture(scope="session")
def settings(tiny_bart):
    return {
        "ingest.shard_sentences": 30,
        "train.base": str(tiny_bart),
        "train.zero_stage": 2,
        "train.checkpoint_every": 5,
        "retry.first_delay": 1,
    }


@pytest.fixture(scope="session")
def options(settings):
    return ["--preset=demo", *(f"--set={key}={value}" for key, value in settings.items())]


@pytest.fixture(scope="session")
def command(options):
    return ["run", "books", "--data=data", *options]


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    """The environment variables for one Prefect server, the fork server and planned faults."""
    with temporary_server() as prefect:
        variables = prefect | faults.environment(tmp_path_factory.mktemp("faults") / "plan")
        with mock.patch.dict(os.environ, variables):
            fork_server.start()
        yield variables


@pytest.fixture(scope="module", autouse=True)
def _using_services(services):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in services.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def _clearing_faults():
    yield
    faults.clear()


@pytest.fixture(scope="session")
def reference(folder, command, services):
    """An undisturbed run with both models, whose store is in `folder`."""
    with mock.patch.dict(os.environ, services):
        return forked(folder, *command, f"--set=models={','.join(MODELS)}", "--json")


@pytest.fixture
def copy(folder, reference, tmp_path):
    """The finished store, under another root."""
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture
def fresh(folder, reference, tmp_path):
    """The user's folder with no store."""
    return without_store(folder, tmp_path / "new")
