"""Time whole processes, in turns, so that a noisy moment hits every contender alike."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from devkit.processes import ZOOPROF


class Timed(NamedTuple):
    seconds: float
    peak_mib: float
    """Of the largest among the process and its children."""
    output: str

    @property
    def report(self) -> Any:
        return json.loads(self.output)


Contender = Callable[[], Timed]


def timed(*command: object, statuses: Sequence[int] = (0,), keep_output: bool = True) -> Timed:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise SystemExit(f"{process.args!r} exited with {process.returncode}:\n{errors.read().decode()}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Timed(seconds, peak_bytes / 2**20, output.read().decode() if keep_output else "")


def quickest(contenders: Mapping[str, Contender], repeats: int) -> dict[str, Timed]:
    rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(repeats)]
    return {name: min(timings[name] for timings in rounds) for name in contenders}


def baseline(name: str, folder: Path) -> Timed:
    return timed(sys.executable, "-m", "devkit.benchmark.baselines", name, folder)


def rerun(source: Path, out: Path, workers: int = 2) -> Timed:
    run = timed(*ZOOPROF, "run", source, "-o", out, "--workers", workers, "--json")
    if run.report["n_ok"] != run.report["n_models"]:
        raise SystemExit(f"{source}: not every model was profiled in full: {run.output}")
    return run


def cold_run(source: Path, out: Path, workers: int = 2) -> Timed:
    """With no earlier results. The models themselves are in the page cache, as they are for the baselines."""
    shutil.rmtree(out, ignore_errors=True)
    return rerun(source, out, workers)
