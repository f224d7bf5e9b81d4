"""Columns of cells as a file or a frame holds them, before they are understood."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.arrays import Ints, Mask

NUMERIC, NOMINAL, DATE, TEXT, VECTOR = "numeric", "nominal", "date", "text", "vector"

TOP_CELLS = 200

Value = str | int | float | bool | None  # What can be written into a cell.


@dataclass(eq=False)
class Column:
    """One column, whose cells are fetched only when they are needed.

    ``read`` returns an Arrow array, in which a null is a missing cell. Strings are inferred,
    unless ``kind`` is declared. Numbers, times and booleans are taken as they are.
    """

    name: str
    position: int  # Among the fields of a record, counting those that are always empty.
    read: Callable[[], pa.Array]
    kind: str | None = None  # As the file declares it.
    named: bool = True
    is_index: bool = False  # The file says that it names the records.
    is_text: bool = False  # The file stores it as strings, and could have stored numbers.
    plain: bool | Mask = False  # Which cells are numbers that were never put in a local style.
    percent: bool = False  # Its plain numbers are shown as percentages.
    verbatim: bool = False  # Spaces at the ends tell its categories apart.
    declared: tuple[str, ...] | None = None  # The only categories that it may hold.
    missing: frozenset[str] = frozenset()  # What its format writes for a missing value.
    date_pattern: str | None = None  # As Java's SimpleDateFormat writes it.
    read_top: Callable[[], pa.Array] | None = None  # If its first cells are quicker to fetch alone.
    vectors: Callable[[], Iterable[Any]] | None = None  # Its rows, if they are lists of numbers.
    whole: bool = False  # Its vectors are of integers.
    path: tuple[str, ...] = ()  # Its keys, in a format that nests them.
    shape: tuple[int, ...] = ()  # Of each cell, if that is an array.
    given: Callable[[Ints], pa.Array] | None = None  # Some rows in the file's own type, if any.

    def top(self) -> pa.Array:
        """Return the first few cells as strings."""
        if self.read_top is not None:
            return self.read_top()
        return pa.concat_arrays([self.text()[:TOP_CELLS]])  # A copy, which frees the rest.

    def text(self) -> pa.Array:
        """Return the cells as strings."""
        cells = self.read()
        return cells if pa.types.is_string(cells.type) else cells.cast(pa.string())

    def shown(self, record: int) -> str:
        """Return one cell as a message quotes it."""
        return shown(self.text()[record].as_py() or "")


@dataclass(kw_only=True)
class Cells:
    """Some columns, and where their records are."""

    columns: list[Column]
    lines: Ints  # Where each record starts, as a user counts.
    unit: str = "line {}"  # What ``lines`` counts.
    may_be_local: bool = False  # Files like this one often have decimal commas.
    target: int | None = None
    width: int = 0  # The fields of a record, where some may be empty throughout.
    omits_zeros: bool = False  # A column that it never mentions is 0.

    def place(self, record: int) -> str:
        """Return where a user will find a record."""
        return self.unit.format(self.lines[record])


def shown(cell: object) -> str:
    """Return a cell as a message quotes it."""
    text = str(cell)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def as_text(value: Value) -> str:
    """Return a value as a cell of a text file. A whole number has no decimal places."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def as_value(value: object) -> Value:
    """Return anything as what a cell can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    value = sorted(map(str, value)) if isinstance(value, set | frozenset) else value
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, int) else str(value)


def where(condition: pa.Array) -> Mask:
    """Return Arrow's answers as a mask, in which null is false."""
    return condition.fill_null(False).to_numpy(zero_copy_only=False)
