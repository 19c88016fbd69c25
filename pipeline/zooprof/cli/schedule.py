"""`zooprof schedule`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from zooprof.errors import UsageError


class Target(StrEnum):
    CRON = "cron"
    SYSTEMD = "systemd"
    KUBERNETES = "kubernetes"


def schedule(
    config: Annotated[str, typer.Option(metavar="FILE", help="The run's TOML file, with source and out.")],
    cron: Annotated[str, typer.Option(metavar="EXPRESSION", help='When to run, such as "0 2 * * *".')],
    target: Annotated[Target, typer.Option("--as", help="What to write.")] = Target.CRON,
    name: Annotated[str, typer.Option(help="Of the units or the CronJob.")] = "zooprof",
    image: Annotated[str | None, typer.Option(help="The CronJob's container image.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="Write files there instead of printing.")
    ] = None,
) -> None:
    """Write a crontab line, a systemd service and timer, or a Kubernetes CronJob. Nothing is installed."""
    from zooprof.batch.schedules import schedule_files
    from zooprof.reports.text import plain

    files = schedule_files(config, cron, target, name, image)
    if folder is None:
        print("\n".join(f"# {path}\n" * (len(files) > 1) + text for path, text in files.items()), end="")
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            (folder / path).write_text(text, encoding="utf-8")
            print(plain(folder / path))
    except OSError as error:
        raise UsageError(f"{folder}: cannot write here: {error.strerror}") from None
