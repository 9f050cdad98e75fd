"""The JSON records of a store. Each carries its format version."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from storage.identity import digest_of
from thenwhat.urls import redact

FORMAT = 1


# A key that a record's class does not know is a damaged one, whose value would else be lost.
KNOWN_KEYS_ONLY = ConfigDict(extra="forbid")
# Text that may quote a URL. What an earlier release stored is redacted as it is read.
Redacted = Annotated[str, AfterValidator(redact)]
_Value = TypeVar("_Value")
# A field that is never stored: `migrations` fills it in as an older record is read.
Migrated = Annotated[_Value, Field(exclude=True)]


class Record(BaseModel):
    format: int = FORMAT


class File(BaseModel, frozen=True, extra="forbid"):
    path: str  # relative to the store
    digest: str
    size: int
    rows: int = 0


class Output(Record):
    """What some work wrote, counted and left out."""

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
