import glob
import os

import pytest

from thenwhat.corpus.discovery import find_files
from thenwhat.errors import InputError


def test_files_folders_and_globs(tmp_path):
    for name in ("a[1].txt", "deep/b.TXT.gz", "NOTES.pdf", "TALES", ".hidden.txt", "out/c.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep" / "loop").symlink_to(tmp_path / "deep")

    def names(*corpus):
        listing = find_files(
            [str(entry) for entry in corpus], exclude=lambda folder: folder.name == "out"
        )
        return [path.name for path in listing.files]

    assert names(tmp_path, tmp_path / "a[1].txt") == ["a[1].txt", "b.TXT.gz"]
    assert names(tmp_path / "*") == ["TALES", "a[1].txt", "b.TXT.gz"]
    assert names(tmp_path / "d*" / "*.gz") == ["b.TXT.gz"]
    with pytest.raises(InputError, match="No file or folder matches"):
        names(tmp_path, tmp_path / "gone.txt")
    assert names(tmp_path / "NOTES.pdf") == []


@pytest.mark.parametrize(
    "pattern", ["", "**", "**/*.jsonl", "**/**/*.jsonl", "*/" * 30 + "*.jsonl"]
)
def test_a_symlink_loop_gives_each_file_once(tmp_path, pattern):
    (tmp_path / "x.jsonl").touch()
    for name in "ab":
        (tmp_path / name).symlink_to(".")
    assert [path.name for path in find_files([str(tmp_path / pattern)]).files] == ["x.jsonl"]


@pytest.mark.parametrize("pattern", ["**/*.txt", "*/*/*", "a/**/c.txt", "[ab]/*.txt", "*/../d.txt"])
def test_a_glob_matches_what_pythons_does(tmp_path, monkeypatch, pattern):
    for name in ("d.txt", "a/c.txt", "a/b/c.txt", "a/.b/c.txt", "b/.c.txt", "b/e.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    expected = {os.path.abspath(path) for path in glob.glob(pattern, recursive=True)}
    assert [str(path) for path in find_files([pattern]).files] == sorted(expected)


def test_what_describes_a_corpus_is_read_only_if_it_is_named(tmp_path):
    side_files = ["LICENSE", "LICENSE-MIT.txt", "README.md", "Readme.TXT", "SOURCE.md"]
    side_files += ["cache-0123456789abcdef.arrow", "dataset_info.json", "state.json"]
    stories = ["data-00000-of-00001.arrow", "license-to-fish.md", "notice.txt", "web.log.2.gz"]
    for name in (*side_files, *stories):
        (tmp_path / name).touch()
    for entry in (tmp_path, tmp_path / "*"):
        listing = find_files([str(entry)])
        assert [path.name for path in listing.files] == stories
        assert [path.name for path in listing.side_files] == side_files
    listing = find_files([str(tmp_path), str(readme := tmp_path / "README.md")])
    assert (readme in listing.files, readme in listing.side_files) == (True, False)
