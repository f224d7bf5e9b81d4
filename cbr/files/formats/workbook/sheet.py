"""The rows and cells of a sheet's XML. They are too many for a tree, and regular enough without."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple
from xml.dom.minidom import Document

from openpyxl.utils import column_index_from_string, get_column_letter

from cbr.cases.cells.column import Value, shown
from cbr.errors import InputError
from cbr.files.formats.workbook.package import parsed, serialised

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767
ILLEGAL_CHARACTER = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def element_pattern(name: bytes) -> re.Pattern[bytes]:
    """Return a pattern whose groups are an element's attributes and its content."""
    tag = rb"(?:\w+:)?" + name
    return re.compile(rb"<%b(?![\w:])([^>]*?)(?:/>|>(.*?)</%b>)" % (tag, tag), re.DOTALL)


_ROW, _CELL, _FORMULA, _VALUE = map(element_pattern, [b"row", b"c", b"f", b"v"])
_DATA = re.compile(rb"<(\w+:)?sheetData\s*(/?)>")
_ATTRIBUTE = re.compile(rb"""([\w:]+)\s*=\s*["']([^"']*)["']""")
_ROW_OF_A_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^>]*?\s)?r=["'][A-Z]+)\d+""")
_FILLED = re.compile(
    rb"""<(?:\w+:)?c(?=[\s>])(?:[^>]*?\sr=["']([A-Z]+)(\d+))?[^>]*+(?<!/)>(?!\s*</)"""
)
_ANY_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")


class Extent(NamedTuple):
    """Where a sheet has values. Without addresses in its cells, only their number is known."""

    cells: int
    rows: int
    last_row: int
    columns: list[int]


@dataclass(frozen=True)
class Formula:
    """What a cell calculates."""

    text: str
    attributes: dict[str, str]


@dataclass(frozen=True)
class Cell:
    """A cell: its column from 1, its attributes other than its address, and its XML."""

    column: int
    attributes: dict[str, str]
    content: bytes

    @property
    def formula(self) -> Formula | None:
        """The formula as it is stored. One that is shared has its text in its first cell only."""
        match = _FORMULA.search(self.content)
        return match and Formula(html.unescape((match[2] or b"").decode()), _attributes(match[1]))

    @property
    def result(self) -> bytes | None:
        """What the formula last gave, or None if it was never calculated."""
        match = _VALUE.search(self.content)
        value = (match and match[2]) or b""
        return value if value or self.attributes.get("t") in ("str", "inlineStr") else None

    def styled_as(self, other: "Cell | None", column: int) -> "Cell":
        """Return this value in another cell's place and style."""
        attributes = {name: value for name, value in self.attributes.items() if name != "s"}
        if other is not None and "s" in other.attributes:
            attributes["s"] = other.attributes["s"]
        return Cell(column, attributes, self.content)


@dataclass(frozen=True)
class SheetRow:
    """A row: its number from 1, its other attributes, and the XML of its cells."""

    number: int
    attributes: dict[str, str]
    content: bytes

    def cells(self) -> dict[int, Cell]:
        """Return the cells by their columns."""
        cells, column = {}, 0
        for match in _CELL.finditer(self.content):
            attributes = _attributes(match[1])
            letters = attributes.pop("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            cells[column] = Cell(column, attributes, match[2] or b"")
        return cells


class Sheet:
    """A sheet's XML: its rows, and the shell of everything else."""

    def __init__(self, content: bytes) -> None:
        start = _DATA.search(content)
        if start is None:
            raise InputError("A sheet of it is damaged, or not in UTF-8. Save it again as xlsx.")
        self._content, self._prefix = content, start[1] or b""
        closing = b"</%bsheetData>" % self._prefix
        self._start = start.end()
        self._end = self._start if start[2] else max(self._start, content.rfind(closing))
        rest = content[self._end :] if start[2] else content[self._end + len(closing) :]
        self.shell: Document = parsed(content[: start.start()] + self._tag(b"sheetData") + rest)

    def extent(self) -> Extent:
        """Return where the values are. Cells that only have a colour do not count."""
        cells, rows, letters = 0, set(), set()
        for match in _FILLED.finditer(self._content, self._start, self._end):
            cells += 1
            letters.add(match[1])
            rows.add(match[2])
        if None in letters or not cells:
            return Extent(cells=cells, rows=0, last_row=0, columns=[])
        columns = sorted(column_index_from_string(each.decode()) for each in letters)
        return Extent(cells=cells, rows=len(rows), last_row=max(map(int, rows)), columns=columns)

    def rows(self) -> Iterator[SheetRow]:
        """Yield the rows that the sheet stores."""
        number = 0
        for match in _ROW.finditer(self._content, self._start, self._end):
            attributes = _attributes(match[1])
            number = int(attributes.pop("r", number + 1))
            yield SheetRow(number, attributes, match[2] or b"")

    def formula_cells(self) -> Iterator[tuple[int, Cell, Formula]]:
        """Yield each cell that has a formula, with its row."""
        if _ANY_FORMULA.search(self._content, self._start, self._end):
            for row in filter(lambda row: _ANY_FORMULA.search(row.content), self.rows()):
                for cell in row.cells().values():
                    if formula := cell.formula:
                        yield row.number, cell, formula

    def to_bytes(self, rows: Iterable[SheetRow] | None = None) -> bytes:
        """Return the XML of the shell as it now is, around its own rows or others."""
        body = self._content[self._start : self._end]
        if rows is not None:
            body = b"".join(map(self._row_bytes, rows))
        empty = self._tag(b"sheetData")
        return serialised(self.shell).replace(empty, self._tag(b"sheetData", content=body), 1)

    def with_cells(self, row: SheetRow, changes: dict[int, Cell]) -> SheetRow:
        """Return a row with some cells replaced or added."""
        cells = b"".join(
            self._tag(b"c", {"r": address(row.number, column), **cell.attributes}, cell.content)
            for column, cell in sorted((row.cells() | changes).items())
        )
        attributes = {name: value for name, value in row.attributes.items() if name != "spans"}
        return SheetRow(row.number, attributes, cells)

    def new_cell(self, column: int, value: Value) -> Cell:
        """Return a cell that holds a value. Text is never a formula."""
        if value is None:
            return Cell(column, {}, b"")
        if isinstance(value, bool):
            return Cell(column, {"t": "b"}, self._tag(b"v", content=b"%d" % value))
        if not isinstance(value, str):
            return Cell(column, {}, self._tag(b"v", content=repr(value).encode()))
        check_text(value)
        return self._text_cell(column, {}, _escaped(escaped(value)))

    def as_value(self, cell: Cell) -> Cell:
        """Return a cell with its formula's result in place of the formula."""
        attributes = {name: value for name, value in cell.attributes.items() if name != "cm"}
        if attributes.get("t") == "str":
            return self._text_cell(cell.column, attributes, cell.result or b"")
        return Cell(cell.column, attributes, _FORMULA.sub(b"", cell.content))

    def with_formula(self, cell: Cell, formula: Formula, keep_result: bool) -> Cell:
        """Return a cell with another formula."""
        stored = self._tag(b"f", formula.attributes, _escaped(formula.text))
        if keep_result:
            return replace(cell, content=stored + _FORMULA.sub(b"", cell.content))
        attributes = {name: each for name, each in cell.attributes.items() if name in ("s", "cm")}
        return Cell(cell.column, attributes, stored)

    def _text_cell(self, column: int, attributes: dict[str, str], content: bytes) -> Cell:
        text = self._tag(b"t", {"xml:space": "preserve"}, content)
        return Cell(column, attributes | {"t": "inlineStr"}, self._tag(b"is", content=text))

    def _row_bytes(self, row: SheetRow) -> bytes:
        cells = _ROW_OF_A_CELL.sub(lambda match: b"%b%d" % (match[1], row.number), row.content)
        return self._tag(b"row", {"r": str(row.number), **row.attributes}, cells)

    def _tag(
        self, name: bytes, attributes: dict[str, str] | None = None, content: bytes = b""
    ) -> bytes:
        name = self._prefix + name
        listed = "".join(f' {key}="{value}"' for key, value in (attributes or {}).items()).encode()
        return (
            b"<%b%b>%b</%b>" % (name, listed, content, name)
            if content
            else b"<%b%b/>" % (name, listed)
        )


def address(row: int, column: int) -> str:
    """Return a cell's address, such as B6."""
    return f"{get_column_letter(column)}{row}"


def escaped(text: str) -> str:
    """Return text as Excel stores it, with _x000D_ for a carriage return."""
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text).replace("\r", "_x000D_")


def unescaped(text: str) -> str:
    """Undo Excel's escapes, which are those of control characters and of the escapes' own _."""
    return re.sub("_x00([01][0-9A-Fa-f]|5F)_", lambda match: chr(int(match[1], 16)), text)


def check_text(text: str) -> None:
    """Refuse text that a workbook cannot hold."""
    if illegal := re.search(f"{ILLEGAL_CHARACTER}|[\ud800-\udfff]", text):
        raise InputError(
            f"A workbook cannot hold the character {illegal[0]!r} in {shown(text)}. "
            "Write it as CSV."
        )
    if len(text) > LONGEST_TEXT:
        raise InputError(
            f"A workbook's cell holds {LONGEST_TEXT:,} characters, and {shown(text)} has "
            f"{len(text):,}. Write it as CSV."
        )


def _attributes(listed: bytes) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in _ATTRIBUTE.findall(listed)}


def _escaped(text: str) -> bytes:
    return html.escape(text, quote=False).replace("\r", "&#13;").encode()
