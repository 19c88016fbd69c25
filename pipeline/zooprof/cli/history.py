"""`zooprof runs` and `zooprof prune`"""

from typing import Annotated

import typer

from zooprof.cli.reporting import FormatOption, Out
from zooprof.reports.output import Format

_RUNS = """
SELECT run_id, strftime(started_at, '%Y-%m-%d %H:%M:%S') AS started_utc,
       round(epoch(finished_at) - epoch(started_at), 1) AS seconds,
       n_models, n_partial, n_errors, n_reused, tool_version, source
FROM runs ORDER BY run_id
"""


def runs(out: Out, style: FormatOption = Format.TABLE) -> None:
    """List the finished runs, oldest first."""
    from zooprof.reports.output import print_rows
    from zooprof.store.folders import open_folder
    from zooprof.store.reading import connect_runs
    from zooprof.store.runs import require_runs

    folder = open_folder(out)
    print_rows(connect_runs(folder, require_runs(folder), tables=["runs"]).sql(_RUNS), style, 0)


def prune(out: Out, keep: Annotated[int, typer.Option(metavar="N", help="How many runs stay.")]) -> None:
    """Remove all but the newest N runs."""
    from zooprof.reports.text import plural
    from zooprof.store import cleanup

    removed = cleanup.prune(out, keep)
    print("\n".join([*removed, f"Removed {plural(len(removed), 'run')}."]))
