import pytest

from tasks.sources import Source, anchored, confirm_removals, list_corpus
from thenwhat.errors import InputError, PassingFault


def test_a_file_missing_from_a_listing_is_removed_only_if_it_is_gone(store, tmp_path):
    books = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for book in books:
        book.write_text("Al woke.")
    both = [Source(str(book)) for book in books]
    confirm_removals(store, ["books"], both)
    with pytest.raises(PassingFault, match=r"lacks .*b\.txt, which is still there"):
        confirm_removals(store, ["books"], both[:1])
    confirm_removals(store, ["another corpus"], both[:1])
    books[1].unlink()
    confirm_removals(store, ["books"], both[:1])


def test_a_folder_that_was_unmounted_is_no_removal(store):
    corpus, sources = ["/no/disk", "/no/share"], [Source("/no/disk/a"), Source("/no/share/b")]
    confirm_removals(store, corpus, sources)
    with pytest.raises(PassingFault, match="/no/share has lost all its files"):
        confirm_removals(store, corpus, sources[:1])


def test_an_anchored_glob_means_the_same_from_elsewhere(store, tmp_path, monkeypatch):
    (here := tmp_path / "[draft]").mkdir()
    (here / "a.txt").write_text("Al woke.")
    monkeypatch.chdir(here)
    entries = [anchored("*.txt"), anchored("a.txt"), anchored(".")]
    monkeypatch.chdir(tmp_path)
    for entry in entries:
        assert list_corpus([entry], store).sources == [Source(str(here / "a.txt"))]


def test_a_corpus_with_no_file_of_ours_is_empty(store, tmp_path):
    (tmp_path / "cover.png").touch()
    with pytest.raises(InputError, match="empty"):
        list_corpus([str(tmp_path)], store)


@pytest.mark.slow
def test_s3_objects_are_found_and_hashed_like_files(store, s3, s3_url, tmp_path):
    for key in ("a.txt", "deep/b [1].txt", ".hidden/c.txt", "cover.png"):
        s3.pipe_file(f"{s3_url}/books/{key}", b"Al woke.")
    s3.pipe_file(f"{s3_url}/books-2/d.txt", b"Al woke.")

    def names(entry):
        found = list_corpus([f"{s3_url}/{entry}"], store).sources
        return [source.location.rpartition("/")[2] for source in found]

    assert names("books") == names("books/") == names("**/*s/**") == ["a.txt", "b [1].txt"]
    assert names("books/*.txt") == names("books/a.txt") == ["a.txt"]
    assert names("books/deep/b [1].txt") == ["b [1].txt"]
    with pytest.raises(InputError, match="No object matches"):
        names("book")

    def digest():
        return list_corpus([f"{s3_url}/books/a.txt"], store).sources[0].digest(store)

    (tmp_path / "a.txt").write_text("Al woke.")
    assert digest() == digest() == (before := Source(str(tmp_path / "a.txt")).digest(store))
    s3.pipe_file(f"{s3_url}/books/a.txt", b"Al left.")
    assert digest() != before


def test_a_link_that_breaks_is_no_removal(store, tmp_path):
    books, far = tmp_path / "books", tmp_path / "far.txt"
    books.mkdir()
    for path in (far, books / "near.txt"):
        path.write_text("Al ran.")
    (books / "far.txt").symlink_to(far)
    (books / "never.txt").symlink_to(tmp_path / "nothing")

    def confirm():
        confirm_removals(store, [str(books)], list_corpus([str(books)], store).sources)

    confirm()
    confirm()  # what could never be opened is only a bad file
    far.unlink()
    with pytest.raises(PassingFault, match=r"far\.txt can no longer be opened"):
        confirm()
    (books / "far.txt").unlink()
    confirm()
