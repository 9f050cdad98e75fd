"""Which files in a store's folder the store wrote. The folder may hold a user's own as well."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from storage.artifacts import Locations
from storage.identity import model_folder
from storage.leases import Lease
from storage.names import MODEL_NAMES, Pointer, Version
from storage.records import Manifest, Output, Record
from storage.runs import RunRecord
from storage.shard_cache import CachedShard
from storage.store import FileInfo, Store

REPORT_PAGE = re.compile(r"<!DOCTYPE html>\s.*<title>thenwhat report", re.DOTALL)
HEAD_BYTES = 1024  # enough of a file to tell whether thenwhat wrote it

_ID, _SHORT, _LONG = (f"[0-9a-f]{{{digits}}}" for digits in (16, 8, 32))
_RUN = r"\d{8}-\d{6}-\d{6}-[0-9a-f]{4}"
_CHECKPOINTS, _STEP = f"checkpoints/{_ID}-{_SHORT}", rf"step-\d{{8}}-{_SHORT}"
_RECORDS: dict[str, type[Record]] = {
    r"versions/v[1-9]\d*": Version,
    f"runs/{_RUN}": RunRecord,
    rf"artifacts/[a-z]+/{_ID}/[1-9]\d*": Manifest,
    f"pool/[a-z]+/{_LONG}": CachedShard,
    f"locations/{_ID}": Locations,
    f"bases/{_ID}": Output,
    f"{_CHECKPOINTS}/(?:finished|{_STEP})": Output,
    f"{_CHECKPOINTS}/progress": Record,
    rf"leases/(?:gc|best|sweep-[^/]+|[a-z]+-{_ID})/[1-9]\d*": Lease,
    f"(?:listings|objects|answers/[0-9a-f]{{2}})/{_LONG}": Record,
}
_OTHER_FILES = re.compile(
    "|".join(
        [
            r"data/(?P<start>[0-9a-f]{2})/(?P=start)[0-9a-f]{62}\.parquet",
            rf"logs/(?:sweep-|doctor-)?{_RUN}\.log",
            rf"{_CHECKPOINTS}/{_STEP}/(?:weights|exp_avg|exp_avg_sq)\.safetensors",
            f"{_CHECKPOINTS}/ray-{_SHORT}/.+",
            rf"tensorboard/[^/]+/{_ID}/events\.out\.tfevents\.[^/]+\.{_SHORT}",
            f"drafts/(?:draft|spill|probe|rehearsal)-{_LONG}[^/]*/.+",
            rf".+\.(?:json|parquet|html)\.{_LONG}\.partial",
        ]
    )
)


def record_kind(path: str) -> type[Record] | None:
    """The class of the record that the store keeps at this path, if it keeps one there."""
    stem = path.removesuffix(".json")
    if stem == path:
        return None
    if stem.startswith("names/") and stem.removeprefix("names/") in MODEL_NAMES:
        return Pointer
    return next((kind for pattern, kind in _RECORDS.items() if re.fullmatch(pattern, stem)), None)


def record_paths(store: Store) -> list[str]:
    folders = ["names", "versions", "runs", "artifacts", "pool", "locations", "bases"]
    folders += ["checkpoints", "leases", "listings", "objects", "answers"]
    return [path for folder in folders for path in store.files_under(folder) if record_kind(path)]


def owned_files(
    store: Store, files: dict[str, FileInfo], in_records: Collection[str]
) -> dict[str, FileInfo]:
    """Those of `files` that the store can tell it wrote, and that no link leads to.

    `in_records` are the files that its records list.
    """
    direct = [path for path in files if not _is_behind_a_link(store, path)]
    models = [path for path in direct if re.fullmatch(f"models/{_ID}/[^/]+", path)]
    owned = {path for path in direct if record_kind(path) or _OTHER_FILES.fullmatch(path)}
    owned |= {path for path in models if path in in_records}
    owned |= _named_by_their_content(store, (path for path in models if path not in owned))
    pages = (path for path in direct if re.fullmatch(r"reports/v[1-9]\d*\.html", path))
    owned |= {path for path in pages if is_our_page(store, path)}
    return {path: info for path, info in files.items() if path in owned}


def is_our_page(store: Store, path: str) -> bool:
    head = store.fs.cat_file(store.path(path), start=0, end=HEAD_BYTES)
    return bool(REPORT_PAGE.match(head.decode(errors="replace").lstrip()))


def _is_behind_a_link(store: Store, path: str) -> bool:
    if store.is_remote:
        return False
    return Path(store.path(path)).resolve() != Path(store.root).resolve() / path


def _named_by_their_content(store: Store, paths: Iterable[str]) -> set[str]:
    """Recognise the files of models that no record lists any more, by hashing them."""
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        _, folder, name = path.split("/")
        digests[folder][name] = store.digest(path)
    return {
        f"models/{folder}/{name}"
        for folder, files in digests.items()
        if model_folder(files) == f"models/{folder}"
        for name in files
    }
