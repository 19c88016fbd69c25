"""Kill a client, worker, sandbox or scheduler at a random moment of a run, many times over.

After every kill, each published run must be whole. After every rerun, the rows must be those of a clean run.
"""

import argparse
import contextlib
import json
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

import zooprof
from devkit.networks import small_network
from devkit.processes import Processes, succeeded
from devkit.snapshots import fingerprint

_MODELS = 400
_HARDWARE = "generic,cortex-m4"
_KILLS_PER_ZOO = 5
_VICTIMS = ["client"] * 4 + ["client by SIGTERM", "sandbox", "sandbox", "worker", "worker", "scheduler"]


class Soak:
    def __init__(self, processes: Processes, seed: int) -> None:
        self.processes, self.rng = processes, random.Random(seed)
        self.zoo, self.out = processes.folder / "zoo", processes.folder / "out"
        self.zoo.mkdir()
        self.kills: Counter[str] = Counter()
        self.verified: dict[str, object] = {}
        self.expected: object = None
        self.run_seconds = 2.0
        self._start_cluster()

    def _start_cluster(self) -> None:
        self.scheduler, self.address = self.processes.scheduler()
        self.workers = [self.processes.worker(self.address) for _ in range(2)]

    def change_zoo(self) -> None:
        """Replace, add and remove models, and work out the right rows in one process."""
        for index in self.rng.sample(range(_MODELS), _MODELS // 2):
            path = self.zoo / f"{index:04}.tflite"
            path.unlink(missing_ok=True)
            if self.rng.random() < 0.9:
                path.write_bytes(small_network(self.rng.randrange(10**9)))
        clean = self.processes.folder / "clean"
        shutil.rmtree(clean, ignore_errors=True)
        zooprof.run(self.zoo, clean, hardware=_HARDWARE, workers=0)
        self.expected = fingerprint(clean / "latest")

    def _start_run(self, *flags: str) -> "subprocess.Popen[str]":
        where = ["-o", self.out, "--scheduler", self.address]
        return self.processes.zooprof("run", self.zoo, *where, "--hardware", _HARDWARE, "--json", *flags)

    def run_and_kill(self) -> None:
        client, victim = self._start_run(*["--force"] * (self.rng.random() < 0.5)), self.rng.choice(_VICTIMS)
        time.sleep(self.rng.uniform(0.1, 1.05) * self.run_seconds)
        if client.poll() is None and self._kill(victim, client):
            self.kills[victim] += 1
        if victim in ("sandbox", "worker"):
            succeeded(client)
        client.communicate(timeout=120)
        self.processes.kill(client)
        if self.scheduler.poll() is not None:
            for process in (self.scheduler, *self.workers):
                self.processes.kill(process)
            self._start_cluster()
        self.check()

    def _kill(self, victim: str, client: "subprocess.Popen[str]") -> bool:
        worker = self.rng.choice(self.workers)
        if victim == "sandbox":
            with contextlib.suppress(psutil.NoSuchProcess):
                for sandbox in psutil.Process(worker.pid).children():
                    sandbox.kill()
                    return True
            return False
        if victim == "worker":
            # Its sandbox lives on for a moment, as a worker presumed dead might.
            worker.kill()
            self.workers[self.workers.index(worker)] = self.processes.worker(self.address)
        elif victim == "scheduler":
            self.scheduler.kill()
            self.scheduler.wait()
        else:
            client.send_signal(signal.SIGKILL if victim == "client" else signal.SIGTERM)
        return True

    def finish(self) -> None:
        summary = json.loads(succeeded(self._start_run()))
        self.check()
        assert (self.out / "LATEST").read_text() == summary["run_id"]
        assert fingerprint(self.out / "latest") == self.expected
        started = time.monotonic()
        succeeded(self._start_run("--force"))
        self.run_seconds = time.monotonic() - started
        self.check()
        zooprof.prune(self.out, keep=2)

    def check(self) -> None:
        """A new run has the rows of today's zoo, and an old one those that it had."""
        for run in self.out.glob("run=*"):
            assert fingerprint(run) == self.verified.setdefault(run.name, self.expected), (
                f"{run.name} is wrong"
            )


def soak(kills: int, seed: int, folder: Path) -> Counter[str]:
    with Processes(folder) as processes:
        state = Soak(processes, seed)
        while state.kills.total() < kills:
            state.change_zoo()
            goal = min(state.kills.total() + _KILLS_PER_ZOO, kills)
            while state.kills.total() < goal:
                state.run_and_kill()
            state.finish()
            print(f"{state.kills.total()} kills, {len(state.verified)} published runs checked", flush=True)
        return state.kills


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="zooprof-soak-") as scratch:
        print("Nothing was lost:", dict(soak(arguments.kills, arguments.seed, Path(scratch))))
