"""A Parquet file's columns."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.cases.cells.column import NOMINAL, Column
from cbr.files import tables
from cbr.files.formats import typed
from cbr.files.formats.parquet import declarations
from cbr.files.formats.parquet.batches import Batches, reading_parquet
from cbr.files.formats.parquet.writing import ParquetOriginal
from cbr.files.grid import Grid, no_cases
from cbr.files.source import Source
from cbr.limits import check_file_size, check_text_column

Path = tuple[str, ...]  # A column, and then the fields of any structs.


def read_parquet(source: Source) -> Grid:
    """Read the columns, and the fields of each struct. Lists of numbers are vectors."""
    batches = Batches(source)
    schema, classes = batches.schema, declarations.class_names(batches.schema)
    index = declarations.index_names(schema)
    typed.check_distinct(schema.names)
    shown = (x for x in schema if x.name in batches.file.schema_arrow.names or _is_named(x))
    # pandas stores its index last, where it would pass for the target.
    leaves = sorted(_leaves(shown, ()), key=lambda leaf: leaf[0][0] not in index)
    if not batches.size or not leaves:
        raise no_cases()
    check_file_size(batches.size, len(leaves))
    cells_at = lru_cache(maxsize=1)(partial(_cells, batches, classes))
    columns = []
    for at, (path, type) in enumerate(leaves):
        name, storage = ".".join(path), getattr(type, "storage_type", type)
        if tables.is_list(storage) and tables.is_number(storage.value_type):
            are_whole = pa.types.is_integer(storage.value_type)
            column = typed.vector_column(name, at, partial(_vectors, batches, path), are_whole)
        elif name in classes:
            column = Column(name, at, partial(cells_at, path), NOMINAL, declared=(*classes[name],))
        else:
            column = typed.typed_column(name, at, type, partial(cells_at, path))
        column.path, column.is_index = path, path[0] in index
        column.name, column.named = name or f"column{at + 1}", bool(name)
        columns.append(column)

    def release() -> None:
        cells_at.cache_clear()
        batches.release()

    labels = [at for at, column in enumerate(columns) if column.declared is not None]
    return Grid(
        format="parquet",
        columns=typed.checked(columns),
        lines=np.arange(batches.size),
        unit=typed.FROM_ZERO,
        original=ParquetOriginal(batches, {path[0] for path, _ in leaves}),
        target=labels[0] if len(labels) == 1 else None,
        release=release,
    )


def _is_named(field: pa.Field) -> bool:
    return field.name != declarations.UNNAMED_INDEX


def _leaves(fields: Iterable[pa.Field], above: Path) -> Iterator[tuple[Path, pa.DataType]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, (*above, field.name))
        else:
            yield (*above, field.name), field.type


def _pieces(batches: Batches, path: Path) -> Iterator[pa.Array]:
    for _, batch in batches.of(path[0]):
        yield pc.struct_field(batch.column(0), list(path[1:])) if path[1:] else batch.column(0)


def _vectors(batches: Batches, path: Path) -> Iterator[Any]:
    for cells in _pieces(batches, path):
        yield from getattr(cells, "storage", cells).to_numpy(zero_copy_only=False)


def _cells(batches: Batches, classes: dict[str, list[str]], path: Path) -> pa.Array:
    parts, size, name = [], 0, ".".join(path)
    for cells in _pieces(batches, path):
        parts.append(cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells)
        size += parts[-1].nbytes
        check_text_column(name, size)
    with reading_parquet():
        cells = pa.concat_arrays(parts)
        cells.validate(full=True)
        return declarations.named(cells, classes[name]) if name in classes else cells
