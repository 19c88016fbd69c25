"""Users' SQL, and the ready queries that they can call by name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from zooprof.errors import UsageError
from zooprof.reports.sql import Connection, Relation, literal


class Query(NamedTuple):
    answers: str
    sql: str
    spans_runs: bool = False

    @property
    def needs_hardware(self) -> bool:
        return "{hardware}" in self.sql

    def on(self, hardware: str = "") -> str:
        return self.sql.replace("{hardware}", literal(hardware))


def _ranked_by_models(table: str, condition: str, reason: str) -> str:
    """Operator types by the number of models in which one that may run meets the condition."""
    return f"""
        WITH hits AS (
            SELECT model, op, count(*) AS operators, min({reason}) AS reason,
                count(*) OVER (PARTITION BY model) = 1 AS alone
            FROM {table} WHERE {condition} AND executions IS DISTINCT FROM 0 GROUP BY model, op
        ), by_reason AS (
            SELECT op, reason, count(*) AS models, count_if(alone) AS alone, sum(operators) AS operators
            FROM hits GROUP BY op, reason
        )
        SELECT op, sum(models) AS models, sum(alone) AS sole_cause_in, sum(operators) AS operators,
            first(reason ORDER BY by_reason.models DESC, reason) AS usual_reason
        FROM by_reason GROUP BY op ORDER BY 2 DESC, op"""


_UNPLACED = "hardware = {hardware} AND backend IS NULL"

QUERIES = {
    "top-operators": Query(
        "Which operator types cost the most cycles?",
        """
        WITH costs AS (
            SELECT model, op, sum(cycles::HUGEINT * executions) AS cycles, count(*) AS operators
            FROM operator_cycles
            WHERE hardware = {hardware} AND cycles IS NOT NULL AND executions > 0 GROUP BY model, op
        ), totals AS (
            SELECT model, sum(cycles) AS total FROM costs GROUP BY model
        )
        SELECT op, sum(cycles) AS cycles,
            100 * sum(cycles) / (SELECT nullif(sum(total), 0) FROM totals) AS percent_of_zoo,
            100 * sum(cycles / nullif(total, 0)) / (SELECT count_if(total > 0) FROM totals)
                AS percent_of_mean_model,
            count(*) AS models, sum(operators) AS operators
        FROM costs JOIN totals USING (model) GROUP BY op ORDER BY 2 DESC, op""",
    ),
    "unsupported": Query(
        "Which operators that no backend takes block the most models?",
        # Operators hold the first backend's reason. The last one's decides, and only models hold that.
        f"""
        WITH obstacles AS (
            SELECT unsupported, count(*) AS n FROM predictions WHERE hardware = {{hardware}} GROUP BY 1
        )
        SELECT * REPLACE (coalesce((
            SELECT first(unsupported[length(op || ': ') + 1:] ORDER BY n DESC, unsupported)
            FROM obstacles WHERE starts_with(unsupported, op || ': ')
        ), usual_reason) AS usual_reason)
        FROM ({_ranked_by_models("operator_cycles", _UNPLACED, "fallback_reason")})
        ORDER BY models DESC, op""",
    ),
    "fallbacks": Query(
        "Which operators fall off the accelerator in the most models?",
        _ranked_by_models(
            "operator_cycles",
            "hardware = {hardware} AND backend IS NOT NULL AND fallback_reason IS NOT NULL",
            "fallback_reason",
        ),
    ),
    "unknown": Query(
        "Which operators that cannot be counted leave the most models partial?",
        _ranked_by_models("operators", "unknown_reason IS NOT NULL", "unknown_reason"),
    ),
    "errors": Query(
        "Why could files not be read?",
        """
        SELECT error_kind, count(*) AS models, min(model) AS example, arg_min(error, model) AS error
        FROM models WHERE status = 'error' GROUP BY error_kind ORDER BY 2 DESC, error_kind""",
    ),
    "slowest": Query(
        "Which models take the longest?",
        """
        SELECT model, cycles, latency_ms, latency_low_ms, latency_high_ms, arena_bytes, flash_bytes
        FROM predictions WHERE hardware = {hardware} AND cycles IS NOT NULL ORDER BY cycles DESC, model""",
    ),
    "duplicates": Query(
        "Which models are copies of each other?",
        """
        SELECT count(*) AS copies, min(file_bytes) AS file_bytes, list(model ORDER BY model) AS models
        FROM models WHERE status <> 'error' GROUP BY sha256 HAVING copies > 1 ORDER BY copies DESC, 3""",
    ),
    "trend": Query(
        "How have the models that run, and their median cost, moved over the runs?",
        """
        SELECT run_id, count(*) AS readable, count(cycles) AS with_cycles, median(cycles) AS median_cycles,
            median(latency_ms) AS median_ms, median(latency_low_ms) AS median_low_ms,
            median(latency_high_ms) AS median_high_ms
        FROM predictions WHERE hardware = {hardware} GROUP BY run_id ORDER BY run_id""",
        spans_runs=True,
    ),
}


def find_query(text: str) -> Query | None:
    """The ready query with this name. No SQL is a single word, so such a word must be a name."""
    name = text.strip().lower().replace("_", "-")
    if name not in QUERIES and re.fullmatch(r"[\w-]*", name):
        raise UsageError(f"{text!r} is neither SQL nor a ready query; those are {', '.join(QUERIES)}")
    return QUERIES.get(name)


def tables_in(sql: str, tables: Iterable[str]) -> list[str]:
    """The tables that the SQL may read: those that it names, or all if it names none, as `SHOW TABLES`."""
    words = set(re.findall(r"\w+", sql.lower()))
    return [table for table in tables if table in words] or list(tables)


def run_sql(connection: Connection, sql: str) -> Relation | None:
    """The rows of the last statement, if it has any."""
    import duckdb

    # DuckDB cannot build on a query that ends with a semicolon and a comment.
    text = sql.encode(errors="backslashreplace")
    for start, kind in reversed(duckdb.tokenize(text.decode())):
        if kind != duckdb.token_type.comment and not text.startswith(b";", start):
            break
        text = text[:start]
    return connection.sql(text.decode())
