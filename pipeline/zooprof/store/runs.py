"""The published runs of an OUT folder."""

import os
import re
from datetime import UTC, datetime, timedelta

from zooprof.errors import UsageError
from zooprof.store.folders import Folder
from zooprof.store.retry import with_retries

COMMIT_FILE = "runs/part-0.parquet"
"""A run exists once its folder holds this."""

_ID = re.compile(r"r(\d{8}T\d{12})Z-[0-9a-f]{4}")
_TIME = "%Y%m%dT%H%M%S%f"


def run_folder(run_id: str) -> str:
    return f"run={run_id}"


def is_run_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def new_run_id(after: str | None) -> str:
    """An id that sorts after the given one, even if this machine's clock is behind."""
    moment = datetime.now(UTC).replace(tzinfo=None)
    if after and (match := _ID.fullmatch(after)):
        moment = max(moment, datetime.strptime(match[1], _TIME) + timedelta(microseconds=1))
    return f"r{moment.strftime(_TIME)}Z-{os.urandom(2).hex()}"


def run_folders(out: Folder) -> list[str]:
    """Ids of the run folders, oldest first, whether or not they are complete."""
    names = with_retries(out, "list its runs", out.children)
    return [name[4:] for name in names if name.startswith("run=") and is_run_id(name[4:])]


def is_published(out: Folder, run_id: str) -> bool:
    return with_retries(out, "list its runs", lambda: out.exists(f"{run_folder(run_id)}/{COMMIT_FILE}"))


def published_runs(out: Folder) -> list[str]:
    return [run_id for run_id in run_folders(out) if is_published(out, run_id)]


def latest_run(out: Folder) -> str | None:
    return next((run_id for run_id in reversed(run_folders(out)) if is_published(out, run_id)), None)


def require_runs(out: Folder) -> list[str]:
    """The published runs, oldest first. There is at least one."""
    runs = published_runs(out)
    if not runs:
        raise UsageError(f"{out.label}: no finished run here; make one with zooprof run SOURCE -o OUT")
    return runs


def find_run(out: Folder, wanted: str | None) -> str:
    """The run with this id, or with an id that starts so. None and `latest` are the newest."""
    if wanted in (None, "latest"):
        return latest_run(out) or require_runs(out)[-1]
    matches = [run_id for run_id in require_runs(out) if run_id.startswith(str(wanted).removeprefix("run="))]
    if len(matches) != 1:
        problem = f"{len(matches)} runs start with" if matches else "no finished run is called"
        raise UsageError(f"{out.label}: {problem} {wanted!r}; zooprof runs lists them")
    return matches[0]
