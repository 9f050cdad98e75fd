import hashlib
import io
import zipfile

import pytest
from typer.testing import CliRunner

from flows.cli.data import data
from tests.helpers import json_lines, write_caters
from tests.mirror import serving
from thenwhat.errors import InputError

_MCTACO = "CogComp/MCTACO/0ba9b790ad5a87ab3eef0f0cb7819408192f9729/dataset"


@pytest.fixture
def mirror(monkeypatch):
    with serving({}) as server:
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("THENWHAT_MIRROR", server.url)
        yield server


def run(*arguments):
    return CliRunner().invoke(data, [*map(str, arguments)], catch_exceptions=False)


def listed(folder):
    return {row["name"]: row for row in json_lines(run("list", "--data", folder, "--json").stdout)}


def test_a_real_set_is_fetched_and_one_on_request_is_explained(mirror, shared_data, tmp_path):
    real = {name: shared_data / "mctaco" / name for name in listed(tmp_path)["mctaco"]["missing"]}
    mirror.files |= {f"{_MCTACO}/{name}": path.read_bytes() for name, path in real.items()}
    with pytest.raises(InputError, match=f"ask its authors at https.* in {tmp_path}/rocstories"):
        run("fetch", "rocstories", "mctaco", "--data", tmp_path)
    assert (tmp_path / "mctaco/dev_3783.tsv").read_bytes() == real["dev_3783.tsv"].read_bytes()
    states = {name: row["state"] for name, row in listed(tmp_path).items()}
    assert (states["mctaco"], states["caters"]) == ("present", "absent")

    (tmp_path / "mctaco/readme.txt").write_text("mine")
    (tmp_path / "mctaco/dev_3783.tsv").unlink()
    assert listed(tmp_path)["mctaco"]["differing"] == ["readme.txt"]
    assert "mctaco: incomplete (1 missing, 1 differing)" in run("list", "--data", tmp_path).stdout


def test_an_unpinned_file_is_said_to_be_so(mirror, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("news.txt", "<doc_id> 1\n<word> Al woke .\n")
    source = "wenlinyao/EventCommonSenseKnowledge_dissertation/main/event_knowledge_2.0.zip"
    mirror.files[source] = packed.getvalue()
    done = run("fetch", "events-narratives", "--data", tmp_path)
    assert done.stdout == "" and "No commit or checksum is known" in done.stderr
    assert hashlib.sha256(packed.getvalue()).hexdigest() in done.stderr


def test_with_no_folder_the_list_has_no_state():
    assert {row["state"] for row in json_lines(run("list", "--json").stdout)} == {None}
    assert "thenwhat data fetch caters --data DIR" in run("list").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fetch", "mctaco", "catres"], "no data set catres: choose from caters, "),
        (["fetch", "mctaco", "--mirror", "my folder"], "not an http:// or https:// URL"),
        (["chains", "novels"], "choose from caters, matres"),
        (["chains", "caters"], "`thenwhat data fetch caters --data "),
    ],
)
def test_bad_input_is_refused_before_any_request(mirror, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments, "--data", tmp_path)
    assert mirror.asked == []


def test_a_file_is_no_data_folder(mirror, tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(InputError, match="data cannot be used"):
        run("fetch", "mctaco", "--data", tmp_path / "data")


@pytest.mark.slow
def test_chains_are_printed_in_their_true_order(tmp_path):
    story = ["Una [bought] a van.", "Una [sold] a horse."], [("sold", "BEFORE", "bought")]
    write_caters(tmp_path / "caters", [story])
    events = [("sold", "Una sold a horse"), ("bought", "Una bought a van")]
    assert json_lines(run("chains", "caters", "--data", tmp_path).stdout) == [
        {"id": "batch-0", "events": [{"predicate": verb, "text": text} for verb, text in events]}
    ]
