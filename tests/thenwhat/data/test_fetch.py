import csv
import gzip
import hashlib
import io
import re
import traceback
import zipfile

import pytest
from filelock import FileLock

from tests.mirror import serving
from thenwhat import http_retries
from thenwhat.data import download
from thenwhat.data.catalogue import DataSet, RemoteFile, check_folder, data_sets, find_set
from thenwhat.data.fetch import fetch
from thenwhat.errors import InputError, ThenwhatError, TransientError

TEXT = b"".join(b"Line %02d of a tale.\n" % number for number in range(30))  # 570 bytes
SOURCE = "ann/tales/c0ffee/Fox, A. (Al)/Who? #1: 100%.txt"


def tales(*paths):
    digest = hashlib.sha256(TEXT).hexdigest()[:16]
    return DataSet("tales", "", "", "", [RemoteFile(path, SOURCE, digest, 570) for path in paths])


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(http_retries, "sleep", (taken := []).append)
    return taken


@pytest.fixture
def mirror(monkeypatch, pauses):
    monkeypatch.setenv("no_proxy", "*")
    with serving({SOURCE: TEXT}) as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "it's [data]" / "tales"


def test_only_what_is_missing_is_fetched(mirror, folder):
    wanted = tales("a.txt", "deep/b.txt.gz")
    assert check_folder(wanted, folder).state == "absent"
    assert fetch(wanted, folder, mirror.url) == 2
    assert files_in(folder).keys() == {"a.txt", "deep/b.txt.gz"}
    assert files_in(folder)["a.txt"] == gzip.decompress(files_in(folder)["deep/b.txt.gz"]) == TEXT
    assert fetch(wanted, folder, mirror.url) == 0
    (folder / "a.txt").unlink()
    assert check_folder(wanted, folder).state == "incomplete"
    assert fetch(wanted, folder, mirror.url + "/") == 1
    assert mirror.asked == [(SOURCE, 0)] * 3


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["cut"] * 5, [0, 100, 200, 300, 400, 500]),
        (["cut, no length"], [0, 100]),
        (["cut", "no range"], [0, 100]),
        (["cut, wrong"], [0, 100, 0]),
        (["cut", "moved"], [0, 100, 100]),
    ],
)
def test_a_download_resumes_after_a_fault(mirror, folder, faults, starts):
    mirror.faults += faults
    fetch(tales("a.txt"), folder, mirror.url)
    assert files_in(folder) == {"a.txt": TEXT}
    assert [start for _, start in mirror.asked] == starts


def test_the_next_command_resumes_from_a_partial_file(mirror, folder, pauses):
    mirror.faults += ["cut", "cut, no range", "busy", "busy"]
    with pytest.raises(TransientError, match=r"429 Too Many Requests.*same command"):
        fetch(tales("a.txt"), folder, mirror.url)
    assert pauses == [1, 4, 15]
    assert files_in(folder) == {".a.txt.partial": TEXT[:100]}
    mirror.faults += ["busy"]
    fetch(tales("a.txt"), folder, mirror.url)
    assert (mirror.asked[-1][1], pauses[-1], files_in(folder)) == (100, 7, {"a.txt": TEXT})


@pytest.mark.parametrize(("part", "starts"), [(TEXT, [570]), (TEXT + b"more", [574, 0])])
def test_a_part_that_lacks_nothing_is_checked(mirror, folder, part, starts):
    folder.mkdir(parents=True)
    (folder / ".a.txt.partial").write_bytes(part)
    fetch(tales("a.txt"), folder, mirror.url)
    assert ([start for _, start in mirror.asked], files_in(folder)) == (starts, {"a.txt": TEXT})


def test_a_silent_server_is_given_up(mirror, folder, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUT_SECONDS", 0.05)
    mirror.faults += ["silent"] * 4
    with pytest.raises(TransientError, match="timed out"):
        fetch(tales("a.txt"), folder, mirror.url)


@pytest.mark.parametrize("content", [TEXT.swapcase(), TEXT[:-1], TEXT * 999], ids=len)
def test_other_bytes_are_not_kept(mirror, folder, content):
    mirror.files[SOURCE] = content
    with pytest.raises(ThenwhatError, match="does not have the pinned checksum"):
        fetch(tales("a.txt"), folder, mirror.url)
    assert files_in(folder) == {}


def test_a_mirror_s_password_and_query_are_sent_and_not_shown(mirror, folder):
    url = mirror.url.replace("//", "//me:s3cret@") + "?token=s3cret"
    fetch(tales("a.txt"), folder, url)
    assert mirror.credentials == ("Basic bWU6czNjcmV0", "token=s3cret")
    mirror.files.clear()
    with pytest.raises(ThenwhatError, match=f"get {mirror.url}/ann/tales.*404 Not Found") as raised:
        fetch(tales("b.txt"), folder, url)
    assert "s3cret" not in str(raised.value) and len(mirror.asked) == 2


@pytest.mark.parametrize(
    "url",
    [
        "bob:s3cret@127.0.0.1:9",
        "127.0.0.1:9?s3cret",
        "http://bob:s3cret/x@127.0.0.1:9",
        "http://127.0.0.1:9/s3cret@127.0.0.1:9",
        "http://bob:s3cret too@127.0.0.1:9",
        "ftp://bob:s3cret@127.0.0.1:9",
    ],
)
def test_a_malformed_mirror_is_refused_unquoted(folder, url):
    with pytest.raises(InputError, match="not an http") as raised:
        fetch(tales("a.txt"), folder, url)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_a_name_with_a_carriage_return_is_asked_for_as_it_is_posted(mirror):
    sources = [file.source for file in find_set("novels").files]
    assert not any("\\" in source or "%" in source for source in sources)
    with_return = [source for source in sources if "\r" in source]
    assert len(with_return) == 6
    with download.connect(mirror.url) as client:
        assert "Volume%205%0DJimmy" in download.url_of(client, with_return[0])


@pytest.mark.parametrize("path", ["a.txt", "a.txt.gz"])
def test_a_file_of_the_user_s_is_left_alone(mirror, folder, path):
    folder.mkdir(parents=True)
    (folder / path).write_bytes(b"mine")
    with pytest.raises(InputError, match=f"{path} differs from the posted file: move it"):
        fetch(tales("b.txt", path), folder, mirror.url)
    assert (files_in(folder), mirror.asked) == ({path: b"mine"}, [])


def test_two_commands_do_not_fetch_into_one_folder(mirror, folder):
    with FileLock(folder.with_name(".tales.lock")), pytest.raises(TransientError, match="Another"):
        fetch(tales("a.txt"), folder, mirror.url)


def test_a_zip_with_no_checksum_is_held_to_its_own_crcs(mirror, folder):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("news.txt", TEXT)
    wanted = find_set("events-narratives")
    for damaged in (packed.getvalue().replace(b"Line 07", b"Line 70"), b"<html>Sign in</html>"):
        mirror.files[wanted.files[0].source] = damaged
        with pytest.raises(ThenwhatError, match="is not a whole zip file"):
            fetch(wanted, folder, mirror.url)
    mirror.files[wanted.files[0].source] = packed.getvalue()
    mirror.faults += ["cut"]
    fetch(wanted, folder, mirror.url)
    assert files_in(folder) == {"event_knowledge_2.0.zip": packed.getvalue()}


def test_every_file_but_that_zip_is_pinned():
    files = [
        f for data_set in data_sets().values() for f in data_set.files if isinstance(f, RemoteFile)
    ]
    pinned = (f for f in files if f.digest and re.fullmatch("[0-9a-f]{40}", f.source.split("/")[2]))
    assert [file.path for file in {*files} - {*pinned}] == ["event_knowledge_2.0.zip"]


@pytest.mark.slow
def test_the_catalogue_is_that_of_the_real_files(shared_data):
    # The folder may hold other data too. EventsNarratives is not public.
    for name in data_sets().keys() - {"events-narratives"}:
        listed, folder = find_set(name), shared_data / name
        status = check_folder(listed, folder)
        assert (status.state, status.unlike_reference) == ("present", [])
        about = [folder / "SOURCE.md", *folder.glob("MANIFEST.tsv")]
        notes = "".join(path.read_text() for path in about)
        for file in (file for file in listed.files if isinstance(file, RemoteFile)):
            owner, repository, commit, _ = file.source.split("/", 3)
            assert f"{owner}/{repository}" in notes and commit in notes
            assert file.is_kept_gzipped or (folder / file.path).stat().st_size == file.size
        if listed.files:
            # A release may have further folders, which nothing reads.
            paths = {folder / file.path for file in listed.files}
            there = {path for parent in {p.parent for p in paths} for path in parent.iterdir()}
            assert paths == {path for path in there if path.is_file()} - {*about}
    with (shared_data / "novels" / "MANIFEST.tsv").open() as manifest:
        books = csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE)
        sources = {book["file"]: "{repository}/{commit}/{path}".format(**book) for book in books}
    # The manifest writes a carriage return as a backslash and an r.
    sources = {path: source.replace("\\r", "\r") for path, source in sources.items()}
    assert {file.path: file.source for file in find_set("novels").files} == sources
