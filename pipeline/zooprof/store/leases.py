"""Which runs are under way in an OUT folder.

Nothing waits for a lease. Each run writes only below its own staging folder, and the lease keeps others
from clearing what the run still needs. So a dead run blocks nothing, and two live ones both finish.
"""

import contextlib
import os
import platform
import threading
import time
from collections.abc import Iterator

import msgspec

from zooprof.store.folders import Folder
from zooprof.store.retry import with_retries

STAGING = "_staging"
RENEW_SECONDS = 30
EXPIRY_SECONDS = 600


class Lease(msgspec.Struct):
    run_id: str
    base: str | None
    """The published run from which it carries results."""
    host: str
    pid: int
    renewed_at: float

    def is_alive(self) -> bool:
        if time.time() - self.renewed_at > EXPIRY_SECONDS:
            return False
        if self.host != _host():
            return True
        import psutil

        try:
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def staging_folder(run_id: str) -> str:
    return f"{STAGING}/{run_id}"


def _lease_path(run_id: str) -> str:
    return f"{staging_folder(run_id)}/lease.json"


def _host() -> str:
    """Containers may share a host name and still not see each other's processes."""
    namespace = "/proc/self/ns/pid"
    return f"{platform.node()} {os.readlink(namespace) if os.path.islink(namespace) else ''}"


@contextlib.contextmanager
def holding_lease(out: Folder, run_id: str, base: str | None) -> Iterator[None]:
    stopped = threading.Event()

    def write() -> None:
        out.write(
            _lease_path(run_id), msgspec.json.encode(Lease(run_id, base, _host(), os.getpid(), time.time()))
        )

    def keep_renewing() -> None:
        while not stopped.wait(RENEW_SECONDS):
            with contextlib.suppress(Exception):  # The lease outlasts many missed renewals.
                write()

    with_retries(out, "write here", write)
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        stopped.set()
        renewer.join()
        with contextlib.suppress(Exception):  # It expires by itself.
            out.delete(_lease_path(run_id))


def live_leases(out: Folder) -> dict[str, Lease]:
    leases = {}
    for run_id in with_retries(out, f"list {STAGING}", lambda: out.children(STAGING)):
        if (lease := _read_lease(out, run_id)) and lease.is_alive():
            leases[run_id] = lease
    return leases


def _read_lease(out: Folder, run_id: str) -> Lease | None:
    missing = (FileNotFoundError, NotADirectoryError)
    try:
        data = with_retries(out, "read a lease", lambda: out.read(_lease_path(run_id)), missing)
        return msgspec.json.decode(data, type=Lease)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None
