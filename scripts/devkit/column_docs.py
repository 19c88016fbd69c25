"""Write docs/columns.md from the schemas: PYTHONPATH=scripts python -m devkit.column_docs"""

from pathlib import Path

from zooprof.store.schemas import FORMAT_VERSION, TABLES, Column, Table

PAGE = Path(__file__).resolve().parents[2] / "docs" / "columns.md"

_INTRODUCTION = f"""\
<!-- Generated from store/schemas.py: PYTHONPATH=scripts python -m devkit.column_docs -->
# Columns

The result tables, in format {FORMAT_VERSION}. Columns may be added; none is renamed, retyped or removed.
A figure that is unknown is null, never 0. [The cookbook](cookbook.md) shows how to read them."""

_HARDWARE = Column("hardware", "text", "The profile. It comes from the folder `hardware=<name>`.", False)


def render() -> str:
    contents = ", ".join(f"[`{name}`](#{name})" for name in TABLES)
    return "\n\n".join([_INTRODUCTION, f"Tables: {contents}.", *map(_section, TABLES.values())]) + "\n"


def _section(table: Table) -> str:
    columns = [*table.columns, _HARDWARE] if table.by_hardware else table.columns
    head = [f"## {table.name}", "", f"One row per {table.row}.", ""]
    return "\n".join(
        [*head, "| column | type | may be null | meaning |", "|---|---|---|---|", *map(_row, columns)]
    )


def _row(column: Column) -> str:
    kind = column.type.replace("label", "text")  # Labels differ from text only in how Parquet packs them.
    return f"| `{column.name}` | `{kind}` | {'yes' if column.nullable else 'no'} | {column.meaning} |"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
