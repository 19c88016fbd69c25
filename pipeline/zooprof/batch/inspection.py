"""One file's rows, without a cluster or Parquet."""

import os
from collections.abc import Mapping, Sequence

from zooprof.batch.config import RunConfig, with_overrides
from zooprof.batch.discovery import Source, discover, open_source
from zooprof.batch.loading import read_file
from zooprof.batch.profiling import Profiler
from zooprof.batch.settings import Settings
from zooprof.errors import Failure, ModelError, UsageError
from zooprof.formats.bundles import MEMBER_MARK
from zooprof.formats.content import sha256
from zooprof.reports.listing import Inspection
from zooprof.store.folders import Location
from zooprof.store.schemas import TABLES, Partition
from zooprof.store.values import Rows, to_records


def inspect(
    path: Location,
    *,
    hardware: str | Sequence[Location] | None = None,
    rules: str | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    signature: str | None = None,
) -> Inspection:
    """The rows that a run would write for one model. Name a bundle's member as `bundle.task!member`."""
    config = with_overrides(
        RunConfig(), hardware=hardware, rules=rules, input_shapes=input_shapes, signature=signature
    )
    found = inspect_file(path, config)
    if len(found) > 1:
        names = ", ".join(inspection.model["model"] for inspection in found)
        raise UsageError(f"{os.fspath(path)}: holds {len(found)} models; name one of {names}")
    found[0].raise_if_failed()
    return found[0]


def inspect_file(path: Location, config: RunConfig) -> list[Inspection]:
    """Every model in the file, failed ones too."""
    settings = Settings.of(config)
    source, member = _open(os.fspath(path))
    [file] = discover(source)
    content = read_file(source.folder, file)
    if isinstance(content, Failure):
        raise ModelError(content.kind, f"{source.label}: {content.message}")

    found: dict[str, Inspection] = {}
    profiler = Profiler(settings, lambda tables: _collect(found, tables))
    outcomes = profiler.add(file.name, content, sha256(content))
    profiler.flush()
    used = {flag for outcome in outcomes for flag in outcome.flags_used}
    chosen = [
        found[name] for name in sorted(found) if not member or f"{name}!".startswith(f"{file.name}!{member}!")
    ]
    if not chosen:
        raise UsageError(f"{source.label}: has no member {member}; it holds {', '.join(sorted(found))}")
    chosen[0].warnings += [f"{flag} matched nothing" for flag in settings.flags() if flag not in used]
    return chosen


def _open(path: str) -> tuple[Source, str]:
    """The file, and the member that is named after it. A folder's or file's own name may hold a `!` too."""
    file = path
    while True:
        try:
            source = open_source(file)
            break
        except UsageError:
            if MEMBER_MARK not in file:
                raise
            file = file.rpartition(MEMBER_MARK)[0]
    if source.only is None:
        raise UsageError(f"{source.label}: is a folder; inspect takes one model, and run takes a folder")
    return source, path[len(file) + 1 :]


def _collect(found: dict[str, Inspection], tables: dict[Partition, Rows]) -> None:
    for (table, hardware), rows in tables.items():
        for record in to_records(rows, [column.name for column in TABLES[table].columns]):
            if table == "models":
                found[record["model"]] = Inspection(record)
            else:
                getattr(found[record["model"]], table).append(
                    {"hardware": hardware, **record} if hardware else record
                )
