"""Excel workbooks."""

import io
import warnings
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from cbr.arrays import Mask
from cbr.errors import InputError, unknown
from cbr.files.grid import Grid
from cbr.files.inference.layout import find_table
from cbr.limits import check_size

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384


class _Number(str):
    """The text of a cell that holds a number."""


def read_workbook(content: bytes, sheet: str | None, header: bool | None) -> Grid:
    """Read the named sheet, or else the first that is at least half as full as the fullest."""
    book = _open(content, data_only=True, read_only=True)
    titles = [each.title for each in book.worksheets]
    if sheet is not None and sheet not in titles:
        raise unknown("sheet", sheet, titles)
    sheets = {title: _rows(book[title]) for title in ([sheet] if sheet else titles)}
    sizes = {title: sum(bool(c) for row in rows for c in row) for title, rows in sheets.items()}
    title = next((name for name, size in sizes.items() if 2 * size >= max(sizes.values())), "")
    rows = sheets.get(title, [])
    table = find_table(rows, range(1, len(rows) + 1), "row", header)
    for column in table.columns:
        # Whole numbers say nothing of how the numbers typed as text beside them are written.
        typed = [cell for cell in column.cells if isinstance(cell, _Number)]
        column.plain_numbers = any("." in cell for cell in typed)
    lines = [at + 1 for at in table.records]
    notes = [f"Read the sheet {title!r}; --sheet names another."] if len(sheets) > 1 else []
    if cell := _uncalculated(content, title, rows, set(lines)):
        raise InputError(
            f"Cell {cell} holds a formula that was never calculated. Open the workbook in a "
            "spreadsheet program, and save it."
        )

    def keeping(kept: Mask) -> bytes:
        return content if kept.all() else _without(content, title, np.array(lines)[~kept].tolist())

    return Grid("xlsx", table.columns, lines, keeping, notes=notes + table.notes)


def _open(content: bytes, **options: bool) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(content), **options)
    except Exception as error:  # A damaged archive fails in many ways.
        raise InputError(f"It is not an xlsx workbook ({error}). Save it as one.") from error


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs record the wrong size.
    try:
        rows = [list(map(_as_text, row)) for row in sheet.iter_rows(values_only=True)]
    except Exception as error:
        raise InputError(f"The sheet {sheet.title!r} is damaged ({error}).") from error
    width = max(map(len, rows), default=0)
    check_size(sum(map(any, rows)), width)
    return [row + [""] * (width - len(row)) if any(row) else [] for row in rows]


def _as_text(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _Number(value.total_seconds())
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _Number(value)
    return "" if value is None else str(value)


def _uncalculated(content: bytes, title: str, rows: list[list[str]], lines: set[int]) -> str | None:
    """Return a formula cell of the records that has no value, as a script leaves it."""
    if all(all(rows[line - 1]) for line in lines):
        return None
    sheets = (_open(content, data_only=flag, read_only=True)[title] for flag in (False, True))
    for written, calculated in zip(*sheets, strict=False):
        for cell, result in zip(written, calculated, strict=False):
            empty = result.value is None and result.data_type == "n"
            if cell.data_type == "f" and cell.row in lines and empty:
                return str(cell.coordinate)
    return None


def _without(content: bytes, title: str, deleted: list[int]) -> bytes:
    """Delete rows. Formulas become their values, since moving rows would change their meaning."""
    book = _open(content, data_only=True)
    sheet, gone = book[title], set(deleted)
    last, end, shift = get_column_letter(sheet.max_column), sheet.max_row, 0
    for row in range(min(deleted), end + 1):
        if row in gone:
            shift += 1
        else:
            sheet.move_range(f"A{row}:{last}{row}", rows=-shift)
    sheet.delete_rows(end - shift + 1, shift)
    for table in [*sheet.tables.values(), sheet.auto_filter]:
        if table.ref and (area := CellRange(table.ref)).max_row >= max(deleted) > area.min_row:
            area.shrink(bottom=shift)
            table.ref = area.coord
            if getattr(table, "autoFilter", None):
                table.autoFilter.ref = area.coord
    return _saved(book)


def _saved(book: Any) -> bytes:
    for cell in (cell for sheet in book.worksheets for row in sheet for cell in row):
        if getattr(cell, "hyperlink", None):
            cell.hyperlink.ref = cell.coordinate
        if isinstance(cell.value, float):  # openpyxl would round it to 16 digits.
            cell.value, cell.data_type = repr(cell.value), "n"
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def workbook_of(rows: Iterable[Sequence[Any]]) -> bytes:
    """Return a new workbook of these rows, in which text is never a formula."""
    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        if line > _MOST_ROWS or len(row) > _MOST_COLUMNS:
            raise InputError("The table is too large for a workbook. Write it as CSV.")
        for place, value in enumerate(row, 1):
            cell = book.active.cell(line, place)
            if isinstance(value, str):
                cell.value, cell.data_type = ILLEGAL_CHARACTERS_RE.sub(" ", value), "s"
            else:
                cell.value = value
    return _saved(book)
