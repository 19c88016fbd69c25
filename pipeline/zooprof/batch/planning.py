"""Cut the stream of files into batches of about equal work, at the same places as last time."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

import msgspec

from zooprof.store.batches import SourceFile, StoredBatch

# Work is measured in bytes. A model's fixed cost is about that of reading and hashing this many.
WORK_PER_FILE = 200_000
LEAST_WORK = 64 * WORK_PER_FILE
MOST_WORK = 12_000 * WORK_PER_FILE
"""Some 8,000 small models: parts large enough to query fast, and little to lose with a worker."""
_LOOK_AHEAD_FILES = 200_000


class Batch(msgspec.Struct):
    id: str
    start: bytes
    end: bytes | None
    files: list[SourceFile]
    earlier: list[StoredBatch]
    """Finished batches that may hold some of its files."""

    @property
    def finished(self) -> StoredBatch | None:
        """An earlier batch of exactly these files."""
        return next((batch for batch in self.earlier if batch.id == self.id and batch.lasting), None)


def work_of(files: Iterable[SourceFile]) -> int:
    return sum(file.size + WORK_PER_FILE for file in files)


class Planner:
    def __init__(
        self, fingerprint: str, published: Sequence[StoredBatch], staged: Sequence[StoredBatch], wanted: int
    ) -> None:
        """`fingerprint` stands for the settings and the source. `staged` are an interrupted run's batches."""
        self._fingerprint, self._wanted = fingerprint.encode(), wanted
        self._earlier = [*published, *staged]
        bounds = {bound for batch in self._earlier for bound in (batch.start, batch.end) if bound}
        self._cuts = sorted(bound for bound in bounds if not any(_splits(bound, batch) for batch in staged))

    def batches(self, files: Iterator[SourceFile]) -> Iterator[Batch]:
        ahead = self._look_ahead(files)
        target = min(max(work_of(ahead) // self._wanted, LEAST_WORK), MOST_WORK)
        group: list[SourceFile] = []
        start, work, next_cut = b"", 0, 0
        for file in chain(ahead, files):
            at_cut = next_cut < len(self._cuts) and file.path >= self._cuts[next_cut]
            if at_cut:
                next_cut = bisect_right(self._cuts, file.path)
            # What is left of a batch whose files were mostly removed joins the next one.
            if group and at_cut and (work >= target // 8 or self._batch(start, file.path, group).finished):
                yield from self._split(start, file.path, group, target)
                group, start, work = [], file.path, 0
            elif work > 2 * MOST_WORK and len(group) > 1:
                head = _even_pieces(group, max(work // target, 2))[0]
                group, work = group[len(head) :], work - work_of(head)
                yield self._batch(start, group[0].path, head)
                start = group[0].path
            group.append(file)
            work += file.size + WORK_PER_FILE
        if group:
            yield from self._split(start, None, group, target)

    def _look_ahead(self, files: Iterator[SourceFile]) -> list[SourceFile]:
        """Enough of the zoo to tell how large a batch should be."""
        ahead, work = [], 0
        for file in files:
            ahead.append(file)
            work += file.size + WORK_PER_FILE
            if work >= self._wanted * MOST_WORK or len(ahead) >= _LOOK_AHEAD_FILES:
                break
        return ahead

    def _split(
        self, start: bytes, end: bytes | None, group: list[SourceFile], target: int
    ) -> Iterator[Batch]:
        whole = self._batch(start, end, group)
        count = 1 if whole.finished else round(work_of(group) / target)
        if count <= 1:
            yield whole
            return
        pieces = _even_pieces(group, count)
        inner = [piece[0].path for piece in pieces[1:]]
        yield from map(self._batch, [start, *inner], [*inner, end], pieces)

    def _batch(self, start: bytes, end: bytes | None, files: list[SourceFile]) -> Batch:
        batch_id = hashlib.sha256(self._fingerprint + msgspec.msgpack.encode(files)).hexdigest()[:16]
        first, last = files[0].path, files[-1].path
        earlier = [old for old in self._earlier if old.start <= last and (old.end is None or first < old.end)]
        return Batch(batch_id, start, end, files, earlier)


def _splits(bound: bytes, batch: StoredBatch) -> bool:
    return batch.start < bound and (batch.end is None or bound < batch.end)


def _even_pieces(files: list[SourceFile], count: int) -> list[list[SourceFile]]:
    """Consecutive pieces, none empty. Each file goes where its middle falls."""
    works = [file.size + WORK_PER_FILE for file in files]
    total = sum(works)
    pieces: list[list[SourceFile]] = [[] for _ in range(min(count, len(files)))]
    for file, work, done in zip(files, works, accumulate(works), strict=True):
        pieces[(done - work // 2) * len(pieces) // total].append(file)
    return [piece for piece in pieces if piece]
