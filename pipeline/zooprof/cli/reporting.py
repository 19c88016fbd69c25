"""Arguments and steps that the commands which read results share."""

import sys
from typing import Annotated

import typer

from zooprof.reports.output import Format
from zooprof.reports.text import plain

Out = Annotated[str, typer.Argument(metavar="OUT", help="The folder or URL of the results.")]
RunId = Annotated[str | None, typer.Option("--run", metavar="ID", help="A run other than the latest.")]
Profiles = Annotated[
    list[str] | None, typer.Option("--hardware", metavar="A,B", help="Profiles of the run; by default all.")
]
ModelPattern = Annotated[
    str | None,
    typer.Option("--model", metavar="GLOB", help="Only the models whose path or file name matches."),
]
MaxLatency = Annotated[str | None, typer.Option(metavar="TIME", help="For one inference: 100ms, 0.1s.")]
MaxRam = Annotated[str | None, typer.Option(metavar="SIZE", help="For the arena: 256KiB, 256kB.")]
MaxFlash = Annotated[str | None, typer.Option(metavar="SIZE", help="For the model's file: 1MiB.")]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the rows.")
]
Limit = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=2**62,
        metavar="N",
        help="Print at most this many rows; 0 is all. Only tables stop by default.",
    ),
]


def tell(message: str) -> None:
    print(plain(message), file=sys.stderr)
