"""Taking records out of a file. Text gets a type only where that loses nothing."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Floats, Ints, mask_of
from cbr.cases.attribute import Parsed
from cbr.cases.cells import numbers
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, VECTOR, Column, where
from cbr.cases.cells.dates import CLOCK
from cbr.cases.cells.text import NO_CATEGORY, matching, tidied
from cbr.cases.vectors import rows_of
from cbr.files import tables
from cbr.files.excerpt import Notation
from cbr.files.grid import Grid

_NO_FLOAT = r"[-+]?(?:0\d|\d{16}).*"  # It would lose leading zeros, or last digits.
_ZONED = r".*\d:\d\d.*(?:Z|GMT|UTC|[-+]\d\d:?\d\d)"
_FINER_THAN_MICROSECONDS = r".*:\d\d[.,]\d{6}0*[1-9].*"


def table_in(grid: Grid, parsed: Mapping[int, Parsed], rows: Ints) -> pa.Table:
    """Return some ascending rows. What their file gave a type keeps it."""
    if (own := grid.original.table(rows)) is not None:
        return own
    columns = [_cells(each, parsed.get(at), rows) for at, each in enumerate(grid.columns)]
    extras = [each.take(rows) for each in grid.extras.values()]  # First, so the target stays last.
    return pa.table([*extras, *columns], [*grid.extras, *(each.name for each in grid.columns)])


def notation_of(column: Column, parsed: Parsed | None) -> Notation:
    """Return what was understood of a column, without any of its values."""
    if parsed is None:
        return Notation(shape=column.shape)
    attribute = parsed.attribute
    return Notation(
        kind=attribute.kind,
        decimal=attribute.decimal if column.plain is False else None,
        unit=attribute.unit,
        is_typed=attribute.kind == NOMINAL and attribute.type != "text",
        shape=column.shape,
    )


def _cells(column: Column, parsed: Parsed | None, rows: Ints) -> pa.Array:
    if column.given is not None:
        return column.given(rows)
    texts = column.text()
    if column.kind == VECTOR:
        return tables.array_of(list(compress(rows_of(column), mask_of(rows, len(texts)))))
    tidy, kind = tidied(texts), parsed.attribute.kind if parsed else None
    is_missing = where(pc.equal(texts.fill_null(""), ""))
    typed = None
    if parsed and kind == NUMERIC and not (parsed.attribute.unit or parsed.attribute.limits):
        typed = _numbers(tidy, parsed.values, parsed.attribute.decimal)
    elif parsed and kind == DATE and CLOCK not in parsed.attribute.formats[:1]:
        typed = _moments(tidy, parsed.values)
    elif parsed and kind == NOMINAL:
        marks = pa.array(sorted(NO_CATEGORY | column.missing))
        is_missing |= np.isnan(parsed.values) & where(pc.is_in(tidy, marks))
    if typed is not None:
        return typed.take(rows)
    return texts.take(pa.array(rows, mask=is_missing[rows]))


def _numbers(texts: pa.Array, values: Floats, decimal: str | None) -> pa.Array | None:
    """Return the numbers as they were written, even those that the user called missing."""
    if np.isnan(values).any():
        values = np.where(np.isnan(values), numbers.numbers_with(decimal or ".", texts), values)
    present = texts.take(pa.array(np.arange(len(texts)), mask=np.isnan(values)))
    if not matching(present, r"[-+]?0\d+").any():
        with suppress(pa.ArrowInvalid):
            return present.cast(pa.int64())
    return None if matching(present, _NO_FLOAT).any() else pa.array(values, from_pandas=True)


def _moments(texts: pa.Array, seconds: Floats) -> pa.Array | None:
    """The kept dates may no longer show whether the day or the month comes first."""
    if matching(texts, _FINER_THAN_MICROSECONDS).any():
        return None
    moments = pa.array(np.round(1e6 * seconds).astype("datetime64[us]"), from_pandas=True)
    return moments.cast(pa.timestamp("us", "UTC")) if matching(texts, _ZONED).any() else moments
