"""What the formats with types of their own share: Arrow's arrays as columns."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from cbr.cases.cells.column import NOMINAL, VECTOR, Column, Value, shown
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.grid import IGNORED

FROM_ZERO = "row {} (counting from 0)"  # As pandas and numpy count.


def typed_column(
    name: str, position: int, type: pa.DataType, read: Callable[[], pa.Array]
) -> Column:
    """Return a column of single values. Strings are inferred as any text is."""
    kind = NOMINAL if pa.types.is_dictionary(type) or pa.types.is_boolean(type) else None
    type = type.value_type if pa.types.is_dictionary(type) else type
    if type in (pa.string(), pa.large_string(), pa.null()):
        is_text = type != pa.null()
        column = Column(name, position, lambda: read().cast(pa.string()), kind, is_text=is_text)
    elif tables.is_number(type) or kind or pa.types.is_temporal(type) or pa.types.is_decimal(type):
        column = Column(name, position, lambda: read().cast(type), kind, plain=True)
    else:
        column = unusable_column(name, position, lambda: read().to_pylist())
    column.given = lambda rows: read().take(rows)
    return column


def vector_column(
    name: str, position: int, rows: Callable[[], Iterable[Any]], are_whole: bool
) -> Column:
    """Return a column of lists of numbers."""
    column = unusable_column(name, position, rows)
    column.kind, column.vectors, column.whole = VECTOR, rows, are_whole
    return column


def unusable_column(name: str, position: int, cells: Callable[[], Iterable[Any]]) -> Column:
    """Return a column that is no attribute. As the target, a list of words is a set of labels."""

    def text_of(cell: object) -> str | None:
        are_words = isinstance(cell, list) and all(isinstance(each, str) for each in cell)
        return (
            tables.as_label(cell) if isinstance(cell, list) and are_words else tables.as_json(cell)
        )

    return Column(
        name, position, lambda: pa.array(map(text_of, cells()), pa.string()), IGNORED, plain=True
    )


def checked(columns: list[Column]) -> list[Column]:
    """Return a file's columns, of which any that is a sparse vector refuses to be read."""
    by_name = {each.name: each for each in columns}
    for column in columns:
        stem, _, leaf = column.name.rpartition(".")
        if leaf == "values" and (indices := by_name.get(f"{stem}.indices")) and column.vectors:
            column.vectors = partial(_dense, column.vectors, indices, stem)
    return columns


def check_distinct(names: Sequence[str]) -> None:
    """Refuse two columns of one name, in a format that finds them by name."""
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Several columns are called {twice!r}. Give each its own name.")


def as_type(labels: Sequence[Value], type: pa.DataType) -> pa.Array:
    """Return new labels in the type of their column, or refuse one that it cannot hold."""
    for label in labels:
        if tables.like([label], type).type != type:
            raise InputError(f"The labels are of type {type}, and {shown(label)} is not.")
    return tables.like(labels, type)


def _dense(rows: Callable[[], Iterable[Any]], indices: Column, name: str) -> Iterable[Any]:
    if indices.vectors and any(each is not None for each in indices.vectors()):
        raise InputError(
            f"Column {name!r} holds sparse vectors, as indices and values. Save each as a whole "
            "list of numbers, as Spark's vector_to_array does, or write a LIBSVM file."
        )
    return rows()
