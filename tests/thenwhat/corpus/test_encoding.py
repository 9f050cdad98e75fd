import gzip

import pytest

from tests.corpus_files import read
from thenwhat.corpus import read_documents
from thenwhat.corpus.config import ReadingConfig
from thenwhat.corpus.document import Problem
from thenwhat.corpus.encoding import read_text

WIDE_UTFS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
STORY = "Zoë didn’t wait.\nShe left the café.\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", *WIDE_UTFS])
def test_a_story_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end, pack):
    [document] = read(tmp_path, "story.txt", pack(STORY.replace("\n", line_end).encode(encoding)))
    assert document.text == STORY


def test_a_file_that_has_no_setting_is_read_as_a_mac_saved_it(tmp_path):
    (tmp_path / "lines").write_bytes(STORY.encode("mac-roman"))
    assert read_text(tmp_path / "lines") == STORY


def test_another_encoding_is_asked_for_and_then_read(tmp_path):
    [problem] = read(tmp_path, "story.txt", STORY.encode("mac-roman"))
    assert "ingest.encoding=mac-roman" in problem.detail
    [document] = read_documents(tmp_path / "story.txt", ReadingConfig(encoding="mac-roman"))
    assert document.text == STORY
    for name in ("utf-8", "shift-jis", "rot13", "klingon"):
        with pytest.raises(ValueError, match="one-byte"):
            ReadingConfig(encoding=name)


def test_padding_and_colours_are_not_text(tmp_path):
    [document] = read(tmp_path, "story.txt", "\x1b[31mAl woke.\x1b[0m Al left.\0\x1a")
    assert document.text == "Al woke. Al left."


@pytest.mark.parametrize(
    ("content", "cause"),
    [(gzip.compress(STORY.encode())[:-9], "truncated"), (b"\x89PNG\0\0\0\1", "not a text file")],
)
def test_an_unreadable_file_names_its_cause(tmp_path, content, cause):
    [problem] = read(tmp_path, "story.txt", content)
    assert isinstance(problem, Problem)
    assert cause in problem.detail


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", *WIDE_UTFS])
@pytest.mark.parametrize("text", ["Hi", "It cost £5.", "He paid €5 à la carte.", "a: 1\n"])
def test_a_short_file_is_not_misread(tmp_path, text, encoding):
    """The detector's own best guess has "Hi" in UTF-16 as Chinese."""
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a") == text


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE_UTFS])
def test_a_character_may_straddle_the_end_of_the_sample(tmp_path, encoding):
    for length in (*range(253, 257), *range(508, 513), *range(1020, 1025)):
        text = "a" * length + "😀 Al woke."
        (tmp_path / "a").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "a") == text


def test_windows_1252_may_come_late_and_after_utf8(tmp_path):
    ascii_only = "Al woke.\n" * 10_000
    for start in (ascii_only, STORY, "“Go.”\n"):
        [document] = read(tmp_path, "a.txt", start.encode() + STORY.encode("cp1252"))
        assert document.text == start + STORY


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_config_or_input_file_may_be_saved_on_windows(tmp_path, encoding):
    (tmp_path / "a").write_bytes(STORY.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a") == STORY
