import os

import pytest

from storage.identity import digest_of, file_digest
from storage.store import Store
from tasks.ingest.sources import (
    Source,
    absolute_entry,
    confirm_removals,
    content_digest,
    list_corpus,
)
from thenwhat.errors import InputError, TransientError


def test_a_file_missing_from_a_listing_is_removed_only_if_it_is_gone(store, tmp_path):
    books = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for book in books:
        book.write_text("Al woke.")
    both = [Source(str(book)) for book in books]
    confirm_removals(store, ["books"], both)
    with pytest.raises(TransientError, match=r"lacks .*b\.txt, which is still there"):
        confirm_removals(store, ["books"], both[:1])
    confirm_removals(store, ["another corpus"], both[:1])
    books[1].unlink()
    confirm_removals(store, ["books"], both[:1])


def test_a_folder_that_was_unmounted_is_no_removal(store):
    corpus, sources = ["/no/disk", "/no/share"], [Source("/no/disk/a"), Source("/no/share/b")]
    confirm_removals(store, corpus, sources)
    with pytest.raises(TransientError, match="/no/share has lost all its files"):
        confirm_removals(store, corpus, sources[:1])


def test_an_absolute_glob_means_the_same_from_elsewhere(store, tmp_path, monkeypatch):
    (here := tmp_path / "[draft]").mkdir()
    (here / "a.txt").write_text("Al woke.")
    monkeypatch.chdir(here)
    entries = [absolute_entry("*.txt"), absolute_entry("a.txt"), absolute_entry(".")]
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
        sources = list_corpus([f"{s3_url}/{entry}"], store).sources
        return [source.location.rpartition("/")[2] for source in sources]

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


@pytest.mark.slow
def test_an_s3_object_replaced_since_the_listing_is_not_cached_as_the_old(store, s3, s3_url):
    def upload(text):
        s3.pipe_file(f"{s3_url}/a.txt", text)
        return list_corpus([s3_url], store).sources[0]

    listed, replaced = upload(b"Al woke."), upload(b"Al left.")
    assert listed.digest(store) == (wrong := replaced.digest(store))
    assert len(store.files_under("objects")) == 1
    assert upload(b"Al woke.").digest(store) != wrong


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
    with pytest.raises(TransientError, match=r"far\.txt can no longer be opened"):
        confirm()
    (books / "far.txt").unlink()
    confirm()


def test_a_readme_that_an_earlier_release_read_is_not_a_lost_file(store, tmp_path):
    (books := tmp_path / "books").mkdir()
    paths = [books / "README.txt", books / "a.txt"]
    for path in paths:
        path.touch()
    confirm_removals(store, [str(books)], [Source(str(path)) for path in paths])
    listing = list_corpus([str(books)], store)
    confirm_removals(store, [str(books)], listing.sources)
    assert (listing.sources, listing.side_files) == ([Source(str(paths[1]))], [str(paths[0])])


def make_store(url):
    """With a table, a model's vocabulary and a story of the user's."""
    store = Store(str(url))
    store.initialise()
    store.write(f"data/aa/{'a' * 64}.parquet", b"PAR1")
    store.write(f"models/{'a' * 16}/vocab.txt", b"the")
    for path in ("versions/v1.json", "logs/a.log", "reports/v1.html"):
        store.write(path, b"{}")
    store.write("data/mine.txt", b"Al woke.")
    return store


def check_stores_are_skipped(root, store):
    def listed(entry):
        listing = list_corpus([f"{root}/{entry}".rstrip("/")], store)
        return [source.location.rpartition("/")[2] for source in listing.sources], listing.stores

    inner = make_store(f"{root}/inner")
    for name, content in (("a.txt", b"Al woke."), ("store.json", b'{"sells": "tea"}')):
        inner.fs.pipe_file(f"{root}/shop/{name}", content)
    inner.fs.pipe_file(f"{root}/shop/README.txt", b"These are stories.")
    for entry in ("", "*"):
        assert listed(entry) == (["a.txt", "store.json"], [inner.root])
    assert listed("**/*.txt") == (["a.txt"], [inner.root])
    assert listed("shop/README.txt") == (["README.txt"], [])
    for entry in ("inner", "inner/data", "inner/**/*.txt"):
        assert listed(entry) == (["mine.txt"], [inner.root])
    assert listed(f"inner/models/{'a' * 16}/vocab.txt") == (["vocab.txt"], [])
    with pytest.raises(InputError, match="inner is a store"):
        listed("**/*.parquet")


@pytest.mark.parametrize("run_store", ["corpus/inner", "elsewhere"])
def test_a_store_in_a_corpus_is_skipped_but_what_the_user_names_in_it_is_read(tmp_path, run_store):
    check_stores_are_skipped(tmp_path / "corpus", Store(str(tmp_path / run_store)))


@pytest.mark.slow
def test_a_store_under_an_s3_prefix_is_skipped_too(store, s3_url):
    check_stores_are_skipped(f"{s3_url}/corpus", store)


def test_a_store_with_a_corrupt_marker_or_behind_a_link_is_skipped(store, tmp_path):
    inner = make_store(tmp_path / "corpus/inner")
    for name in ("store.json", "runs/a", "artifacts/a"):
        inner.write(name, b"{")
    (tmp_path / "corpus/link").symlink_to(inner.path("models"))
    (tmp_path / "corpus/a.txt").touch()
    sources, _, _, stores = list_corpus([str(tmp_path / "corpus")], store)
    assert (sources, stores) == ([Source(str(tmp_path / "corpus/a.txt"))], [inner.root])


def test_a_stores_files_and_second_paths_that_were_once_listed_are_no_loss(store, tmp_path):
    corpus = [str(folder := tmp_path / "corpus")]
    make_store(folder / "inner")
    (folder / "a.txt").touch()
    (folder / "link").symlink_to(".")
    earlier = [Source(str(folder / name)) for name in ("link/a.txt", "inner/data/mine.txt")]
    confirm_removals(store, corpus, earlier)
    sources, _, _, stores = list_corpus(corpus, store)
    with pytest.raises(TransientError, match=r"mine\.txt"):
        confirm_removals(store, corpus, sources)
    confirm_removals(store, corpus, sources, stores)


def test_a_name_that_is_not_utf8_is_remembered(store, tmp_path):
    book = tmp_path / os.fsdecode(b"caf\xe9.txt")
    book.write_text("Al woke.")
    for _ in range(2):
        confirm_removals(store, [str(book)], list_corpus([str(book)], store).sources)
    assert (
        "caf\\\\xe9.txt"
        in store.fs.cat_file(store.path(f"listings/{digest_of([str(book)])[:32]}.json")).decode()
    )


def test_only_the_files_of_a_changed_reader_get_new_digests(tmp_path):
    for suffix, is_unchanged in (
        (".jsonl", True),
        (".csv", True),
        (".txt", False),
        (".zip", False),
    ):
        (path := tmp_path / f"a{suffix}").touch()
        assert (content_digest(path) == digest_of([file_digest(path), suffix])) == is_unchanged
