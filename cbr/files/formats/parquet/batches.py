"""A Parquet file's rows, a batch at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cbr.errors import InputError
from cbr.files.formats import typed
from cbr.files.formats.parquet.declarations import with_range_index
from cbr.files.grid import refusing_damage
from cbr.files.source import Source

_BYTES_AT_ONCE = 2**24
_MOST_ROWS_AT_ONCE = 2**13  # A long text may be stored once, and stand in every row.
_NO_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
reading_parquet = partial(refusing_damage, "a Parquet file", "Fetch it again", (pa.ArrowException,))


class Batches:
    """A file that is open from its first use until it is released.

    ``stored`` is the schema to write it with, and ``schema`` that of the batches. They differ where
    Arrow cannot select rows of a type.
    """

    def __init__(self, source: Source) -> None:
        self.source, self._closing, self._int96_unit = source, ExitStack(), "ns"
        with reading_parquet():
            self.size = self.file.metadata.num_rows
            self._choose_int96_unit()
            self.stored, self._index = with_range_index(self.file.schema_arrow, self.size)
        self.schema = pa.schema(map(_without_views, self.stored), self.stored.metadata)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @cached_property
    def file(self) -> pq.ParquetFile:
        """The open file."""
        return self._opened(self._int96_unit)

    def release(self) -> None:
        """Close the file, and give its memory back."""
        vars(self).pop("file", None)
        self._closing.close()
        pa.default_memory_pool().release_unused()

    def of(self, column: str | None = None) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Yield the first row of each batch, and its cells in one column or in all."""
        done, index = 0, self.schema.names[-1] if self._index else None
        columns = None if column is None else [column] * (column != index)
        with reading_parquet(lambda: f" at or after {typed.FROM_ZERO.format(done)}"):
            for batch in self.file.iter_batches(
                self._rows_at_once, columns=columns, use_threads=False
            ):
                first, done = done, done + len(batch)
                if done > self.size:
                    break
                cells = dict(zip(batch.schema.names, batch.columns, strict=True))
                if self._index:
                    cells[index] = pa.array(self._index[first:done], pa.int64())
                schema = self.schema if column is None else pa.schema([self.schema.field(column)])
                arrays = [cells[each.name].cast(each.type) for each in schema]
                yield first, pa.RecordBatch.from_arrays(arrays, schema=schema)
            if done != self.size:
                raise ValueError(f"it declares {self.size:,} rows, and holds another number")

    def _opened(self, int96_unit: str) -> pq.ParquetFile:
        # Without a buffer, each column of a row group would be read whole.
        return pq.ParquetFile(
            self._closing.enter_context(self.source.stream()),
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=int96_unit,
        )

    def _choose_int96_unit(self) -> None:
        """Spark's old timestamps reach the year 9999, which nanoseconds silently wrap round."""
        columns = map(self.file.schema.column, range(len(self.file.schema)))
        paths = [each.path for each in columns if each.physical_type == "INT96"]
        fine, coarse = (_ticks(self._opened(unit), paths) for unit in ("ns", "us"))
        if (np.abs(coarse) > 2**63 // 1000).any():
            if (fine != 1000 * coarse).any():  # Both sides wrap alike.
                raise InputError(
                    "Its INT96 timestamps have nanoseconds, and years outside 1677 to 2262. Arrow "
                    "cannot hold both. Save them as microseconds."
                )
            self._int96_unit = "us"
            self.release()

    @cached_property
    def _rows_at_once(self) -> int:
        metadata = self.file.metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        size = sum(max(each.total_uncompressed_size, 4 * each.num_values) for each in chunks)
        return int(np.clip(_BYTES_AT_ONCE * self.size // max(size, 1), 1, _MOST_ROWS_AT_ONCE))


def _ticks(file: pq.ParquetFile, paths: list[str]) -> np.ndarray:
    """Return every timestamp in these columns as a whole number, however deep it lies."""
    found, columns = [np.zeros(0, np.int64)], file.read(paths).columns if paths else []
    while columns:
        cells = columns.pop()
        if pa.types.is_struct(cells.type):
            columns += cells.flatten()
        elif pa.types.is_timestamp(cells.type):
            found.append(cells.drop_null().cast(pa.int64()).to_numpy())
        elif pa.types.is_list(cells.type):
            columns.append(pc.list_flatten(cells))
    return np.concatenate(found)


def _without_views(field: pa.Field) -> pa.Field:
    type = field.type
    if pa.types.is_struct(type):
        return field.with_type(pa.struct(map(_without_views, type)))
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        list_of = pa.list_ if pa.types.is_list(type) else pa.large_list
        return field.with_type(list_of(_without_views(type.value_field)))
    return field.with_type(next((new for old, new in _NO_VIEWS.items() if type == old), type))
