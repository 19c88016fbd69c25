"""What one task costs the two processes that every task passes through: the scheduler and the client."""

import psutil
from distributed import Client

import zooprof
from devkit.benchmark.sections import Bench, Lines
from devkit.processes import Processes


def scheduling(bench: Bench) -> Lines:
    source = bench.zoo(10)
    with Processes(bench.work) as processes:
        scheduler, address = processes.scheduler()
        for _ in range(2):
            processes.worker(address)
        with Client(address) as client:
            client.wait_for_workers(2)
            watched = {"scheduler": psutil.Process(scheduler.pid), "client": psutil.Process()}
            before = {name: _cpu_seconds(process) for name, process in watched.items()}
            run = zooprof.run(source, bench.out, client, force=True)
            spent = {name: _cpu_seconds(process) - before[name] for name, process in watched.items()}
    work = sum(run.stage_seconds.values())
    yield "a task", f"{run.n_models / run.n_batches:,.0f} models, {work / run.n_batches:.2f} s of a worker"
    for name, seconds in spent.items():
        each = 1000 * seconds / run.n_batches
        yield f"  in the {name}", f"{each:.1f} ms of CPU, so it can feed {work / seconds:,.0f} workers"


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
