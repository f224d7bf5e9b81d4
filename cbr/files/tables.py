"""Arrow tables of cells: selecting, joining and changing them without loss, and spelling them."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Ints
from cbr.cases.cells.column import Value
from cbr.errors import InputError

_UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def is_list(type: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of list."""
    return isinstance(type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(type: pa.DataType) -> bool:
    """Say whether a type is one of Arrow's kinds of integer or float."""
    return pa.types.is_integer(type) or pa.types.is_floating(type)


def array_of(cells: Sequence[Any]) -> pa.Array:
    """Return Python's values in their own type or, if no type holds them all, as text."""
    kinds = {type(cell) for cell in cells} - {type(None)}
    if len(kinds) == 1 or kinds <= {int, float} or kinds <= {list, np.ndarray}:
        with suppress(*_UNFIT):
            return pa.array(cells)
    return pa.array(map(as_json, cells), pa.string())


def whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column in one piece."""
    if isinstance(cells, pa.Array):
        return cells
    if cells.num_chunks > 1:
        return cells.combine_chunks()
    return cells.chunk(0) if cells.num_chunks else pa.nulls(0, cells.type)


def flattened(table: pa.Table) -> pa.Table:
    """Return a table with a column for each field of a struct, such as meta.label."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def with_periods_spelled(table: pa.Table) -> pa.Table:
    """Return a table with pandas' periods as text, such as 2020-01. They are stored as counts."""
    for at, field in enumerate(table.schema):
        # Arrow knows the type only once pandas has registered it.
        declared = field.metadata or {}
        name = declared.get(b"ARROW:extension:name", b"").decode()
        if getattr(field.type, "extension_name", name) == "pandas.period":
            freq = getattr(field.type, "freq", None)
            freq = freq or json.loads(declared[b"ARROW:extension:metadata"])["freq"]
            counts = table.column(at).to_pylist()
            texts = [None if x is None else str(pd.Period(ordinal=x, freq=freq)) for x in counts]
            table = table.set_column(at, field.name, pa.array(texts, pa.string()))
    return table


def taken(table: pa.Table, rows: Ints, in_use: Mapping[str, pa.Array] | None = None) -> pa.Table:
    """Return some rows, and no category that only the others have."""
    return pruned(table.take(pa.array(rows, pa.int64())), in_use)


def pruned(table: pa.Table, in_use: Mapping[str, pa.Array] | None = None) -> pa.Table:
    """Return a table whose dictionaries hold only its values, and those ``in_use`` elsewhere."""
    for at, field in enumerate(table.schema):
        if "dictionary<" in str(field.type):
            cells = _pruned(whole(table.column(at)), (in_use or {}).get(field.name))
            table = table.set_column(at, field, cells)
    return table


def _pruned(cells: pa.Array, in_use: pa.Array | None = None) -> pa.Array:
    type = cells.type
    if pa.types.is_dictionary(type):
        values = cells.dictionary_decode()
        wanted = values if in_use is None else pa.concat_arrays([values, in_use])
        known = cells.dictionary.filter(pc.is_in(cells.dictionary, wanted))
        codes = pc.index_in(values, known).cast(type.index_type)
        return pa.DictionaryArray.from_arrays(codes, known, ordered=type.ordered)
    if pa.types.is_struct(type):
        fields = list(map(_pruned, cells.flatten()))
        return pa.StructArray.from_arrays(fields, fields=list(type), mask=cells.is_null())
    # Those in lists are simply made again.
    return pa.array(cells.to_pylist(), type).cast(type) if "dictionary<" in str(type) else cells


def joined(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """Return columns end to end, in a type that holds every cell exactly, or else as text."""
    arrays = list(map(whole, columns))
    filled = [each for each in arrays if each.null_count < len(each)] or arrays[:1]
    with suppress(*_UNFIT):
        types = {each.type for each in filled}
        if len(types) > 1:
            types = {each.value_type if pa.types.is_dictionary(each) else each for each in types}
        schemas = [pa.schema([("cells", each)]) for each in types]
        type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        return pa.concat_arrays(
            [
                each.cast(type) if each.null_count < len(each) else pa.nulls(len(each), type)
                for each in arrays
            ]
        )
    return pa.array([as_json(cell) for each in arrays for cell in values_in(each)], pa.string())


def with_cells(table: pa.Table, path: Sequence[str], cells: Mapping[int, Value]) -> pa.Table:
    """Return a table with new cells in one column, whose type grows if it cannot hold them."""
    at = table.column_names.index(path[0])
    old = whole(table.column(at))
    if path[1:]:
        inner = pa.Table.from_arrays(old.flatten(), schema=pa.schema(list(old.type)))
        inner = with_cells(inner, path[1:], cells)
        fields = list(map(whole, inner.columns))
        new = pa.StructArray.from_arrays(fields, fields=list(inner.schema), mask=old.is_null())
    else:
        places = np.arange(len(old))
        places[list(cells)] = len(old) + np.arange(len(cells))
        new = joined([old, like(list(cells.values()), old.type)]).take(places)
    return table.set_column(at, table.field(at).with_type(new.type), new)


def like(labels: Sequence[Value], type: pa.DataType) -> pa.Array:
    """Return new labels in the type of their column if it can hold them, and else in their own."""
    if is_list(type):
        return pa.array(map(as_list, labels), type)
    if pa.types.is_dictionary(type):
        coded = like(labels, type.value_type).dictionary_encode()
        codes = coded.indices.cast(type.index_type)
        return pa.DictionaryArray.from_arrays(codes, coded.dictionary, ordered=type.ordered)
    with suppress(*_UNFIT):
        return array_of(labels).cast(type)
    return array_of(labels)


def as_label(items: Sequence[Any] | None) -> str | None:
    """Return a list of labels as one: none, the only one, or the set of them in JSON."""
    distinct = sorted({str(as_json(each)) for each in items or ()})
    return as_json(distinct) if len(distinct) > 1 else next(iter(distinct), None)


def as_list(label: Value) -> list[Any]:
    """Undo ``as_label``."""
    with suppress(ValueError):
        if isinstance(items := json.loads(str(label)), list):
            return items
    return [] if label is None else [label]


def values_in(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Return a column as what JSON can hold, with every digit."""
    cells = whole(cells)
    type = cells.type
    if pa.types.is_floating(type) or (is_list(type) and pa.types.is_floating(type.value_type)):
        return [plain(each) for each in cells.to_numpy(zero_copy_only=False)]
    try:
        values = cells.to_pylist()
    except (OverflowError, ValueError) as error:
        raise InputError(f"It has a value of type {type} that only Parquet can hold.") from error
    if pa.types.is_string(type) or pa.types.is_integer(type):
        return values
    values = list(map(plain, values))
    if pa.types.is_timestamp(type) and all(x.endswith("T00:00:00") for x in values if x):
        return [each and each.removesuffix("T00:00:00") for each in values]
    return values


def scalars_in(cells: pa.Array | pa.ChunkedArray) -> list[Value]:
    """As ``values_in``, for a format that has no lists. They become text, such as [0.1, 0.2]."""
    return [as_json(x) if isinstance(x, list | dict) else x for x in values_in(cells)]


def as_json(cell: object) -> str | None:
    """Return any cell as text."""
    cell = plain(cell)
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def plain(cell: Any) -> Any:
    """Return a value as what JSON can hold. NaN is missing, and times are in ISO 8601."""
    if isinstance(cell, np.ndarray | np.generic):
        # By way of text, a float32 keeps its few digits.
        is_short = cell.dtype in (np.float16, np.float32)
        numbers = cell.astype(str).astype(float) if is_short else cell
        are_finite = cell.dtype.kind in "fiu" and np.isfinite(cell).all()
        return numbers.tolist() if are_finite else plain(numbers.tolist())
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, list | tuple):
        return list(map(plain, cell))
    if isinstance(cell, dict):
        return {as_json(key): plain(each) for key, each in cell.items()}
    if isinstance(cell, Decimal) and Decimal(repr(float(cell))) == cell:
        return float(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return as_clock(cell)
    if isinstance(cell, bytes):
        with suppress(UnicodeError):
            return cell.decode()
        return base64.b64encode(cell).decode()
    return str(cell)


def as_clock(duration: timedelta) -> str:
    """Return a duration in hours, minutes and seconds, such as 26:30:00."""
    size = abs(duration)
    minutes, seconds = divmod(86400 * size.days + size.seconds, 60)
    nanoseconds = 1000 * size.microseconds + getattr(size, "nanoseconds", 0)
    fraction = f".{nanoseconds:09}".rstrip("0") if nanoseconds else ""
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"
