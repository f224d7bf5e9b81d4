"""Parquet, read and written a batch at a time, so that only the vectors are held whole."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cbr.arrays import Mask
from cbr.cases.cells.column import Column, Value
from cbr.errors import InputError
from cbr.files.formats import typed
from cbr.files.grid import Grid, NewColumn, Original, no_cases
from cbr.files.source import Source
from cbr.limits import check_file_size, check_text_column

_BYTES_AT_ONCE = 2**24
_MOST_ROWS_AT_ONCE = 2**13  # A long text may be stored once, and stand in every row.
_ROW_GROUP_BYTES = 2**25
_CODECS = {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}


@dataclass(frozen=True)
class _Leaf:
    """A column, or a field of a struct."""

    path: tuple[str, ...]
    type: pa.DataType

    def taken_from(self, batch: pa.RecordBatch) -> pa.Array:
        cells = batch.column(self.path[0])
        return pc.struct_field(cells, list(self.path[1:])) if self.path[1:] else cells


def read_parquet(source: Source) -> Grid:
    """Read the columns, and the fields of each struct. Lists of numbers are vectors."""
    reader = _Reader(source)
    with _refusing_damage():
        size, schema = reader.file.metadata.num_rows, reader.file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    typed.check_distinct(schema.names)
    # pandas stores its index last, where it would pass for the target.
    leaves = sorted(_leaves(schema, ()), key=lambda leaf: leaf.path[0] not in index)
    if not size or not leaves:
        raise no_cases()
    check_file_size(size, len(leaves))
    return Grid(
        format="parquet",
        columns=[_column(reader, leaf, at) for at, leaf in enumerate(leaves)],
        lines=np.arange(size),
        unit=typed.FROM_ZERO,
        original=_Parquet(source, leaves),
        release=reader.release,
    )


def parquet_bytes(columns: Sequence[NewColumn], title: str) -> bytes:
    """Return a new file of these columns."""
    names, stream = [column.name for column in columns], io.BytesIO()
    typed.check_distinct(names)
    pq.write_table(pa.table(list(map(typed.array_of, columns)), names), stream)
    return stream.getvalue()


def _leaves(fields: Iterable[pa.Field], above: tuple[str, ...]) -> Iterator[_Leaf]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, (*above, field.name))
        else:
            yield _Leaf((*above, field.name), field.type)


def _column(reader: "_Reader", leaf: _Leaf, position: int) -> Column:
    name, type = ".".join(leaf.path), getattr(leaf.type, "storage_type", leaf.type)
    is_list = isinstance(type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    if is_list and typed.is_number(type.value_type):
        are_whole = pa.types.is_integer(type.value_type)
        return typed.vector_column(name, position, partial(reader.vectors, leaf), are_whole)
    return typed.typed_column(name, position, leaf.type, partial(reader.cells, leaf))


class _Reader:
    """A file that is open from its first use until it is released."""

    def __init__(self, source: Source) -> None:
        self._source, self._closing = source, ExitStack()
        self.cells = lru_cache(maxsize=1)(self._cells)

    @cached_property
    def file(self) -> pq.ParquetFile:
        stream = self._closing.enter_context(self._source.stream())
        # Without a buffer, each column of a row group would be read whole.
        return pq.ParquetFile(
            stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
        )

    def release(self) -> None:
        vars(self).pop("file", None)
        self._closing.close()
        self.cells.cache_clear()
        pa.default_memory_pool().release_unused()

    def batches(self, column: str | None = None) -> Iterator[pa.RecordBatch]:
        done, size = 0, self.file.metadata.num_rows
        with _refusing_damage(lambda: f" at or after {typed.FROM_ZERO.format(done)}"):
            for batch in self.file.iter_batches(
                self._rows_at_once, columns=column and [column], use_threads=False
            ):
                done += len(batch)
                if done > size:
                    break
                yield batch
            if done != size:
                raise ValueError(f"it declares {size:,} rows, and holds another number")

    def vectors(self, leaf: _Leaf) -> Iterator[Any]:
        for batch in self.batches(leaf.path[0]):
            cells = leaf.taken_from(batch)
            yield from getattr(cells, "storage", cells).to_numpy(zero_copy_only=False)

    def _cells(self, leaf: _Leaf) -> pa.Array:
        parts, size = [], 0
        for batch in self.batches(leaf.path[0]):
            cells = leaf.taken_from(batch)
            parts.append(cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells)
            size += parts[-1].nbytes
            check_text_column(".".join(leaf.path), size)
        with _refusing_damage():
            cells = pa.concat_arrays(parts)
            cells.validate(full=True)
        return cells

    @cached_property
    def _rows_at_once(self) -> int:
        metadata = self.file.metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        size = sum(max(each.total_uncompressed_size, 4 * each.num_values) for each in chunks)
        return int(
            np.clip(_BYTES_AT_ONCE * metadata.num_rows // max(size, 1), 1, _MOST_ROWS_AT_ONCE)
        )


@contextmanager
def _refusing_damage(where: Callable[[], str] = str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"It is not a Parquet file, or is damaged{where()} ({reason}). Fetch it again."
        ) from error


@dataclass(frozen=True, repr=False)
class _Parquet(Original):
    source: Source
    leaves: list[_Leaf]

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        if kept.all() and not cells:
            with self.source.stream() as stream:
                return stream.read()
        path, places = self.leaves[column.position].path, np.array(sorted(cells), dtype=np.int64)

        def edit(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
            here = places[(places >= first) & (places < first + len(batch))].tolist()
            if here:
                labels = {at - first: cells[at] for at in here}
                arrays = _with_labels(batch.columns, batch.schema.names, path, labels)
                batch = pa.RecordBatch.from_arrays(arrays, schema=batch.schema)
            return batch.filter(kept[first : first + len(batch)])

        return self._rewritten(edit, None)

    def extended(self, name: str, cells: Sequence[Value]) -> bytes:
        array = typed.as_array(cells)
        field = pa.field(name, array.type)
        return self._rewritten(
            lambda batch, first: batch.append_column(field, array.slice(first, len(batch))), field
        )

    def check_editable(self) -> None:
        # Columns that the cases do not use have not been read yet, and may be damaged.
        reader = _Reader(self.source)
        with ExitStack() as stack:
            stack.callback(reader.release)
            for name in {leaf.path[0] for leaf in self.leaves if not _may_be_large(leaf)}:
                for _ in reader.batches(name):
                    pass

    def _rewritten(
        self, edit: Callable[[pa.RecordBatch, int], pa.RecordBatch], new: pa.Field | None
    ) -> bytes:
        reader, stream = _Reader(self.source), io.BytesIO()
        with ExitStack() as stack:
            stack.callback(reader.release)
            writer = stack.enter_context(_writer_like(reader.file, stream, new))
            group: list[pa.RecordBatch] = []
            done = size = 0
            for batch in reader.batches():
                group.append(edit(batch, done))
                done, size = done + len(batch), size + group[-1].nbytes
                if size >= _ROW_GROUP_BYTES or done == reader.file.metadata.num_rows:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
        return stream.getvalue()


def _may_be_large(leaf: _Leaf) -> bool:
    return pa.types.is_nested(leaf.type)


def _writer_like(
    file: pq.ParquetFile, stream: io.BytesIO, new: pa.Field | None
) -> pq.ParquetWriter:
    """Return a writer of the same schema, metadata, stored types and compression."""
    group, metadata = file.metadata.row_group(0), dict(file.metadata.metadata or {})
    chunks = [group.column(at) for at in range(group.num_columns)]
    stored = [file.schema.column(at) for at in range(group.num_columns)]
    has_arrow_schema = metadata.pop(b"ARROW:schema", None) is not None
    writer = pq.ParquetWriter(
        stream,
        file.schema_arrow.append(new) if new else file.schema_arrow,
        compression={
            each.path_in_schema: _CODECS.get(each.compression, each.compression) for each in chunks
        },
        use_dictionary=[each.path for each in stored if each.max_repetition_level == 0],
        use_deprecated_int96_timestamps=any(each.physical_type == "INT96" for each in stored),
        use_compliant_nested_type=not any(".list.item" in each.path for each in stored),
        store_decimal_as_integer=any(
            each.logical_type.type == "DECIMAL" and each.physical_type.startswith("INT")
            for each in stored
        ),
        store_schema=has_arrow_schema,
    )
    if metadata:
        writer.add_key_value_metadata(metadata)
    return writer


def _with_labels(
    arrays: list[pa.Array], names: list[str], path: Sequence[str], labels: Mapping[int, Value]
) -> list[pa.Array]:
    """Return some columns, or the fields of a struct, with new labels in the one at ``path``."""
    at = names.index(path[0])
    old = arrays[at]
    if path[1:]:
        fields = _with_labels(old.flatten(), [each.name for each in old.type], path[1:], labels)
        new = pa.StructArray.from_arrays(fields, fields=list(old.type), mask=old.is_null())
    elif pa.types.is_dictionary(old.type):
        cells = _replaced(old.dictionary_decode(), labels)
        known = pc.unique(pa.concat_arrays([old.dictionary, cells])).drop_null()
        codes = pc.index_in(cells, known).cast(old.type.index_type)
        new = pa.DictionaryArray.from_arrays(codes, known, ordered=old.type.ordered)
    else:
        new = _replaced(old, labels)
    return [*arrays[:at], new, *arrays[at + 1 :]]


def _replaced(old: pa.Array, labels: Mapping[int, Value]) -> pa.Array:
    cells = old.to_pylist()
    for at, label in labels.items():
        cells[at] = typed.as_type(label, old.type).as_py()
    return pa.array(cells, old.type)
