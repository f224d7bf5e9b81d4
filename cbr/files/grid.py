"""What every format is read into: columns of cells, and a way to leave records out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cbr.arrays import Array, Mask
from cbr.errors import InputError, unknown
from cbr.limits import check_size

NUMERIC, NOMINAL, DATE, TEXT = "numeric", "nominal", "date", "text"
ID, IGNORED, TARGET = "id", "ignored", "target"


@dataclass
class Column:
    """One column's cells as text. None is a cell that its format marks as missing."""

    name: str
    cells: Array
    kind: str | None = None  # As the file declares it; None leaves it to be inferred.
    date_format: str | None = None
    named: bool = True
    plain_numbers: bool = False  # Its numbers were never written in a local style.


@dataclass
class Grid:
    """A table as a file holds it."""

    format: str
    columns: list[Column]
    lines: Sequence[int]  # Where each record starts, counting from 1.
    keeping: Callable[[Mask], bytes]  # The file with only these records.
    target: int | None = None
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def place(self, record: int) -> str:
        """Return where a user will find a record."""
        return f"{'row' if self.format == 'xlsx' else 'line'} {self.lines[record]}"

    def find(self, wanted: object) -> int:
        """Return the position of a column, given its name, "first", "last" or its number.

        A Python int counts from 0. Digits in text count from 1, as on the command line.
        """
        names, text = [column.name for column in self.columns], str(wanted).strip()
        if isinstance(wanted, int) and -len(names) <= wanted < len(names):
            return wanted % len(names)
        for spelled in (names, [name.casefold() for name in names]):
            sought = text if spelled is names else text.casefold()
            if spelled.count(sought) == 1:
                return spelled.index(sought)
        if text in names:
            raise InputError(f"Several columns are called {text!r}. Give its number, from 1.")
        if text in ("first", "last"):
            return 0 if text == "first" else len(names) - 1
        if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(names):
            return int(text) - 1
        raise unknown("column", wanted, names)


def columns_of(rows: Sequence[Sequence[Any]], width: int) -> Array:
    """Return rows of equal length as an array with one row for each column."""
    check_size(len(rows), width)
    if not rows:
        raise InputError("It holds no cases. Check that the export finished.")
    cells = np.empty((len(rows), width), dtype=object)
    cells[:] = rows
    return cells.T


def shown(cell: object) -> str:
    """Return a cell as a message quotes it."""
    text = str(cell)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")
