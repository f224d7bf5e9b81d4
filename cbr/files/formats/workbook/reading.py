"""Reading the cases in a workbook."""

import io
import json
import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import TypeAlias

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.cell.read_only import EmptyCell, ReadOnlyCell
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.datetime import WINDOWS_EPOCH, to_excel

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import Column, where
from cbr.errors import InputError, unknown
from cbr.files import tables
from cbr.files.formats.workbook.editing import Workbook
from cbr.files.formats.workbook.package import Package, Tab, elements, reading_workbook
from cbr.files.formats.workbook.references import Area
from cbr.files.formats.workbook.sheet import MOST_ROWS, Extent, Sheet, address, unescaped
from cbr.files.grid import Grid, no_cases
from cbr.files.inference.layout import find_table
from cbr.files.rows import Row, Rows, batches_of, is_filled
from cbr.files.source import Source
from cbr.limits import check_bytes, check_file_size

_Cell: TypeAlias = ReadOnlyCell | EmptyCell

_ERROR = "?"  # A missing value under every option.
_LONGEST_DURATION = 41  # In days, which is 984 hours. A later time of day has a date behind it.
_FROM_TEXT: dict[type, Callable[[str], object]] = {
    float: json.loads,
    bool: "True".__eq__,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    timedelta: lambda text: timedelta(seconds=float(text)),
}


def read_workbook(source: Source) -> Grid:
    """Read the named sheet, or else the first visible one at least half as full as the fullest."""
    package = Package(source.content)
    with reading_workbook():
        tab, sheet, extent = _chosen_sheet(package, source.hints.sheet)
        totals = _declared_totals(package, tab)
        cells = _Cells(source.content, tab, sheet, extent, totals)
    rows = Rows(lambda: batches_of(cells.rows()))
    layout = find_table(rows, lambda row: f"row {row + 1}", source, has_comments=False)
    records = layout.body + 1
    _check_calculated(sheet, records, package.is_from_a_script)
    for column in layout.columns:
        cells.describe(column, records)
    notes = [f"Row {row} is the table's totals row, not a case." for row in totals]
    if source.hints.sheet is None and sum(each.has_cells for each in package.tabs) > 1:
        notes.insert(0, f"Read the sheet {tab.title!r}; --sheet names another.")
    headings = [row + 1 for row in layout.headings]
    return Grid(
        format="xlsx",
        columns=layout.columns,
        lines=records,
        original=Workbook(
            source.content, tab, records, headings, cells.columns[-1], layout.columns
        ),
        unit="row {}",
        target=layout.target,
        may_be_local=True,
        width=cells.columns[-1],
        notes=notes + layout.notes,
    )


def _chosen_sheet(package: Package, title: str | None) -> tuple[Tab, Sheet, Extent]:
    tabs = [tab for tab in package.tabs if tab.has_cells]
    named = [tab for tab in tabs if tab.title == title]
    if title is not None and not named:
        raise unknown("sheet", title, [tab.title for tab in tabs])
    sheets = {
        tab: Sheet(package.read(tab.part)) for tab in named or tabs if named or tab.is_visible
    }
    extents = {tab: sheet.extent() for tab, sheet in sheets.items()}
    most = max((extent.cells for extent in extents.values()), default=0)
    if not most and not named and (hidden := [tab for tab in tabs if not tab.is_visible]):
        raise InputError(
            f"No visible sheet holds cases. For a hidden one, give --sheet {hidden[0].title!r}."
        )
    if not most:
        raise no_cases()
    tab = next(tab for tab, extent in extents.items() if 2 * extent.cells >= most)
    check_file_size(extents[tab].rows, len(extents[tab].columns))
    if extents[tab].last_row > MOST_ROWS:
        raise InputError(f"It has over {MOST_ROWS:,} rows, which no sheet holds. Save it as CSV.")
    return tab, sheets[tab], extents[tab]


def _declared_totals(package: Package, tab: Tab) -> list[int]:
    return [
        Area(table.getAttribute("ref")).rows[1]
        for part in package.related(tab.part, "table")
        for table in elements(package.xml(part), "table")
        if table.getAttribute("totalsRowCount") not in ("", "0")
    ]


class _Cells:
    """The values of a sheet as text, in the columns that have some."""

    def __init__(
        self, content: bytes, tab: Tab, sheet: Sheet, extent: Extent, skipped: list[int]
    ) -> None:
        self._content, self._tab, self._extent, self._skipped = content, tab, extent, skipped
        self.columns = extent.columns or self._every_column(sheet)
        self._merges: dict[int, list[Area]] = defaultdict(list)  # By their top rows.
        for merge in elements(sheet.shell, "mergeCell"):
            area = Area(merge.getAttribute("ref"))
            self._merges[area.rows[0]].append(area)
        # For each column, the rows of its cells that are no text, by their type.
        self._typed: list[dict[type, array[int]]] = [{} for _ in self.columns]
        self._epoch = WINDOWS_EPOCH
        self._last_number: dict[int, ReadOnlyCell] = {}

    def rows(self) -> Iterator[Row]:
        """Yield every row from the first. A merged cell gives its value to each of its rows."""
        merged: dict[int, tuple[_Cell, int]] = {}
        positions, size = {column: at for at, column in enumerate(self.columns)}, 0
        for number, cells in enumerate(self._stored_rows(), 1):
            if number in self._skipped or all(cell.value is None for cell in cells):
                yield []
                continue
            merged = {at: each for at, each in merged.items() if each[1] >= number}
            for at, (cell, _) in merged.items():
                cells[at] = cell
            for area in self._merges.get(number, []):
                if (first := positions.get(area.columns[0])) is not None:
                    merged[first] = cells[first], area.rows[1]
            row = [self._text(cell, number, at) for at, cell in enumerate(cells)]
            size += sum(map(len, row))
            check_bytes(size)  # One long text may be stored once, and stand in every cell.
            yield row

    def describe(self, column: Column, records: Ints) -> None:
        """Give a column its place in the sheet, and say what types its cells have."""
        at, texts = column.position, column.text()
        column.position = self.columns[at] - 1
        typed = {kind: np.isin(records, rows) for kind, rows in self._typed[at].items()}
        filled = is_filled(texts) & ~where(pc.equal(texts, _ERROR))
        numbers = typed.get(float, False) | typed.get(timedelta, False)
        if np.any(numbers):
            column.plain = numbers if (filled & ~numbers).any() else True
            column.percent = "%" in (self._last_number[at].number_format or "")
        for kind, rows in typed.items():
            if rows.any() and not (filled & ~rows).any():
                column.given = partial(_in_own_type, column, filled, _FROM_TEXT[kind])

    def _stored_rows(self) -> Iterator[list[_Cell]]:
        try:
            with warnings.catch_warnings(action="ignore"):
                stream = io.BytesIO(self._content)
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            self._epoch = book.epoch
            sheet, previous = book[self._tab.title], None
            sheet.reset_dimensions()  # Some programs record the wrong size.
            last_row = self._extent.last_row or None
            for row in sheet.iter_rows(max_row=last_row, max_col=self.columns[-1]):
                # Every row of a gap is one and the same object.
                yield [] if row is previous else [row[column - 1] for column in self.columns]
                previous = row
        except Exception as error:  # A damaged workbook fails in many ways.
            raise InputError(
                f"It is not an xlsx workbook, or is damaged ({error}). Save it as one."
            ) from error

    def _text(self, cell: _Cell, row: int, at: int) -> str:
        value = cell.value
        if cell.data_type == "e":
            return _ERROR
        if value is None or isinstance(value, str):
            return unescaped(value or "")
        if isinstance(value, datetime) and is_datetime(cell.number_format) == "time":
            days = to_excel(value, self._epoch)
            if days < _LONGEST_DURATION:  # Past 24 hours, openpyxl takes it for a day in 1900.
                return tables.as_clock(timedelta(seconds=round(86400 * days, 3)))
        kind = float if type(value) is int else datetime if type(value) is date else type(value)
        self._typed[at].setdefault(kind, array("i")).append(row)
        if kind in (float, timedelta):
            self._last_number[at] = cell
        if isinstance(value, date | time):
            return value.isoformat()
        return str(value.total_seconds() if isinstance(value, timedelta) else value)

    @staticmethod
    def _every_column(sheet: Sheet) -> list[int]:
        return list(range(1, 1 + max(max(row.cells(), default=1) for row in sheet.rows())))


def _in_own_type(
    column: Column, filled: Mask, parse: Callable[[str], object], rows: Ints
) -> pa.Array:
    texts = column.text().take(pa.array(rows, mask=~filled[rows])).to_pylist()
    return tables.array_of([text and parse(text) for text in texts])


def _check_calculated(sheet: Sheet, records: Ints, is_from_a_script: bool) -> None:
    """Refuse formulas with no result. Libraries store none for them, or 0 for each."""
    rows = set(records.tolist())
    results: dict[int, dict[int, bytes | None]] = defaultdict(dict)
    with reading_workbook():
        for row, cell, _ in sheet.formula_cells():
            if row in rows:
                results[cell.column][row] = cell.result
    for column, by_row in results.items():
        are_zeros = is_from_a_script and set(by_row.values()) == {b"0"}
        if wrong := [row for row, result in by_row.items() if result is None or are_zeros]:
            raise InputError(
                f"Cell {address(wrong[0], column)} holds a formula that was never calculated. "
                "Open the workbook in a spreadsheet program, recalculate it, and save it."
            )
