"""The files of an archive, packed or not, read into memory: no name in a tar reaches the disk."""

import lzma
import tarfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from thenwhat.errors import InputError

MAX_BYTES = 4 * 2**30  # BERT-large takes a third of it


def read_members(path: Path, names: Collection[str]) -> dict[str, bytes]:
    """Those of `names` that are there."""
    try:
        return _from_folder(path, names) if path.is_dir() else _from_tar(path, names)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("there is no such file or folder") from None
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError("it is not a tar.gz, or it is cut short or damaged") from None
    except OSError as error:
        raise InputError(f"it is damaged or cannot be read ({error.strerror or error})") from None


def _from_folder(folder: Path, names: Collection[str]) -> dict[str, bytes]:
    present = [name for name in names if (folder / name).is_file()]
    _check_size(sum((folder / name).stat().st_size for name in present))
    return {name: (folder / name).read_bytes() for name in present}


def _from_tar(path: Path, names: Collection[str]) -> dict[str, bytes]:
    found, size = {}, 0
    with tarfile.open(path) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            name = PurePosixPath(member.name)
            if any(map(name.match, names)) and (file := tar.extractfile(member)):
                _check_size(size := size + member.size)
                found[name] = file.read()
        # gzip compares its checksum only at the very end.
        while tar.fileobj and tar.fileobj.read(2**20):
            pass
    # One that was packed again may have everything in a folder.
    configs = (name.parent for name in found if name.name == "config.json")
    root = min(configs, key=lambda folder: len(folder.parts), default=PurePosixPath())
    return {name: found[root / name] for name in names if root / name in found}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")
