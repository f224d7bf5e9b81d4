"""CSV, TSV, UCI ``.data`` and Orange ``.tab`` files."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Ints
from cbr.cases.cells.column import Value, as_text
from cbr.cases.cells.text import matching
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.excerpt import Excerpt, table_of
from cbr.files.formats.dialects import Dialect, dialect_of, long_cells
from cbr.files.formats.lines import LinesFile
from cbr.files.grid import Address, Grid, NewColumns, Syntax
from cbr.files.inference.layout import Layout, find_table
from cbr.files.rows import Rows
from cbr.files.source import Source
from cbr.files.text import Change, Text, split_line_end
from cbr.limits import MOST_CELLS, check_size

_LIKE_A_FORMULA = re.compile(r"(?s)'*(?:[\t\r]|\s*[-=+@]).*")
_HARMLESS = re.compile(r"'*[-+]?[\d.,]*([eE][-+]?\d+)?")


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
    above = sorted(row for row in [*layout.headings, *layout.others] if row < layout.body[0])
    framing = text.framing(edges[[*above, layout.body[0]][0] + 1] - 1)
    framing["head"] += "".join(text.between(edges[row], edges[row + 1]) for row in above)
    syntax = Delimited(
        **framing,
        **asdict(dialect),
        names=tuple(column.name for column in layout.columns),
        fields=tuple(int(column.position) for column in layout.columns),
        is_defused=splitter.is_defused,
    )
    firsts, ends = edges[layout.body], edges[layout.body + 1]
    return Grid(
        format="orange" if layout.is_orange else "csv",
        columns=layout.columns,
        lines=firsts + 1,
        original=_DelimitedFile(text, firsts, ends, syntax, edges, rows.widths, layout),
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


def _undefused(cells: pa.Array) -> pa.Array:
    """Undo ``defused``, so that a file of our own making reads as its records were given."""
    marked = matching(cells, "(?s)'.*")
    if not marked.any():
        return cells
    texts = cells.filter(marked).to_pylist()
    bare = [text[1:] if defused(text[1:]) == text else text for text in texts]
    return pc.replace_with_mask(cells, marked, pa.array(bare, pa.string()))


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
        self.is_defused = False

    def batches(self) -> Iterator[pa.ListArray]:
        self.edges = [np.zeros(1, dtype=np.int64)]
        while (first := int(self.edges[-1][-1])) < len(self._text):
            lines = self._text.block(first)
            batch, ends = self._at_once(lines), np.arange(len(lines)) + 1
            if batch is None:
                batch, ends = self._one_by_one(first, len(lines))
            self.edges.append(first + ends)
            if self._dialect.quote != "'" and "'" in "".join(lines):
                cells = _undefused(batch.values)
                self.is_defused |= not cells.equals(batch.values)
                batch = pa.ListArray.from_arrays(batch.offsets, cells)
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


@dataclass(frozen=True, kw_only=True)
class Delimited(Syntax):
    """A record is a row of fields."""

    separator: str
    quote: str
    escape: str | None
    names: Sequence[str]
    fields: Sequence[int]  # Where each of those columns is.
    is_defused: bool = False  # Its text has apostrophes, as ``defused`` puts them.

    @property
    def dialect(self) -> Dialect:
        """How its fields are separated and quoted."""
        return Dialect(self.separator, self.quote, self.escape)

    def replaced(self, record: str, address: Address, cell: Value) -> str:
        address.check_declared(cell)
        start, stop = self.dialect.spans(record)[address.position]
        text = as_text(defused(cell) if self.is_defused else cell)
        field = self.dialect.written(text, record[start:stop][:1] == self.quote)
        return record[:start] + field + record[stop:]

    def cells(self, records: Sequence[str]) -> list[pa.Array]:
        """Return the text of each column."""
        with long_cells():
            rows = list(self.dialect.reader(records))
        return [_undefused(pa.array([row[at] for row in rows], pa.string())) for at in self.fields]


@dataclass(frozen=True, repr=False)
class _DelimitedFile(LinesFile):
    syntax: Delimited
    edges: Ints  # The first line of each row.
    widths: Ints
    layout: Layout

    def extended(self, new: NewColumns) -> bytes:
        layout = self.layout
        return self.text.changed(
            (self._appended(row, list(new)) for row in layout.headings),
            (self._appended(row, [None] * len(new)) for row in layout.others),
            map(self._appended, layout.body.tolist(), zip(*new.values(), strict=True)),
        )

    def _appended(self, row: int, cells: Sequence[Value]) -> Change:
        first, end, dialect = self.edges[row], self.edges[row + 1], self.syntax.dialect
        record, line_end = split_line_end(self.text.between(first, end))
        width, own = self.layout.width, max(1, self.widths[row])
        if row in self.layout.headings:  # R's header stays one name short.
            width = min(width, own)
        stop = dialect.spans(record)[width - 1][1] if own > width else len(record)
        padding = dialect.separator * (1 + max(0, width - own))
        fields = dialect.separator.join(dialect.written(as_text(defused(x))) for x in cells)
        return Change(first, end, record[:stop] + padding + fields + record[stop:] + line_end)


def delimited_bytes(excerpts: Sequence[Excerpt], title: str, suffix: str) -> bytes:
    """Return a new file in UTF-8, in which text is never a formula.

    Cells of delimited files keep their text, if their numbers will mean the same in this one.
    """
    separator, first = "\t" if suffix == ".tsv" else ",", excerpts[0]
    marks = {max(each.decimals) for each in excerpts if each.decimals}
    texts = [_as_texts(each) for each in excerpts]
    if None not in texts and len(marks) < 2 and ("," not in marks or suffix == first.suffix):
        excerpts = [each for each in texts if each is not None]
        if "," in marks and isinstance(first.syntax, Delimited):
            separator = first.syntax.separator
    table, stream = tables.flattened(table_of(excerpts)), io.StringIO()
    rows = chain([table.column_names], zip(*map(tables.scalars_in, table.columns), strict=True))
    csv.writer(stream, delimiter=separator).writerows(map(defused, row) for row in rows)
    return stream.getvalue().encode()


def _as_texts(excerpt: Excerpt) -> Excerpt | None:
    if not isinstance(excerpt.syntax, Delimited) or excerpt.format != "csv":
        return None
    cells = excerpt.syntax.cells(excerpt.spelled)
    columns = [*cells, *excerpt.table.columns[len(cells) :]]
    return replace(excerpt, table=pa.table(columns, excerpt.table.column_names))
