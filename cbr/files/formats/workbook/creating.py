"""A new workbook."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from cbr.cases.cells.column import where
from cbr.errors import InputError, faults_of
from cbr.files import tables
from cbr.files.excerpt import Excerpt, table_of
from cbr.files.formats.workbook.sheet import (
    ILLEGAL_CHARACTER,
    LONGEST_TEXT,
    MOST_COLUMNS,
    MOST_ROWS,
    check_text,
    escaped,
)

_MOST_DIGITS = 15  # Of a number in Excel.
_FIRST_DAY = "1900-03-01"  # Excel miscounts the days before it.
_HAS_MICROSECONDS = re.compile(r"\.\d{3}0*[1-9]")
_NO_TIME = datetime(1980, 1, 1)  # The same records always give the same bytes.


def workbook_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a workbook in which text is never a formula. What Excel would round is text."""
    table = tables.flattened(table_of(excerpts))
    check_fits_a_workbook(table, lambda row: f"record {row + 1}")
    _check_shape(1 + len(table), table.num_columns)
    book = openpyxl.Workbook(write_only=True)
    book.properties.created = book.properties.modified = _NO_TIME
    sheet = book.create_sheet("Sheet")

    def cell_of(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        cell = WriteOnlyCell(sheet, escaped(str(value)))  # A float would be rounded to 16 digits.
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    draft, stream = io.BytesIO(), io.BytesIO()
    try:
        sheet.append(list(map(cell_of, table.column_names)))
        for row in zip(*map(_values, table.columns), strict=True):
            sheet.append(list(map(cell_of, row)))
        ExcelWriter(book, zipfile.ZipFile(draft, "w")).save()
    except OSError as error:  # openpyxl keeps each sheet in a temporary file.
        raise InputError(f"Cannot make a workbook: {error.strerror}. Write it as CSV.") from error
    with zipfile.ZipFile(draft) as dated, zipfile.ZipFile(stream, "w") as archive:
        for name in dated.namelist():
            archive.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def check_fits_a_workbook(table: pa.Table, place: Callable[[int], str]) -> None:
    """Refuse a table with too many columns, or a cell that no workbook can hold."""
    table = tables.flattened(table)
    _check_shape(0, table.num_columns)
    for name, column in zip(table.column_names, table.columns, strict=True):
        check_text(name)
        if tables.is_number(column.type):
            continue
        cells = pa.array(map(tables.as_json, tables.values_in(column)), pa.string())
        unfit = where(pc.match_substring_regex(cells, ILLEGAL_CHARACTER))
        unfit |= where(pc.greater(pc.utf8_length(cells), LONGEST_TEXT))
        for record in np.flatnonzero(unfit)[:1]:
            with faults_of(f"Column {name!r}, {place(record)}"):
                check_text(cells[record].as_py())


def _values(cells: pa.ChunkedArray) -> list[Any]:
    """Return a column as Excel's own values if it can hold them all, and else as text."""
    values, type = tables.scalars_in(cells), cells.type
    if any(isinstance(each, int) and abs(each) >= 10**_MOST_DIGITS for each in values):
        return list(map(tables.as_json, values))
    if not pa.types.is_temporal(type) or getattr(type, "tz", None):
        return values
    texts, given = [str(each) for each in values if each], cells.to_pylist()
    has_days = any(isinstance(each, date) for each in given)
    is_early = any(x < _FIRST_DAY if has_days else x.startswith("-") for x in texts)
    return values if is_early or any(map(_HAS_MICROSECONDS.search, texts)) else given


def _check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise InputError(
            f"The table is too large for a workbook, which holds {MOST_ROWS:,} rows and "
            f"{MOST_COLUMNS:,} columns. Write it as CSV."
        )
