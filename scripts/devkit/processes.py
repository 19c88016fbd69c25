"""Real processes on loopback, for tests and checks. Each is stopped with all that it started."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

ZOOPROF = [sys.executable, "-m", "zooprof"]
_DASK = [sys.executable, "-m", "dask"]
_ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)


class Processes:
    def __init__(self, folder: Path, environment: dict[str, str] | None = None) -> None:
        self.folder, self.environment = folder, dict(os.environ) | (environment or {})
        self._started: list[subprocess.Popen[str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._started:
            self.kill(process)

    def start(
        self, command: Sequence[Any], capture: bool = False, **environment: str
    ) -> "subprocess.Popen[str]":
        with open(self.folder / "processes.log", "a") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=self.environment | environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if capture else log,
                stderr=subprocess.PIPE if capture else log,
                text=True,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def kill(self, process: "subprocess.Popen[str]") -> None:
        if process in self._started:
            self._started = [other for other in self._started if other is not process]
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def zooprof(self, *arguments: Any) -> "subprocess.Popen[str]":
        return self.start([*ZOOPROF, *arguments], capture=True)

    def scheduler(
        self, *flags: Any, protocol: str = "tcp", **environment: str
    ) -> tuple["subprocess.Popen[str]", str]:
        port = free_port()
        command = [*_DASK, "scheduler", *_ON_LOOPBACK, "--port", port, "--protocol", protocol, *flags]
        process = self.start(command, False, **environment)
        wait_until(lambda: is_listening(port), "the scheduler")
        return process, f"{protocol}://127.0.0.1:{port}"

    def worker(
        self, address: str, *flags: Any, prefix: Sequence[Any] = (), **environment: str
    ) -> "subprocess.Popen[str]":
        command = [*prefix, *_DASK, "worker", address, *_ON_LOOPBACK, "--nthreads", 1, "--no-nanny", *flags]
        return self.start(command, False, **environment)


def succeeded(process: "subprocess.Popen[str]", seconds: float = 240) -> str:
    """The standard output of a process that must end with status 0."""
    output, errors = process.communicate(timeout=seconds)
    if process.returncode:
        raise AssertionError(f"exit status {process.returncode}: {errors}")
    return output
