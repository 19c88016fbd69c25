"""One HTML file that holds the report's data, its code and the charting library."""

import base64
import gzip
from importlib.resources import files
from string import Template

import msgspec

from zooprof.reports.html.data import Report

_SCRIPTS = (
    "format.js",
    "dom.js",
    "models.js",
    "charts.js",
    "table.js",
    "detail.js",
    "sections.js",
    "main.js",
)


def render(report: Report) -> bytes:
    """Users' text is only ever in the data, which the scripts put on the page as text."""
    blocks = (
        f'<script type="application/gzip" id="{name}">{_packed(block)}</script>'
        for name, block in report.blocks
    )
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        # With no "<" in it, the data cannot end its element.
        overview=msgspec.json.encode(report.overview).decode().replace("<", "\\u003c"),
        blocks="\n".join(blocks),
        library=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        scripts="\n".join(map(_asset, _SCRIPTS)),
    )
    return page.encode()


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _packed(block: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(block), compresslevel=4, mtime=0)).decode()
