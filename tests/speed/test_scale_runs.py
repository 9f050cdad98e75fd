import pytest

from tests.speed.scale_runs import scratch_folder


def test_the_folder_of_a_run_stays_only_if_it_fails(tmp_path):
    with scratch_folder(tmp_path / "new") as finished:
        (finished / "log").touch()
    with pytest.raises(MemoryError), scratch_folder(tmp_path / "new") as failed:
        (failed / "log").touch()
        raise MemoryError
    assert list(tmp_path.glob("new/*/*")) == [failed / "log"]
