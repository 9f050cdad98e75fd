"""The file systems that a store or a corpus may be on: this machine's, and S3."""

import errno
import os
import re
import shutil
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from thenwhat.errors import InputError
from thenwhat.urls import is_http_url, redact

_MIN_FREE_BYTES = 2**20


def is_remote(location: str) -> bool:
    return fsspec.core.split_protocol(location)[0] not in (None, "file")


def open_location(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return a location's file system, and the location as an absolute path or an `s3://` URL."""
    if not is_remote(location):
        return LocalFileSystem(auto_mkdir=True), LocalFileSystem._strip_protocol(location)
    protocol, rest = fsspec.core.split_protocol(location)
    if protocol != "s3":
        raise InputError(f"{protocol}:// is not supported: give a path or an s3:// URL.")
    if re.match(r"[^/]*[:@]", rest) or re.search(r"(?i)\?[\w.%-]+=|&(x-amz-|awsaccesskeyid)", rest):
        # The message must not repeat the URL.
        raise InputError("An s3:// URL may hold no key, port or query: use the usual AWS settings.")
    if not rest or rest.startswith("/"):
        raise InputError(f"{location} names no bucket.")
    _check_s3_endpoint()
    # With cached listings, what another process wrote would stay invisible.
    return fsspec.filesystem("s3", use_listings_cache=False), location.rstrip("/")


def _check_s3_endpoint() -> None:
    """Refuse credentials in the endpoint: botocore ignores them, and quotes them in errors."""
    from botocore.configprovider import ConfiguredEndpointProvider
    from botocore.session import Session

    session = Session()
    profile = session.full_config["profiles"].get(session.profile or "default", {})
    endpoint = ConfiguredEndpointProvider(session.full_config, profile, "s3").provide()
    if endpoint and not (is_http_url(endpoint) and redact(endpoint) == endpoint):
        raise InputError(
            "The S3 endpoint (AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or ~/.aws/config) must be an "
            "http:// or https:// URL with no key or query: use the usual AWS settings for keys."
        )


def size_of(fs: fsspec.AbstractFileSystem, path: str) -> int | None:
    """A file's size, or None if it is missing. Unlike fsspec's `exists`, it raises in an outage."""
    try:
        info = fs.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return None if info["type"] == "directory" else int(info["size"])


def is_permission_error(error: BaseException) -> bool:
    """Whether permission or credentials are lacking, so that a retry cannot help."""
    no_credentials = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")
    read_only = isinstance(error, OSError) and error.errno == errno.EROFS
    return isinstance(error, PermissionError) or read_only or type(error).__name__ in no_credentials


def is_write_conflict(error: OSError) -> bool:
    """Whether a write failed because another got there first."""
    code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
    conditional = ("PreconditionFailed", "ConditionalRequestConflict")
    return isinstance(error, FileExistsError) or code in conditional


def is_storage_error(error: BaseException) -> bool:
    """Whether the disk or S3 failed. s3fs raises OSError for a response, but not for a timeout."""
    return isinstance(error, OSError) or type(error).__module__.startswith(("botocore", "aiohttp"))


def require_free_space(folder: Path) -> None:
    """Raise if the disk is full, to explain a failure that does not say why, such as Prefect's."""
    usage = shutil.disk_usage(folder)
    if usage.total and usage.free < _MIN_FREE_BYTES:  # some mounts report no sizes
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
