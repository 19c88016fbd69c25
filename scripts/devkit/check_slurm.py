"""A run through a throw-away single-node Slurm, which scripts/check-slurm gives a network of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import zooprof
from devkit.processes import Processes, succeeded, wait_until
from devkit.sample_zoo import FOLDER
from devkit.snapshots import fingerprint

_SLURM_CONF = """
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
"""
_RUN_CONFIG = """
source = {source}
out = "out"

[cluster]
kind = "slurm"
wait_seconds = 120
adapt = {{ minimum = 0, maximum = 2 }}

[cluster.options]
cores = 1
memory = "2GB"
log_directory = "logs"
worker_extra_args = ["--host", "127.0.0.1"]
"""


def start_slurm(processes: Processes) -> None:
    folder = processes.folder
    (folder / "slurm.conf").write_text(_SLURM_CONF.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "munge.key").write_bytes(os.urandom(64))
    (folder / "munge.key").chmod(0o600)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    processes.start(["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files])
    wait_until((folder / "munge.socket").exists, "munge")
    processes.start(["slurmctld", "-D"])
    processes.start(["slurmd", "-D", "-N", "localhost"])
    wait_until(lambda: _ask(processes, "sinfo", "-h", "-o", "%t") == "idle", "an idle Slurm node", 60)


def _ask(processes: Processes, *command: str) -> str:
    return subprocess.run(command, env=processes.environment, capture_output=True, text=True).stdout.strip()


def check(processes: Processes) -> None:
    folder = processes.folder
    (folder / "run.toml").write_text(_RUN_CONFIG.format(source=json.dumps(str(FOLDER))))
    summary = json.loads(succeeded(processes.zooprof("run", "--config", "run.toml", "--json")))
    wait_until(lambda: not _ask(processes, "squeue", "-h"), "Slurm's queue to empty")
    jobs = (folder / "jobs.txt").read_text().count("Name=dask-worker")
    zooprof.run(FOLDER, folder / "local", workers=0)
    assert jobs and fingerprint(folder / "out" / "latest") == fingerprint(folder / "local" / "latest")
    print(f"{summary['n_ok']} models through {jobs} Slurm job(s), with the rows of a local run")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Processes(Path(scratch), {"SLURM_CONF": f"{scratch}/slurm.conf"}) as started,
    ):
        try:
            start_slurm(started)
            check(started)
        except (AssertionError, TimeoutError):
            print((started.folder / "processes.log").read_text()[-4000:])
            raise
