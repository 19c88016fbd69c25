"""Each model against budgets for latency, RAM and flash."""

import math
import tomllib
from collections.abc import Sequence
from typing import Any

from zooprof.errors import UsageError
from zooprof.reports.budgets import Budgets
from zooprof.reports.output import Format, first_rows, layout, print_rows
from zooprof.reports.sql import Connection, Relation, literal, literals
from zooprof.reports.text import Figure
from zooprof.reports.units import duration, duration_range, size

VERDICTS = ("fits", "borderline", "too_slow", "too_big", "unsupported", "unknown", "error")
"""Best first. The last that applies is a model's verdict."""

TABLES = ("models", "predictions")

_IS = {verdict: f"'{verdict}'::ENUM{VERDICTS}" for verdict in VERDICTS}
"""Verdicts in SQL, where as an enum they sort best first."""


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
    over_ram, over_flash = f"arena_bytes > {ram}", f"flash_bytes > {flash}"
    too_slow, may_be_slow = f"latency_low_ms > {latency}", f"latency_high_ms > {latency}"
    # A model that is not runnable has no figures by design. It is unsupported, not unknown.
    unknown_because = {
        "runnable IS NULL": "unsupported",
        "status = 'partial'": "concat_ws('; ', unknown_reason, unsupported)",
        "runnable AND cycles IS NULL": "'an operator has no cost in this profile'",
        f"runnable AND {latency} NOT NULL AND latency_ms IS NULL": "'the profile has no clock'",
        f"runnable AND {ram} NOT NULL AND arena_bytes IS NULL": "'the profile has no RAM figure'",
        f"runnable AND {flash} NOT NULL AND flash_bytes IS NULL": "'the profile has no flash figure'",
    }
    return connection.sql(f"""
        WITH readable AS (
            SELECT model, hardware,
                CASE
                    WHEN {" OR ".join(unknown_because)} THEN {_IS["unknown"]}
                    WHEN NOT runnable THEN {_IS["unsupported"]}
                    WHEN {over_ram} OR {over_flash} THEN {_IS["too_big"]}
                    WHEN {too_slow} THEN {_IS["too_slow"]}
                    WHEN {may_be_slow} THEN {_IS["borderline"]}
                    ELSE {_IS["fits"]}
                END AS verdict,
                CASE
                    {" ".join(f"WHEN {test} THEN {cause}" for test, cause in unknown_because.items())}
                    WHEN NOT runnable THEN unsupported
                    WHEN {over_ram} OR {over_flash} OR {too_slow} THEN concat_ws(' and ',
                        if({over_ram}, 'RAM', NULL), if({over_flash}, 'flash', NULL),
                        if({too_slow}, 'latency', NULL)) || ' over budget'
                    WHEN {may_be_slow} THEN 'the latency budget is inside the error range'
                    ELSE ''
                END AS cause,
                latency_ms, latency_low_ms, latency_high_ms, arena_bytes, flash_bytes
            FROM predictions LEFT JOIN (FROM models WHERE status = 'partial') USING (model)
            WHERE hardware IN ({chosen}) AND {models}
        ), failed AS (
            SELECT model, unnest({literals(profiles)}) AS hardware, {_IS["error"]} AS verdict,
                error AS cause
            FROM models WHERE status = 'error' AND {models}
        )
        SELECT *,
            {latency} - latency_ms AS latency_headroom_ms,
            {ram} - arena_bytes AS ram_headroom_bytes,
            {flash} - flash_bytes AS flash_headroom_bytes
        FROM (FROM readable UNION ALL BY NAME FROM failed)
    """)


def tensors_only(connection: Connection, profiles: Sequence[str]) -> list[str]:
    """Those of the profiles whose RAM figure leaves out the runtime."""
    stored = connection.sql("SELECT unnest(profile_names), unnest(profile_contents) FROM runs").fetchall()
    chosen = {name: tomllib.loads(text) for name, text in stored if name in profiles}
    return [name for name, profile in chosen.items() if profile.get("memory_model") == "tensors"]


def slowest_boards(rows: Relation) -> Relation:
    """For each model, the slowest profile on which it fits; failing that, the one that comes nearest."""
    order = "verdict, CASE verdict WHEN 'fits' THEN -latency_ms ELSE latency_ms END NULLS LAST, hardware"
    ranked = rows.project(f"*, row_number() OVER (PARTITION BY model ORDER BY {order}) AS place")
    return ranked.filter("place = 1").project("* EXCLUDE (place)")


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
    chosen = rows.filter(f"list_contains({literals(only)}, verdict::VARCHAR)") if only else rows
    chosen = chosen.order("verdict, model, hardware")
    if not style.for_people:
        print_rows(chosen, style, limit)
        return
    headers = ["verdict", "hardware", "latency", "error range", "RAM", "flash", "headroom", "model (cause)"]
    names, counts = chosen.columns, [f"{verdict} {count:,}" for verdict, count in tally(rows).items()]
    with first_rows(chosen, limit) as shown:
        print(layout(headers, (_line(dict(zip(names, row, strict=True)), budgets) for row in shown), style))
        print("\n" + (", ".join(counts) or "No models."))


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
