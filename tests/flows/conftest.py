"""One clean run of the whole pipeline, which the other runs start from and are compared with."""

import shutil

import pytest

from tests import faults
from tests.flows.driving import MODELS, watched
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
    made = tmp_path_factory.mktemp("user")
    (made / "storage").mkdir()
    for module in ("tasks.py", "training.py", "flows.py", "storage/__init__.py"):
        (made / module).write_text("raise SystemExit('imported from the working folder')")
    shutil.copytree(SAMPLE, made / "books")
    write_caters(made / "data" / "caters", _STORIES)
    return made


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
def first(folder, command):
    """Both models on two workers, on a temporary Prefect whose database is kept."""
    both = f"--set=models={','.join(MODELS)}"
    keep = ["env", f"PREFECT_HOME={folder / 'prefect'}"]
    done = watched(folder, *command, "--workers=2", both, "--json", sockets=True, under=keep)
    assert done.code == 0, done.stderr
    return done


@pytest.fixture
def copy(folder, first, tmp_path):
    """The finished store, under another root."""
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture
def fresh(folder, first, tmp_path):
    """The user's folder with no store."""
    return shutil.copytree(folder, tmp_path / "new", ignore=lambda *_: ["thenwhat-store"])


@pytest.fixture
def server(stack, first, monkeypatch):
    """Commands use a Prefect server that is already up, which saves each ten seconds."""
    stack.start_server()
    for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME"):
        monkeypatch.setenv(name, stack.settings()[name])
    yield
    faults.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs these apart from the rest, so that what they share is seldom made."""
    for item in items:
        if item.path.parent.name == "flows" and {"first", "stack"} & set(item.fixturenames):
            item.add_marker(pytest.mark.shared_run)
