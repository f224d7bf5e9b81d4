"""CSV, TSV, UCI ``.data`` and Orange ``.tab`` files."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import Column, Value, as_text, shown
from cbr.errors import InputError
from cbr.files.formats.dialects import Dialect, dialect_of, long_cells
from cbr.files.grid import Grid, NewColumn, Original
from cbr.files.inference.layout import Layout, find_table
from cbr.files.rows import Rows
from cbr.files.source import Source
from cbr.files.text import Change, Text, deletions, split_line_end
from cbr.limits import MOST_CELLS, check_size

_LIKE_A_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_HARMLESS = re.compile(r"[-+]?[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def read_delimited(source: Source) -> Grid:
    """Read rows of fields. The separator is sniffed unless it is given."""
    text = source.text
    dialect = dialect_of(text, source.hints)
    _check_cells(text, dialect)
    splitter = _Splitter(text, dialect)
    rows = Rows(splitter.batches)
    edges = np.concatenate(splitter.edges)
    if rows.row(0)[:1] in (["sep="], [f"sep={dialect.separator}"]):  # It is no row of the table.
        rows.extents[0] = 0
    layout = find_table(rows, lambda row: f"line {edges[row] + 1}", source, has_comments=True)
    return Grid(
        format="orange" if layout.is_orange else "csv",
        columns=layout.columns,
        lines=edges[layout.body] + 1,
        original=_Delimited(text, dialect, edges, rows.widths, layout),
        target=layout.target,
        separator=dialect.separator,
        may_be_local=dialect.separator == ";",
        width=layout.width,
        notes=layout.notes,
        release=rows.release,
    )


def defused(cell: Value) -> Value:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and _LIKE_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _check_cells(text: Text, dialect: Dialect) -> None:
    """Refuse too many cells before splitting, where counting the separators tells."""
    separator, quote = (each.encode(text.codec) for each in (dialect.separator, dialect.quote))
    if len(text.content) > MOST_CELLS and dialect.separator != " " and quote not in text.content:
        columns = text.content.count(separator) // len(text) + 1
        if columns > 1:
            check_size(len(text) - 1, columns)


class _Splitter:
    """Splits a block of lines at once in Arrow or, where quotes are in the way, by ``csv``."""

    def __init__(self, text: Text, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self.edges: list[Ints] = []  # The first line of each row, and the end of the last.

    def batches(self) -> Iterator[pa.ListArray]:
        self.edges = [np.zeros(1, dtype=np.int64)]
        while (first := int(self.edges[-1][-1])) < len(self._text):
            lines = self._text.block(first)
            batch, ends = self._at_once(lines), np.arange(len(lines)) + 1
            if batch is None:
                batch, ends = self._one_by_one(first, len(lines))
            self.edges.append(first + ends)
            yield batch

    def _at_once(self, lines: list[str]) -> pa.ListArray | None:
        separator, quote = self._dialect.separator, self._dialect.quote
        if self._dialect.escape:
            return None
        block = pa.array(lines, pa.string())
        if separator == " ":
            rows = pc.split_pattern_regex(pc.utf8_trim_whitespace(block), " +")
        else:
            rows = pc.split_pattern(pc.ascii_rtrim(block, "\r\n"), separator)
        cells, whole = rows.values, "".join(lines)
        if " " in whole:
            cells = pc.ascii_ltrim(cells, " ")
        if quote and quote in whole:
            quoted = pc.and_(pc.starts_with(cells, quote), pc.ends_with(cells, quote))
            quoted = pc.and_(quoted, pc.not_equal(cells, quote))
            if 2 * quoted.true_count != whole.count(quote):
                return None
            cells = pc.ascii_trim(cells, quote)
        return pa.ListArray.from_arrays(rows.offsets, cells)

    def _one_by_one(self, first: int, count: int) -> tuple[pa.ListArray, Ints]:
        """Read the rows that start in these lines. The last may run on."""
        reader = self._dialect.reader(self._text.lines(first))
        rows, ends = [], [0]
        try:
            with long_cells():
                while ends[-1] < count:
                    rows.append(next(reader))
                    if reader.line_num > ends[-1] + 1:
                        self._check_closed(first + ends[-1], first + reader.line_num)
                    ends.append(reader.line_num)
        except csv.Error as error:
            raise InputError(
                f"Cannot read line {first + ends[-1] + 1}: {error}. Check its quotes."
            ) from error
        return pa.array(rows, pa.list_(pa.string())), np.array(ends[1:])

    def _check_closed(self, first: int, end: int) -> None:
        if self._dialect.quote != '"' or self._text.between(first, end).count('"') % 2:
            raise csv.Error("a quote is never closed")


@dataclass(frozen=True, repr=False)
class _Delimited(Original):
    text: Text
    dialect: Dialect
    edges: Ints  # The first line of each row.
    widths: Ints
    layout: Layout

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        records = self.layout.body
        replaced = (self._replaced(records[at], column, cells[at]) for at in sorted(cells))
        gone = deletions(self.edges[records], self.edges[records + 1], kept)
        return self.text.changed(gone, replaced)

    def extended(self, name: str, cells: Sequence[Value]) -> bytes:
        layout = self.layout
        return self.text.changed(
            (self._appended(row, name) for row in layout.headings),
            (self._appended(row, None) for row in layout.others),
            map(self._appended, layout.body.tolist(), cells),
        )

    def text_layout(self) -> dict[str, Any]:
        layout, text, first = self.layout, self.text, self.layout.body[0]
        above = sorted(row for row in [*layout.headings, *layout.others] if row < first)
        mark = text.content[: text.edges[0]].decode(text.codec)
        return {
            "head": mark + "".join(map(self._line, above)),
            "line_end": split_line_end(self._line([*above, first][0]))[1] or "\n",
            "codec": text.codec,
            "dialect": [self.dialect.separator, self.dialect.quote, self.dialect.escape],
            "fields": [int(column.position) for column in layout.columns],
        }

    def text_lines(self, positions: Ints) -> list[str]:
        return [split_line_end(self._line(row))[0] for row in self.layout.body[positions]]

    def _line(self, row: int) -> str:
        return self.text.between(self.edges[row], self.edges[row + 1])

    def _replaced(self, row: int, column: Column, cell: Value) -> Change:
        first, end = self.edges[row], self.edges[row + 1]
        record, line_end = split_line_end(self.text.between(first, end))
        start, stop = self.dialect.spans(record)[column.position]
        if column.declared is not None and as_text(cell) not in ("", *column.declared):
            raise InputError(f"The header does not declare the label {shown(cell)}. Add it there.")
        field = self.dialect.written(as_text(cell), record[start:stop][:1] == self.dialect.quote)
        return Change(first, end, record[:start] + field + record[stop:] + line_end)

    def _appended(self, row: int, cell: Value) -> Change:
        first, end = self.edges[row], self.edges[row + 1]
        record, line_end = split_line_end(self.text.between(first, end))
        width, own = self.layout.width, max(1, self.widths[row])
        if row in self.layout.headings:  # R's header stays one name short.
            width = min(width, own)
        stop = self.dialect.spans(record)[width - 1][1] if own > width else len(record)
        padding = self.dialect.separator * (1 + max(0, width - own))
        field = self.dialect.written(as_text(defused(cell)))
        return Change(first, end, record[:stop] + padding + field + record[stop:] + line_end)


def delimited_bytes(columns: Sequence[NewColumn], title: str, separator: str) -> bytes:
    """Return a new file of these columns, in UTF-8, in which text is never a formula."""
    stream = io.StringIO()
    rows = zip(*([column.name, *column.cells] for column in columns), strict=True)
    csv.writer(stream, delimiter=separator).writerows(map(defused, row) for row in rows)
    return stream.getvalue().encode()
