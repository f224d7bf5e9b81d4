"""A new workbook."""

import io
from collections.abc import Sequence

import numpy as np
import openpyxl
import pyarrow.compute as pc
from openpyxl.cell import Cell, WriteOnlyCell

from cbr.cases.cells.column import Value, where
from cbr.errors import InputError
from cbr.files.formats.workbook.sheet import (
    ILLEGAL_CHARACTER,
    LONGEST_TEXT,
    MOST_COLUMNS,
    MOST_ROWS,
    check_text,
)
from cbr.files.grid import Grid, NewColumn


def workbook_bytes(columns: Sequence[NewColumn], title: str) -> bytes:
    """Return a workbook of these columns, in which text is never a formula."""
    _check_shape(1 + max((len(column.cells) for column in columns), default=0), len(columns))
    for column in columns:
        for text in (column.name, *column.cells):
            if isinstance(text, str):
                check_text(text)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet")

    def cell_of(value: Value) -> Cell | Value:
        if not isinstance(value, str | float):
            return value
        cell = WriteOnlyCell(sheet, str(value))  # As a float, it would be rounded to 16 digits.
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    stream = io.BytesIO()
    try:
        sheet.append([cell_of(column.name) for column in columns])
        for row in zip(*(column.cells for column in columns), strict=True):
            sheet.append(list(map(cell_of, row)))
        book.save(stream)
    except OSError as error:  # openpyxl keeps each sheet in a temporary file.
        raise InputError(f"Cannot make a workbook: {error.strerror}. Write it as CSV.") from error
    return stream.getvalue()


def check_fits_a_workbook(grid: Grid) -> None:
    """Refuse a table with too many columns, or a cell that no workbook can hold."""
    _check_shape(0, len(grid.columns))
    for column in grid.columns:
        check_text(column.name)
        cells = column.text()
        unfit = where(pc.match_substring_regex(cells, ILLEGAL_CHARACTER))
        unfit |= where(pc.greater(pc.utf8_length(cells), LONGEST_TEXT))
        for record in np.flatnonzero(unfit)[:1]:
            try:
                check_text(cells[record].as_py())
            except InputError as error:
                raise InputError(
                    f"Column {column.name!r}, {grid.place(record)}: {error}"
                ) from error


def _check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"The table is too large for a workbook, which holds {MOST_ROWS:,} rows and "
            f"{MOST_COLUMNS:,} columns. Write it as CSV."
        )
