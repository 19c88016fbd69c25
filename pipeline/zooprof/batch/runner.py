"""One run, from a configuration to a published snapshot."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import TYPE_CHECKING

from zooprof.batch import sandbox
from zooprof.batch.config import Cluster, RunConfig
from zooprof.batch.discovery import Source, discover, open_source
from zooprof.batch.dispatch import Dispatcher, InProcessPool, Pool, Progress, Snapshot
from zooprof.batch.job import Job
from zooprof.batch.planning import Planner
from zooprof.batch.settings import Settings, matches
from zooprof.errors import RunError, UsageError
from zooprof.formats.identify import BUNDLE_SUFFIXES, MODEL_SUFFIXES
from zooprof.hardware import profile_hash, profile_text
from zooprof.reports.summary import RunSummary
from zooprof.store.batches import SourceFile, batches_of_run
from zooprof.store.cleanup import abandoned_batches, clear_leftovers, prune, remove_folder
from zooprof.store.folders import open_folder
from zooprof.store.leases import holding_lease, staging_folder
from zooprof.store.publishing import publish
from zooprof.store.runs import latest_run, new_run_id
from zooprof.store.schemas import FORMAT_VERSION
from zooprof.version import __version__

if TYPE_CHECKING:
    from distributed import Client

_LEAST_BATCHES = 12
_BATCHES_PER_WORKER = 4
_SAMPLE_FILES = 8


def run_config(
    config: RunConfig, client: "Client | None", force: bool, on_progress: Callable[[Progress], None]
) -> RunSummary:
    started_at = time.time()
    if not config.source or not config.out:
        raise UsageError(f"give {'SOURCE' if not config.source else '-o OUT'}, or set it in the config file")
    settings, source = Settings.of(config), open_source(config.source, config.storage.source)
    out = open_folder(config.out, config.storage.out)
    files = _wanted_files(source, config, settings)
    sample = list(islice(files, _SAMPLE_FILES))
    if not sample:
        suffixes = ", ".join(MODEL_SUFFIXES + BUNDLE_SUFFIXES)
        raise UsageError(f"{source.label}: no models here (looked for {suffixes})")
    base = latest_run(out)
    sample_files = tuple(os.fsdecode(file.path) for file in sample if not file.problem) or ("",)
    job = Job(new_run_id(base), source, out, settings, config.model_timeout_seconds, sample_files)

    with holding_lease(out, job.run_id, base):
        planner = _planner(job, config, base, force)
        with ExitStack() as cluster:
            dispatcher = Dispatcher(job, lambda: _start_pool(job, config, client, cluster), on_progress)
            snapshot = dispatcher.finish(planner.batches(chain(sample, files)))
        summary = _summary(job, snapshot, started_at)
        publish(out, job.run_id, snapshot.batches, _run_row(job, summary, started_at))
        _warn_on_error(summary, lambda: _clear_staging(job))
    if keep := config.keep_runs:
        _warn_on_error(summary, lambda: prune(out, keep))
    summary.seconds = time.time() - started_at
    return summary


def _wanted_files(source: Source, config: RunConfig, settings: Settings) -> Iterator[SourceFile]:
    for file in discover(source):
        if config.exclude and any(matches(file.name, glob) for glob in config.exclude):
            continue
        if settings.input_shapes:
            file.input_shapes = settings.shapes_key_of_file(
                file.name, not file.name.lower().endswith(MODEL_SUFFIXES)
            )
        yield file


def _planner(job: Job, config: RunConfig, base: str | None, force: bool) -> Planner:
    """Plans on what the last run and any interrupted ones finished, and clears the rest of the latter."""
    key = job.settings.key
    published = [] if force or not base else [b for b in batches_of_run(job.out, base) if b.settings == key]
    staged = [] if force else [batch for batch in abandoned_batches(job.out) if batch.settings == key]
    clear_leftovers(job.out, job.run_id, keep={batch.folder for batch in staged})
    wanted = config.batches or max(_LEAST_BATCHES, _BATCHES_PER_WORKER * _most_workers(config))
    return Planner(key + job.source.label, published, staged, wanted)


def _most_workers(config: RunConfig) -> int:
    if config.cluster.adapt:
        return config.cluster.adapt.maximum
    if config.workers is not None:
        return config.workers
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_pool(job: Job, config: RunConfig, client: "Client | None", opened: ExitStack) -> Pool:
    if client is None and config.workers == 0:
        return InProcessPool(job)
    workers = _most_workers(config)
    if client is None and not config.scheduler and config.cluster == Cluster():
        opened.callback(sandbox.end_run, job.run_id)
        sandbox.warm_up(job.run_id, workers)
    from zooprof.batch.cluster import open_client
    from zooprof.batch.pool import DaskPool

    client = client or opened.enter_context(open_client(config, workers))
    # Before the cluster closes, which waits for its workers' tasks.
    opened.callback(sandbox.end_run, job.run_id)
    pool = DaskPool(client, job, config.cluster.wait_seconds, workers)
    opened.callback(pool.close)
    return pool


def _summary(job: Job, snapshot: Snapshot, started_at: float) -> RunSummary:
    tally = snapshot.tally
    return RunSummary(
        run_id=job.run_id,
        source=job.source.label,
        out=job.out.label,
        n_models=tally.n_models,
        n_ok=tally.statuses.get("ok", 0),
        n_partial=tally.statuses.get("partial", 0),
        n_errors=tally.statuses.get("error", 0),
        n_reused=snapshot.n_reused,
        n_operators=tally.n_operators,
        n_batches=len(snapshot.batches),
        seconds=time.time() - started_at,
        stage_seconds=dict(snapshot.seconds),
        error_causes=tally.causes.get("error", {}),
        partial_causes=tally.causes.get("partial", {}),
        warnings=[
            f"{flag} matched no model" for flag in job.settings.flags() if flag not in tally.flags_used
        ],
    )


def _run_row(job: Job, summary: RunSummary, started_at: float) -> dict[str, object]:
    settings = job.settings
    return {
        "run_id": job.run_id,
        "started_at": round(started_at * 1e6),
        "finished_at": round(time.time() * 1e6),
        "source": job.source.label,
        "tool_version": __version__,
        "tool_build": settings.build,
        "format_version": FORMAT_VERSION,
        "rules": settings.rules,
        "signature": settings.signature,
        "input_shapes": json.dumps(settings.input_shapes),
        "profile_names": [profile.name for profile in settings.profiles],
        "profile_hashes": [profile_hash(profile) for profile in settings.profiles],
        "profile_contents": [profile_text(profile) for profile in settings.profiles],
        **{
            name: getattr(summary, name) for name in ("n_models", "n_ok", "n_partial", "n_errors", "n_reused")
        },
    }


def _clear_staging(job: Job) -> None:
    clear_leftovers(job.out, job.run_id)
    remove_folder(job.out, staging_folder(job.run_id))


def _warn_on_error(summary: RunSummary, tidy: Callable[[], object]) -> None:
    """The run is published by now, so trouble with tidying up does not fail it."""
    try:
        tidy()
    except RunError as error:
        summary.warnings.append(str(error))
