"""The process in which a Dask worker's thread profiles models.

A model that crashes or hangs takes down only this process. Dask could not stop a hung task, and would
give a crashing one to worker after worker. This side uses the standard library alone; the other side is
`sandboxed.py`.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from typing import Any

Reply = tuple[str, Any]
"""`done` with the pickled result; or `refused`, `failed`, `crashed`, `hung` or `stalled` with a message."""

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Dask makes malloc hand memory back eagerly, and then every NumPy temporary is paged in afresh.
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
# Both settings come before the imports. Ctrl-C reaches the whole process group, but is the client's business.
_PROGRAM = """import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
gc.set_threshold(100_000)
from zooprof.batch.sandboxed import main
main()"""
_START_SECONDS = 300

_lock = threading.Lock()
_idle: dict[str, list["_Sandbox"]] = {}
_running: dict[str, set["_Sandbox"]] = {}
_ended: set[str] = set()


class _Sandbox:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._messages: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(pipe))
        status = self.process.wait()
        self._messages.put(("crashed", f"signal {-status}" if status < 0 else f"exit status {status}"))

    def ask(self, job: bytes, task: bytes | None, timeout: float) -> Reply:
        # From a thread, because writing to a frozen process would block past any timeout.
        threading.Thread(target=self._send, args=((job, task),), daemon=True).start()
        on_storage, patience = True, max(timeout, _START_SECONDS)
        while True:
            try:
                kind, detail = self._messages.get(timeout=patience)
            except queue.Empty:
                return "stalled" if on_storage else "hung", f"no progress for {patience:g} s"
            if kind != "heartbeat":
                return kind, detail
            on_storage, patience = detail, timeout

    def _send(self, request: object) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # The listener reports that the process died.
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()

    def stop(self) -> None:
        assert self.process.stdin
        self.process.kill()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


def warm_up(run_id: str, count: int) -> None:
    """Start sandboxes for workers that will live in this process, so that they load while Dask does."""
    with _lock:
        _idle.setdefault(run_id, []).extend(_Sandbox() for _ in range(count))


def serve(run_id: str, job: bytes, task: bytes | None, timeout: float) -> Reply:
    """Run a task, or with none only check that this worker can take part."""
    with _lock:
        if run_id in _ended:
            return "failed", "the run has ended"
        for known in _idle.values():
            known[:] = [sandbox for sandbox in known if sandbox.process.poll() is None]
        sandbox = _idle[run_id].pop() if _idle.get(run_id) else _Sandbox()
        _running.setdefault(run_id, set()).add(sandbox)
    reply = sandbox.ask(job, task, timeout)
    with _lock:
        _running[run_id].discard(sandbox)
        if reply[0] == "done" and run_id not in _ended:
            _idle.setdefault(run_id, []).append(sandbox)
        else:
            sandbox.stop()
    return reply


def end_run(run_id: str) -> None:
    """Stop this process's sandboxes of a run. Those that nobody stops leave after a minute without work."""
    with _lock:
        _ended.add(run_id)
        sandboxes = [*_idle.pop(run_id, []), *_running.get(run_id, ())]
        for sandbox in sandboxes:
            sandbox.stop()
    for sandbox in sandboxes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            sandbox.process.wait(5)
