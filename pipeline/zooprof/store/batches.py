"""What is kept about each finished batch, so that a later run can carry it over.

These records only save work. One that is missing or unreadable costs a fresh profile, never a result.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from zooprof.store.folders import Folder
from zooprof.store.retry import with_retries
from zooprof.store.runs import run_folder
from zooprof.store.schemas import Partition

INDEX_FILE = "_batches/index.msgpack"
"""In a run's folder: all its batches. In a staged batch's folder: that batch, written last."""

_NUMBER = re.compile(r"\b\d(?:[\d,]*\d)?\b")
_CAUSES_KEPT = 50

Record = TypeVar("Record")


class SourceFile(msgspec.Struct, array_like=True, gc=False):
    path: bytes
    """Below SOURCE. Bytes, because a file's name need not be valid UTF-8."""
    size: int
    stamp: str
    """Changes when the file does: its modification times or its ETag."""
    input_shapes: str = ""
    """The user's input shapes that apply to it."""
    problem: str | None = None
    """Why discovery already knows that it cannot be read."""

    @property
    def name(self) -> str:
        return self.path.decode(errors="backslashreplace")


class Outcome(msgspec.Struct, array_like=True, gc=False):
    """One row of `models`, as far as a run's summary needs it."""

    model: str
    status: str
    cause: str | None = None
    n_operators: int = 0
    flags_used: tuple[str, ...] = ()


class ProfiledFile(msgspec.Struct, array_like=True, gc=False):
    file: SourceFile
    sha256: str | None
    outcomes: list[Outcome]
    lasting: bool = True
    """False where the outcome may be the machine's fault, so that the next run tries again."""


class Tally(msgspec.Struct):
    statuses: dict[str, int] = {}
    n_operators: int = 0
    causes: dict[str, dict[str, int]] = {}
    """By status: how many models have each cause."""
    flags_used: set[str] = set()

    @classmethod
    def of(cls, files: Iterable[ProfiledFile]) -> "Tally":
        outcomes = [outcome for file in files for outcome in file.outcomes]
        causes: dict[str, Counter[str]] = {}
        for outcome in outcomes:
            if outcome.cause:
                causes.setdefault(outcome.status, Counter())[_NUMBER.sub("N", outcome.cause[:200])] += 1
        return cls(
            statuses=dict(Counter(outcome.status for outcome in outcomes)),
            n_operators=sum(outcome.n_operators for outcome in outcomes),
            causes={status: dict(found.most_common(_CAUSES_KEPT)) for status, found in causes.items()},
            flags_used={flag for outcome in outcomes for flag in outcome.flags_used},
        )

    @property
    def n_models(self) -> int:
        return sum(self.statuses.values())

    def add(self, other: "Tally") -> None:
        self.statuses = dict(Counter(self.statuses) + Counter(other.statuses))
        self.n_operators += other.n_operators
        self.flags_used |= other.flags_used
        for status, found in other.causes.items():
            merged = Counter(self.causes.get(status, {})) + Counter(found)
            self.causes[status] = dict(merged.most_common(_CAUSES_KEPT))


class StoredBatch(msgspec.Struct):
    id: str
    """A hash of the settings, the source and the batch's files with their stamps."""
    settings: str
    source: str
    start: bytes
    end: bytes | None
    """It held the paths from `start` up to `end`, where the next batch starts."""
    folder: str
    sizes: dict[str, int]
    """Its parts and its manifest, by their path below `folder`."""
    tally: Tally
    lasting: bool


def part_path(partition: Partition, batch_id: str) -> str:
    return f"{partition.folder}/part-{batch_id}.parquet"


def manifest_path(batch_id: str) -> str:
    return f"_batches/{batch_id}.msgpack"


def write_record(out: Folder, path: str, record: object) -> int:
    data = msgspec.msgpack.encode(record)
    with_retries(out, f"write {path}", lambda: out.write(path, data))
    return len(data)


def _read_list(out: Folder, path: str, kind: type[list[Record]]) -> list[Record]:
    try:
        data = with_retries(out, f"read {path}", lambda: out.read(path), (FileNotFoundError,))
        return msgspec.msgpack.decode(data, type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def read_manifest(out: Folder, batch: StoredBatch) -> list[ProfiledFile]:
    return _read_list(out, f"{batch.folder}/{manifest_path(batch.id)}", list[ProfiledFile])


def batches_below(out: Folder, top: str) -> list[StoredBatch]:
    """The batches at any depth below a folder whose files are all there, each at its recorded size."""
    sizes = with_retries(out, f"list {top}", lambda: out.sizes(top))
    whole = []
    for prefix in [path.removesuffix(INDEX_FILE) for path in sorted(sizes) if path.endswith(INDEX_FILE)]:
        for batch in _read_list(out, f"{top}/{prefix}{INDEX_FILE}", list[StoredBatch]):
            if all(sizes.get(prefix + path) == size for path, size in batch.sizes.items()):
                batch.folder = f"{top}/{prefix}".rstrip("/")
                whole.append(batch)
    return whole


def batches_of_run(out: Folder, run_id: str) -> list[StoredBatch]:
    return batches_below(out, run_folder(run_id))
