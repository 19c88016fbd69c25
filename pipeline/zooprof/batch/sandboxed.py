"""The inside of a sandbox: run the tasks that arrive on standard input, and answer on standard output."""

import faulthandler
import os
import pickle
import sys
import threading
import time

from zooprof.batch.job import Job
from zooprof.batch.sandbox import Reply
from zooprof.batch.task import run_task
from zooprof.errors import ZooprofError

_IDLE_SECONDS = 60
_HEARTBEAT_SECONDS = 0.2


class _Channel:
    def __init__(self) -> None:
        # Whatever a plug-in prints must stay out of the answers.
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._discard = os.open(os.devnull, os.O_WRONLY)
        self._lock = threading.Lock()
        self._last_beat, self._on_storage = 0.0, True
        self.timeout = 0.0

    def send(self, reply: Reply) -> None:
        try:
            with self._lock:
                pickle.dump(reply, self._pipe)
                self._pipe.flush()
        except OSError:
            os._exit(0)  # The worker is gone.

    def exit_after(self, seconds: float) -> None:
        """For when the worker is gone and cannot kill us. This timer needs no GIL."""
        faulthandler.dump_traceback_later(seconds, exit=True, file=self._discard)

    def heartbeat(self, on_storage: bool, force: bool = False) -> None:
        now = time.monotonic()
        if force or on_storage != self._on_storage or now - self._last_beat > _HEARTBEAT_SECONDS:
            self._last_beat, self._on_storage = now, on_storage
            self.exit_after(self.timeout + _IDLE_SECONDS)
            self.send(("heartbeat", on_storage))


def main() -> None:
    channel = _Channel()
    job: Job | None = None
    while True:
        channel.exit_after(_IDLE_SECONDS)
        try:
            job_data, task_data = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):
            return
        try:
            job = job or _admit(job_data, channel)
        except Exception as error:
            channel.send(("refused", str(error) if isinstance(error, ZooprofError) else repr(error)))
            return
        channel.heartbeat(True, force=True)
        try:
            done = task_data and run_task(job, pickle.loads(task_data), channel.heartbeat)
            channel.send(("done", pickle.dumps(done)))
        except ZooprofError as error:
            channel.send(("failed", str(error)))


def _admit(job_data: bytes, channel: _Channel) -> Job:
    job: Job = pickle.loads(job_data)
    channel.timeout = job.timeout_seconds
    job.check_worker()
    return job
