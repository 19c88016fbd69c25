"""Each model against budgets for latency, RAM and flash."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from zooprof.errors import UsageError
from zooprof.reports.budgets import Budgets
from zooprof.reports.output import TABLE_ROWS, Format, cut_short, layout, print_rows
from zooprof.reports.queries import FIRST_UNKNOWN
from zooprof.reports.sql import Connection, Relation, literal, literals, records
from zooprof.reports.text import Figure
from zooprof.reports.units import duration, duration_range, size

VERDICTS = ("fits", "borderline", "too_slow", "too_big", "unsupported", "unknown", "error")
"""Best first. The last that applies is a model's verdict."""

TABLES = ("models", "operators", "predictions")

_RANK = f"verdict::ENUM{VERDICTS}"


def verdicts(
    connection: Connection, profiles: Sequence[str], budgets: Budgets, models: str = "true"
) -> Relation:
    """A row for each profile and each model that meets the condition `models`, in no order."""
    latency, ram, flash = (
        f"{'NULL' if budget is None else budget}::{kind}"
        for budget, kind in zip(budgets, ("DOUBLE", "BIGINT", "BIGINT"), strict=True)
    )
    chosen = ", ".join(map(literal, profiles))
    # A comparison with a budget that was not given is null, and so never applies.
    return connection.sql(f"""
        WITH readable AS (
            SELECT model, hardware,
                CASE
                    WHEN status = 'partial' THEN coalesce(first_unknown, 'an operator cannot be counted')
                    WHEN runnable IS NULL THEN coalesce(unsupported, 'it is not known to be runnable')
                    WHEN NOT runnable THEN NULL  -- It has no figures by design, and is unsupported.
                    WHEN cycles IS NULL THEN 'an operator has no cost in this profile'
                    WHEN {latency} IS NOT NULL AND latency_high_ms IS NULL THEN 'the profile has no clock'
                    WHEN {ram} IS NOT NULL AND arena_bytes IS NULL THEN 'the profile has no RAM figure'
                    WHEN {flash} IS NOT NULL AND flash_bytes IS NULL THEN 'its size in flash is unknown'
                END AS why_unknown,
                CASE
                    WHEN why_unknown IS NOT NULL THEN 'unknown'
                    WHEN NOT runnable THEN 'unsupported'
                    WHEN arena_bytes > {ram} OR flash_bytes > {flash} THEN 'too_big'
                    WHEN latency_low_ms > {latency} THEN 'too_slow'
                    WHEN latency_high_ms > {latency} THEN 'borderline'
                    ELSE 'fits'
                END AS verdict,
                CASE verdict
                    WHEN 'fits' THEN ''
                    WHEN 'unknown' THEN why_unknown
                    WHEN 'unsupported' THEN unsupported
                    WHEN 'borderline' THEN 'the latency budget is inside the error range'
                    ELSE concat_ws(' and ',
                        CASE WHEN arena_bytes > {ram} THEN 'RAM' END,
                        CASE WHEN flash_bytes > {flash} THEN 'flash' END,
                        CASE WHEN latency_low_ms > {latency} THEN 'latency' END) || ' over budget'
                END AS cause,
                latency_ms, latency_low_ms, latency_high_ms, arena_bytes, flash_bytes
            FROM predictions JOIN models USING (model) LEFT JOIN ({FIRST_UNKNOWN}) USING (model)
            WHERE hardware IN ({chosen}) AND {models}
        ), failed AS (
            SELECT model, unnest({literals(profiles)}) AS hardware, 'error' AS verdict, error AS cause
            FROM models WHERE status = 'error' AND {models}
        )
        SELECT model, hardware, verdict, cause,
            latency_ms, latency_low_ms, latency_high_ms, arena_bytes, flash_bytes,
            {latency} - latency_ms AS latency_headroom_ms,
            {ram} - arena_bytes AS ram_headroom_bytes,
            {flash} - flash_bytes AS flash_headroom_bytes
        FROM (FROM readable UNION ALL BY NAME FROM failed)
    """)


def slowest_boards(rows: Relation) -> Relation:
    """For each model, the slowest profile on which it fits; failing that, the one that comes nearest."""
    order = f"{_RANK}, CASE verdict WHEN 'fits' THEN -latency_ms ELSE latency_ms END NULLS LAST, hardware"
    return rows.query(
        "judged", f"FROM judged QUALIFY row_number() OVER (PARTITION BY model ORDER BY {order}) = 1"
    )


def read_verdicts(texts: Sequence[str]) -> list[str]:
    names = [name.strip() for text in texts for name in text.split(",")]
    for name in names:
        if name not in VERDICTS:
            raise UsageError(f"--only {name!r}: the verdicts are {', '.join(VERDICTS)}")
    return names


def tally(rows: Relation) -> dict[str, int]:
    found = dict(rows.aggregate("verdict, count(*)").fetchall())
    return {verdict: found[verdict] for verdict in VERDICTS if verdict in found}


def print_verdicts(
    rows: Relation, budgets: Budgets, only: Sequence[str], style: Format, limit: int | None
) -> None:
    chosen = rows.filter(f"list_contains({literals(only)}, verdict)") if only else rows
    chosen = chosen.order(f"{_RANK}, model, hardware")
    if not style.for_people:
        print_rows(chosen, style, limit)
        return
    limit = TABLE_ROWS if limit is None else limit
    shown, counts = records(chosen.limit(limit) if limit else chosen), tally(rows)
    headers = ["verdict", "hardware", "latency", "error range", "RAM", "flash", "headroom", "model (cause)"]
    print(layout(headers, (_line(row, budgets) for row in shown), style))
    print("\n" + (", ".join(f"{verdict} {count:,}" for verdict, count in counts.items()) or "No models."))
    if len(shown) < sum(count for verdict, count in counts.items() if verdict in (only or VERDICTS)):
        print(cut_short(limit), file=sys.stderr)


def _line(row: dict[str, Any], budgets: Budgets) -> list[object]:
    """Names and causes are long, so they go last, where they need no padding."""
    return [
        row["verdict"],
        row["hardware"],
        duration(row["latency_ms"]),
        duration_range(row["latency_ms"], row["latency_low_ms"], row["latency_high_ms"]),
        size(row["arena_bytes"]),
        size(row["flash_bytes"]),
        _headroom(row, budgets),
        f"{row['model']}  ({row['cause']})" if row["cause"] else row["model"],
    ]


def _headroom(row: dict[str, Any], budgets: Budgets) -> Figure | None:
    """The part that is left of the tightest budget, rounded down."""
    if row["verdict"] in ("unsupported", "unknown", "error"):
        return None
    figures = zip(
        ("latency", "RAM", "flash"), ("latency_ms", "arena_bytes", "flash_bytes"), budgets, strict=True
    )
    left = [(1 - row[column] / budget, name) for name, column, budget in figures if budget is not None]
    if not left:
        return Figure()
    share, name = min(left)
    return Figure(f"{name} {math.floor(round(100 * share, 9)):+,}%")
