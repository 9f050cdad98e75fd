import tarfile
from pathlib import Path

import pytest

from storage.store import DEFAULT_STORE, Store
from tests.compatibility.freeze import FOLDER


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def frozen(request, tmp_path, monkeypatch):
    """The store that a release wrote, unpacked in the working folder beside its inputs."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    for record in tmp_path.rglob("*.json"):
        record.write_text(
            record.read_text("utf-8").replace(f'"{FOLDER}/', f'"{tmp_path}/'), "utf-8"
        )
    monkeypatch.chdir(tmp_path)
    return Store(DEFAULT_STORE)
