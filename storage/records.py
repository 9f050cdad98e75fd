"""The JSON records of a store: their base classes, manifests, and how they are serialised."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from storage.identity import digest_of
from thenwhat.urls import redact

FORMAT = 1
# An unknown key is a corrupt one, and ignoring it would silently lose its value.
KNOWN_KEYS_ONLY = ConfigDict(extra="forbid")
# Text that may quote a URL. What an earlier release stored is redacted as it is read.
Redacted = Annotated[str, AfterValidator(redact)]
_Value = TypeVar("_Value")
# A field that is never stored: `migrations` fills it in as an older record is read.
Migrated = Annotated[_Value, Field(exclude=True)]


class Record(BaseModel):
    """Every record carries its format version, and is stored with a checksum."""

    format: int = FORMAT

    def serialise(self) -> bytes:
        # As in `model_dump_json`, NaN becomes null; but that refuses a path that is not UTF-8.
        values = json.loads(json.dumps(self.model_dump(mode="json")), parse_constant=lambda _: None)
        values["checksum"] = checksum_of(values)
        return as_utf8(json.dumps(values, indent=1, ensure_ascii=False)).encode()


class File(BaseModel, frozen=True, extra="forbid"):
    path: str  # relative to the store
    digest: str
    size: int
    rows: int = 0


class Output(Record):
    """The result of a stage or a shard: its files by table, its counts, and drops by reason."""

    files: dict[str, list[File]] = {}
    counts: dict[str, int] = {}
    drops: dict[str, int] = {}
    details: dict[str, Any] = {}

    @classmethod
    def merge(cls, parts: Iterable["Output"]) -> Self:
        files: dict[str, list[File]] = {}
        counts: Counter[str] = Counter()
        drops: Counter[str] = Counter()
        for part in parts:
            for table, shards in part.files.items():
                files.setdefault(table, []).extend(shards)
            counts.update(part.counts)
            drops.update(part.drops)
        return cls(files=files, counts=dict(counts), drops=dict(drops))

    def content_digest(self) -> str:
        return digest_of({table: [f.digest for f in files] for table, files in self.files.items()})

    def all_files(self) -> list[File]:
        return [file for files in self.files.values() for file in files]

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.files.get(table, []))


class Reference(BaseModel, frozen=True):
    """One attempt at one artifact."""

    stage: str
    artifact: str
    attempt: int
    digest: str

    @property
    def manifest_path(self) -> str:
        return f"artifacts/{self.stage}/{self.artifact}/{self.attempt}.json"


class Manifest(Output):
    """A published artifact: its output, and everything that it was built from."""

    model_config = KNOWN_KEYS_ONLY

    stage: str
    stage_version: int
    artifact: str
    attempt: int
    digest: str
    config: dict[str, Any]
    revisions: dict[str, Any]
    inputs: dict[str, Reference]
    created: str
    seconds: float
    libraries: dict[str, str]
    commit: str | None
    borrowed_files: Migrated[dict[str, list[File]]] = {}  # stand in for tables that it lacks

    def table(self, name: str) -> list[File]:
        """The files of a table, or none if the artifact has no such table."""
        return self.files.get(name, self.borrowed_files.get(name, []))

    def reference(self) -> Reference:
        return Reference.model_validate(self, from_attributes=True)


def checksum_of(values: dict[str, Any]) -> str:
    return digest_of(values)[:16]


def as_utf8(text: str) -> str:
    """Escape each byte of a file's name that is not UTF-8. JSON reads the escapes back."""
    return text.encode(errors="backslashreplace").decode()
