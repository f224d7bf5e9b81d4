"""A file's records as columns for another format, and new cells in the file's own style."""

import math
from collections.abc import Mapping
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from cbr.arrays import Mask
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells.column import DATE, NUMERIC, TEXT, VECTOR, Column, Value, as_text
from cbr.cases.cells.dates import CLOCK, ISO
from cbr.cases.vectors import rows_of
from cbr.errors import InputError
from cbr.files.formats.typed import is_number
from cbr.files.grid import Grid, NewColumn

_SIGNS_IN_FRONT = ("$", "£", "¥", "€", "₹")


def new_columns(grid: Grid, parsed: Mapping[int, Parsed], kept: Mask) -> list[NewColumn]:
    """Return the kept records. What was parsed is written as what it means, the rest as it is."""
    return [_new_column(column, parsed.get(at), kept) for at, column in enumerate(grid.columns)]


def in_style(grid: Grid, attribute: Attribute, value: Value) -> Value:
    """Return a number as a text file of the user's writes it: with its decimal mark and unit."""
    if attribute.kind == DATE:
        raise InputError(
            f"The target {attribute.name!r} holds dates, which cannot be written back."
        )
    if attribute.kind != NUMERIC or grid.separator is None or not isinstance(value, int | float):
        return value
    digits = as_text(value).replace(".", attribute.decimal or ".")
    if attribute.unit in _SIGNS_IN_FRONT and attribute.decimal != ",":
        return f"{attribute.unit}{digits}"
    return f"{digits}{'' if attribute.unit in ('', '%') else ' '}{attribute.unit}"


def _new_column(column: Column, parsed: Parsed | None, kept: Mask) -> NewColumn:
    if column.kind == VECTOR:
        return NewColumn(column.name, VECTOR, list(compress(rows_of(column), kept)))
    if parsed is None and column.plain is True and is_number((cells := column.read()).type):
        numbers = pc.if_else(pc.is_finite(cells), cells, None)
        return NewColumn(column.name, NUMERIC, numbers.filter(kept).to_pylist())
    if parsed is None or parsed.attribute.model or parsed.attribute.limits:
        # As a number, <0.05 would say something else.
        return NewColumn(column.name, TEXT, column.text().filter(kept).to_pylist())
    attribute, values = parsed.attribute, parsed.values[kept]
    if parsed.categories is not None:
        used = np.unique(parsed.values[~np.isnan(parsed.values)]).astype(np.int64)
        cells = parsed.decoded()[kept].tolist()
        return NewColumn(
            column.name, attribute.kind, cells, categories=list(parsed.categories[used])
        )
    if attribute.kind == NUMERIC:
        return NewColumn(column.name, NUMERIC, list(map(_number, values.tolist())))
    dates = NewColumn(column.name, DATE, column.text().filter(kept).to_pylist(), seconds=values)
    if attribute.formats[:1] in ((ISO,), (CLOCK,)):
        return dates
    # The kept ones may no longer show whether the day or the month comes first.
    cells = [each and str(each).removesuffix("T00:00:00") for each in dates.iso_dates()]
    return NewColumn(column.name, DATE, cells, seconds=values)


def _number(value: float) -> Value:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
