"""Compare runs by their rows, read without zooprof."""

from pathlib import Path

import duckdb

TABLES = ("models", "signatures", "operators", "tensors", "predictions", "operator_cycles")


def fingerprint(run: Path, where: str = "true") -> dict[str, tuple[int, int]]:
    """For each table of a run's folder: its row count, and a hash of its rows that ignores their order."""
    prints = {}
    with duckdb.connect(config={"threads": 1}) as connection:
        for table in TABLES:
            rows = "SELECT COLUMNS(lambda name: name != 'run') FROM read_parquet(?)"
            query = f"SELECT count(*), sum(hash(t)) FROM ({rows}) t WHERE {where}"
            [prints[table]] = connection.execute(query, [f"{run}/{table}/**/*.parquet"]).fetchall()
    return prints
