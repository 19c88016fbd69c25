"""Remove old runs, and what dead runs left behind. Whatever a live run may need stays."""

import contextlib
import os
from collections.abc import Collection

from zooprof.errors import UsageError
from zooprof.store.batches import StoredBatch, batches_below
from zooprof.store.folders import Folder, LocalFolder, Location, open_folder
from zooprof.store.leases import STAGING, live_leases, staging_folder
from zooprof.store.publishing import point_at_latest
from zooprof.store.retry import with_retries
from zooprof.store.runs import COMMIT_FILE, is_published, is_run_id, require_runs, run_folder, run_folders


def prune(out: Location | Folder, keep: int) -> list[str]:
    """Remove all but the newest `keep` runs, and return the ids of those removed."""
    if keep < 1:
        raise UsageError(f"cannot keep {keep} runs: keep at least 1")
    folder = open_folder(out)
    old = require_runs(folder)[:-keep]
    # A run that was killed just after publishing may have left the pointers on an old run.
    point_at_latest(folder)
    in_use = {lease.base for lease in live_leases(folder).values()}
    removed = [run_id for run_id in old if run_id not in in_use]
    for run_id in removed:
        _remove_run(folder, run_id)
    return removed


def _remove_run(out: Folder, run_id: str) -> None:
    """The run stops existing first, so that no reader sees a part of it."""
    target = run_folder(run_id)

    def withdraw() -> str:
        if not isinstance(out, LocalFolder):
            out.delete(f"{target}/{COMMIT_FILE}")
            return target
        os.makedirs(out.path(STAGING), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.rename(out.path(target), out.path(staging_folder(f"{run_id}.pruned")))
        return staging_folder(f"{run_id}.pruned")

    remove_folder(out, with_retries(out, f"remove {run_id}", withdraw))


def abandoned_batches(out: Folder) -> list[StoredBatch]:
    """The batches that dead runs finished, oldest run first."""
    names = [name for name in _children(out, STAGING) if is_run_id(name)]
    alive = live_leases(out)
    found = [
        batch for name in names if name not in alive for batch in batches_below(out, staging_folder(name))
    ]
    # A snapshot that was about to be published lists batches too, but only as links to these.
    return [batch for batch in found if batch.folder.rpartition("/")[2].startswith(batch.id)]


def clear_leftovers(out: Folder, own_run: str, keep: Collection[str] = ()) -> None:
    """Clear dead runs' files but for the batch folders in `keep`.

    Does nothing while another run is alive, because that one may have taken over those batches.
    """
    staged = [name for name in _children(out, STAGING) if name != own_run]
    unfinished = (
        [] if isinstance(out, LocalFolder) else [i for i in run_folders(out) if not is_published(out, i)]
    )
    if not (staged or unfinished) or live_leases(out).keys() - {own_run}:
        return
    for run_id in unfinished:
        # It may have been published between the listing and the look at the leases.
        if not is_published(out, run_id):
            remove_folder(out, run_folder(run_id))
    for name in staged:
        if is_run_id(name.removesuffix(".pruned")):
            _clear_staging(out, staging_folder(name), keep)


def _clear_staging(out: Folder, folder: str, keep: Collection[str]) -> None:
    inside = [f"{folder}/{name}" for name in _children(out, folder)]
    unwanted = [path for path in inside if path not in keep]
    for path in [folder] if len(unwanted) == len(inside) else unwanted:
        remove_folder(out, path)


def _children(out: Folder, folder: str) -> list[str]:
    return with_retries(out, f"list {folder}", lambda: out.children(folder))


def remove_folder(out: Folder, folder: str) -> None:
    with_retries(out, f"remove {folder}", lambda: out.remove(folder))
