"""Write the Parquet parts of one batch."""

import os
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from types import TracebackType
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from zooprof.store.arrow import Converter, arrow_schema, pandas_metadata
from zooprof.store.batches import StoredBatch, part_path
from zooprof.store.folders import Folder
from zooprof.store.schemas import TABLES, Partition
from zooprof.store.values import Rows

ROW_GROUP_ROWS = 122_880
"""DuckDB's own size. Much smaller groups make every query slower."""


def open_parquet(path: str, table: str) -> pq.ParquetWriter:
    labels = [column.name for column in TABLES[table].columns if column.type == "label"]
    # Without the Arrow schema in the file, readers see labels as plain text, not as categories.
    writer = pq.ParquetWriter(
        pa.OSFile(os.fsencode(path), "wb"),
        arrow_schema(table),
        compression="snappy",
        use_dictionary=labels,
        write_statistics=["model"],
        store_schema=False,
        write_batch_size=2**16,
    )
    writer.add_key_value_metadata({"pandas": pandas_metadata(table)})
    return writer


def close_parquet(writer: pq.ParquetWriter) -> None:
    try:
        writer.close()
    finally:
        writer.where.close()


class _Part:
    def __init__(self, path: str, table: str) -> None:
        self.path, self.writer = path, open_parquet(path, table)
        self._pending: list[pa.Table] = []
        self._pending_rows = 0

    def add(self, table: pa.Table) -> None:
        self._pending.append(table)
        self._pending_rows += len(table)
        if self._pending_rows >= ROW_GROUP_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._pending_rows:
            # One dictionary per column, or Parquet would fall back to plain text after the first chunk.
            table = pa.concat_tables(self._pending).combine_chunks()
            self.writer.write_table(table, row_group_size=2 * ROW_GROUP_ROWS)
        self._pending, self._pending_rows = [], 0


class PartWriter:
    """The parts of one batch. None appears unless the `with` block ends without error."""

    def __init__(self, out: Folder, folder: str, batch_id: str, partitions: Iterable[Partition]) -> None:
        self.out, self.folder, self.batch_id, self.partitions = out, folder, batch_id, partitions
        self.sizes: dict[str, int] = {}
        self._parts: dict[Partition, _Part] = {}
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind:
            self._opened.__exit__(kind, error, trace)
            return
        with self._opened:
            for partition, part in self._parts.items():
                part.flush()
                close_parquet(part.writer)
                self.sizes[part_path(partition, self.batch_id)] = os.path.getsize(part.path)

    def _open_parts(self) -> None:
        """One for each partition: even an empty table needs a file."""
        if self._parts:
            return
        for partition in self.partitions:
            path = f"{self.folder}/{part_path(partition, self.batch_id)}"
            part = _Part(self._opened.enter_context(self.out.creating(path)), partition.table)
            self._opened.callback(close_parquet, part.writer)
            self._parts[partition] = part

    def add(self, tables: dict[Partition, Rows]) -> None:
        self._open_parts()
        converter = Converter()
        for partition, rows in tables.items():
            self._parts[partition].add(converter.table(partition.table, rows))

    def carry(self, batch: StoredBatch, models: Collection[str]) -> None:
        """Copy these models' rows from an earlier batch's parts."""
        self._open_parts()
        wanted = Converter().texts(list(models))
        for partition, part in self._parts.items():
            schema = arrow_schema(partition.table)
            labels = [field.name for field in schema if pa.types.is_dictionary(field.type)]
            with self.out.open(f"{batch.folder}/{part_path(partition, batch.id)}") as file:
                stored = pq.ParquetFile(file, read_dictionary=labels)
                for group in range(stored.num_row_groups):
                    part.add(_rows_of(stored.read_row_group(group, use_threads=False), wanted).cast(schema))


def _rows_of(table: pa.Table, models: pa.Array) -> pa.Table:
    import pyarrow.compute as pc

    return table.filter(pc.is_in(table["model"], value_set=models))
