"""What the formats with types of their own share: Arrow's arrays as columns, and back."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cbr.cases.cells.column import DATE, NOMINAL, TEXT, VECTOR, Column, Value, as_text, shown
from cbr.errors import InputError
from cbr.files.grid import IGNORED, NewColumn

FROM_ZERO = "row {} (counting from 0)"  # As pandas and numpy count.


def is_text(type: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of string."""
    return type in (pa.string(), pa.large_string(), pa.string_view())


def is_number(type: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of integer or float."""
    return pa.types.is_integer(type) or pa.types.is_floating(type)


def typed_column(
    name: str, position: int, type: pa.DataType, read: Callable[[], pa.Array]
) -> Column:
    """Return a column of single values. Strings are inferred as any text is."""
    kind = NOMINAL if pa.types.is_dictionary(type) or pa.types.is_boolean(type) else None
    type = type.value_type if pa.types.is_dictionary(type) else type
    if is_text(type) or pa.types.is_null(type):
        return Column(name, position, lambda: read().cast(pa.string()), kind)
    if is_number(type) or kind or pa.types.is_temporal(type) or pa.types.is_decimal(type):
        return Column(name, position, lambda: read().cast(type), kind, plain=True)
    return unusable_column(name, position, lambda: read().to_pylist())


def vector_column(
    name: str, position: int, rows: Callable[[], Iterable[Any]], are_whole: bool
) -> Column:
    """Return a column of lists of numbers."""
    column = unusable_column(name, position, rows)
    column.kind, column.vectors, column.whole = VECTOR, rows, are_whole
    return column


def unusable_column(name: str, position: int, cells: Callable[[], Iterable[Any]]) -> Column:
    """Return a column of such things as lists of tags, which are text only to be converted."""
    return Column(
        name, position, lambda: pa.array(map(as_json, cells()), pa.string()), IGNORED, plain=True
    )


def as_json(cell: object) -> str | None:
    """Return any cell as text."""
    if cell is None or isinstance(cell, str):
        return cell
    return json.dumps(cell, ensure_ascii=False, default=_plain)


def spelled_out(column: NewColumn) -> NewColumn:
    """Return a column with any vectors as text, for a format that has no lists."""
    if column.kind != VECTOR:
        return column
    return NewColumn(column.name, TEXT, list(map(as_json, column.cells)))


def as_array(cells: Sequence[Value]) -> pa.Array:
    """Return new cells in their own type or, if they have several, as text."""
    kinds = {type(cell) for cell in cells} - {type(None)}
    are_short = int not in kinds or all(abs(cell) < 2**53 for cell in cells if type(cell) is int)
    if kinds == {bool} or (kinds and kinds <= {int, float} and are_short):
        return pa.array(cells)
    return pa.array([None if cell is None else as_text(cell) for cell in cells], pa.string())


def array_of(column: NewColumn) -> pa.Array:
    """Return a column for a new file."""
    if column.kind == VECTOR:
        return pa.array(list(column.cells))
    if column.kind == DATE and column.seconds is not None:
        return pa.array(np.round(1e6 * column.seconds).astype("datetime64[us]"), from_pandas=True)
    return as_array(column.cells)


def as_type(label: Value, type: pa.DataType) -> pa.Scalar:
    """Return a new label in the type of its column."""
    try:
        return pa.scalar(label).cast(type)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"The labels are of type {type}, and {shown(label)} is not.") from error


def check_distinct(names: Sequence[str]) -> None:
    """Refuse two columns of one name, in a format that finds them by name."""
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Several columns are called {twice!r}. Give each its own name.")


def _plain(cell: object) -> object:
    if not isinstance(cell, np.ndarray):
        return str(cell)
    # By way of text, a float32 keeps its few digits.
    return (cell.astype(str).astype(float) if cell.dtype == np.float32 else cell).tolist()
