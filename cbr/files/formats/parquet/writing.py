"""Writing some of a Parquet file's rows again, and making a new file."""

import io
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.cells.column import Column, Value
from cbr.files import tables
from cbr.files.excerpt import Excerpt, table_of
from cbr.files.formats import typed
from cbr.files.formats.parquet import declarations
from cbr.files.formats.parquet.batches import Batches
from cbr.files.grid import Address, NewColumns, Original

_ROW_GROUP_BYTES = 2**25
_CODECS = {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}


def parquet_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new file. Records from Parquet files keep their types and their metadata."""
    table, schemas = table_of(excerpts), [each.table.schema for each in excerpts]
    typed.check_distinct(table.column_names)
    if any(not table.schema.equals(each) for each in schemas[:1]):  # Its types are out of date.
        table = _without_pandas_metadata(table)
    stream = io.BytesIO()
    pq.write_table(declarations.coded(table, schemas), stream)
    return stream.getvalue()


@dataclass(frozen=True, repr=False)
class ParquetOriginal(Original):
    """A file that is read again for each output."""

    batches: Batches
    shown: Collection[str]  # The columns that a reader was given.

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        if kept.all() and not cells:
            with self.batches.source.stream() as stream:
                return stream.read()
        if column.declared is not None:
            for label in cells.values():
                Address.of(column).check_declared(label)
            codes = {name: code for code, name in enumerate(column.declared)}
            cells = {row: codes.get(str(label), -1) for row, label in cells.items()}
        in_use = self._ordered_categories(kept)

        def edit(table: pa.Table, first: int) -> pa.Table:
            here = {at - first: x for at, x in cells.items() if 0 <= at - first < len(table)}
            if here:
                old = tables.flattened(table.select(column.path[:1])).column(".".join(column.path))
                typed.as_type(list(here.values()), old.type)
                table = tables.with_cells(table, column.path, here)
            return tables.taken(table, np.flatnonzero(kept[first : first + len(table)]), in_use)

        return self._rewritten(edit, self.batches.stored)

    def extended(self, new: NewColumns) -> bytes:
        more = pa.table({name: tables.array_of(cells) for name, cells in new.items()})
        stored = self.batches.stored

        def edit(table: pa.Table, first: int) -> pa.Table:
            columns = table.columns + more.slice(first, len(table)).columns
            return pa.table(columns, stored.names + more.column_names)

        return self._rewritten(edit, pa.schema([*stored, *more.schema], stored.metadata))

    def table(self, rows: Ints) -> pa.Table:
        kept, schema = mask_of(rows, self.batches.size), self.batches.schema
        with self.batches as batches:
            wanted = batches.of() if len(rows) else ()
            parts = [each.filter(kept[first : first + len(each)]) for first, each in wanted]
        table = tables.pruned(pa.Table.from_batches(parts, schema))
        for name, names in declarations.class_names(schema).items():
            cells = declarations.named(tables.whole(table.column(name)), names)
            table = table.set_column(schema.names.index(name), name, cells)
        if len(self.shown) < len(schema):
            table = _without_pandas_metadata(table.drop_columns(declarations.UNNAMED_INDEX))
        index = declarations.index_names(table.schema)
        return table.select(sorted(table.column_names, key=lambda name: name not in index))

    def check_editable(self) -> None:
        # Columns that the cases do not use have not been read yet, and may be damaged.
        with self.batches as batches:
            for field in batches.schema:
                if not pa.types.is_nested(field.type):
                    for _ in batches.of(field.name):
                        pass

    def _ordered_categories(self, kept: Mask) -> dict[str, pa.Array]:
        """Each row group must list all the kept ones, or a reader would reorder them."""
        in_use = {}
        for field in self.batches.schema:
            if pa.types.is_dictionary(field.type):
                pieces = [
                    batch.column(0).filter(kept[first : first + len(batch)]).dictionary_decode()
                    for first, batch in self.batches.of(field.name)
                ]
                in_use[field.name] = pa.chunked_array(pieces).unique()
        return in_use

    def _rewritten(self, edit: Callable[[pa.Table, int], pa.Table], schema: pa.Schema) -> bytes:
        stream = io.BytesIO()
        with self.batches as batches, _writer_like(batches.file, schema, stream) as writer:
            group: list[pa.Table] = []
            for first, batch in batches.of():
                group.append(edit(pa.Table.from_batches([batch]), first))
                is_last = first + len(batch) == batches.size
                if is_last or sum(each.nbytes for each in group) >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(group).unify_dictionaries().cast(schema))
                    group = []
        return stream.getvalue()


def _writer_like(file: pq.ParquetFile, schema: pa.Schema, stream: io.BytesIO) -> pq.ParquetWriter:
    """Return a writer of the same metadata, stored types and compression."""
    group, metadata = file.metadata.row_group(0), dict(file.metadata.metadata or {})
    chunks = [group.column(at) for at in range(group.num_columns)]
    stored = [file.schema.column(at) for at in range(group.num_columns)]
    has_arrow_schema = metadata.pop(b"ARROW:schema", None) is not None
    metadata |= schema.metadata or {}
    writer = pq.ParquetWriter(
        stream,
        schema,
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


def _without_pandas_metadata(table: pa.Table) -> pa.Table:
    metadata = dict(table.schema.metadata or {})
    metadata.pop(declarations.PANDAS, None)
    return table.replace_schema_metadata(metadata)
