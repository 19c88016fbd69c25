"""Make finished batches a run, in one step that either happens or does not."""

import contextlib
import os
from collections.abc import Sequence

from zooprof.errors import RunError
from zooprof.store.arrow import Converter
from zooprof.store.batches import INDEX_FILE, StoredBatch, write_record
from zooprof.store.folders import Folder, LocalFolder
from zooprof.store.leases import staging_folder
from zooprof.store.parts import close_parquet, open_parquet
from zooprof.store.retry import with_retries
from zooprof.store.runs import COMMIT_FILE, latest_run, run_folder
from zooprof.store.schemas import RUNS


def publish(out: Folder, run_id: str, batches: Sequence[StoredBatch], run_row: dict[str, object]) -> None:
    """Locally the step is a rename. An object store has none, so there it is writing the `runs` table."""
    final = run_folder(run_id)
    draft = f"{staging_folder(run_id)}/snapshot" if isinstance(out, LocalFolder) else final
    copies = [(f"{batch.folder}/{path}", f"{draft}/{path}") for batch in batches for path in batch.sizes]
    with_retries(out, "gather the run's parts", lambda: out.duplicate(copies))
    write_record(out, f"{draft}/{INDEX_FILE}", batches)
    _check_whole(out, draft, batches)
    with_retries(out, "write the runs table", lambda: _write_run_row(out, f"{draft}/{COMMIT_FILE}", run_row))
    if draft != final:
        with_retries(out, "publish the run", lambda: os.rename(out.path(draft), out.path(final)))
    point_at_latest(out)


def _check_whole(out: Folder, folder: str, batches: Sequence[StoredBatch]) -> None:
    found = with_retries(out, "list the run's parts", lambda: out.sizes(folder))
    for batch in batches:
        for path, size in batch.sizes.items():
            if found.get(path) != size:
                raise RunError(f"{out.label}: {path} changed or went missing, so the run was not published")


def _write_run_row(out: Folder, path: str, row: dict[str, object]) -> None:
    with out.creating(path) as draft:
        writer = open_parquet(draft, RUNS.name)
        try:
            writer.write_table(Converter().table(RUNS.name, {name: [value] for name, value in row.items()}))
        finally:
            close_parquet(writer)


def point_at_latest(out: Folder) -> None:
    """Looks again after writing, so that of two runs that finish together the newer one wins."""
    pointed = None
    while (newest := latest_run(out)) and newest != pointed:
        _point_at(out, newest)
        pointed = newest


def _point_at(out: Folder, run_id: str) -> None:
    if isinstance(out, LocalFolder):
        draft = out.path(f".latest-{os.urandom(4).hex()}")
        with contextlib.suppress(OSError):  # Not every file system has symlinks.
            os.symlink(run_folder(run_id), draft)
        if os.path.islink(draft):
            try:
                os.replace(draft, out.path("latest"))
            except OSError as error:
                os.unlink(draft)
                raise RunError(
                    f"{out.label}: cannot point latest at {run_id}: {out.explain(error)}"
                ) from None
    with_retries(out, "write LATEST", lambda: out.write("LATEST", run_id.encode()))
