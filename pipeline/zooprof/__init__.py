"""Profile a zoo of TFLite and Circle models: operator counts, cycles and memory, as Parquet."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zooprof.errors import ModelError, RunError, UsageError, ZooprofError
from zooprof.version import __version__

if TYPE_CHECKING:
    from zooprof.batch.api import StrictError, run
    from zooprof.batch.inspection import inspect
    from zooprof.reports.listing import Inspection
    from zooprof.reports.summary import RunSummary
    from zooprof.store.cleanup import prune
    from zooprof.store.reading import connect, load

__all__ = [
    "Inspection",
    "ModelError",
    "RunError",
    "RunSummary",
    "StrictError",
    "UsageError",
    "ZooprofError",
    "__version__",
    "connect",
    "inspect",
    "load",
    "prune",
    "run",
]

# Imported on first use, so that each command starts with only what it needs.
_HOMES = {
    "Inspection": "reports.listing",
    "RunSummary": "reports.summary",
    "StrictError": "batch.api",
    "connect": "store.reading",
    "inspect": "batch.inspection",
    "load": "store.reading",
    "prune": "store.cleanup",
    "run": "batch.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zooprof' has no attribute {name!r}")
    return getattr(import_module(f"zooprof.{_HOMES[name]}"), name)
