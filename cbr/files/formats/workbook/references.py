"""Where rows go when records are deleted, and the references in formulas that must follow them."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from openpyxl.utils import column_index_from_string

from cbr.arrays import Ints, Mask
from cbr.errors import InputError
from cbr.files.formats.workbook.sheet import MOST_COLUMNS, MOST_ROWS

LOST = "#REF!"

_COLUMN, _ROW = r"\$?[A-Z]{1,3}", r"\$?\d{1,7}"
_AREA = rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_ROW}:{_ROW}|{_COLUMN}:{_COLUMN}"
_QUOTED_SHEET = r"'(?:[^']|'')+'"
_TOKEN = re.compile(
    r'"(?:[^"]|"")*"|#[A-Z/0]+[!?]?'
    rf"|(?:(?P<sheet>{_QUOTED_SHEET}|(?:\[\d+\])?[\w.]+(?::[\w.]+)?)!)?(?P<area>{_AREA})(?![\w(.\[!])"
    r"|(?P<table>[\w.]*)\[(?P<part>(?:'.|[^\[\]']|\[(?:'.|[^\]'])*+\])*+)\]"
    rf"|(?:{_QUOTED_SHEET}|[\w.]+)!|(?P<function>[\w.]+)\(|(?P<name>[\w.\\]+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Area:
    """Some cells as a formula writes them: B6, $A$2:$D$13, A:C or 2:5."""

    text: str

    @cached_property
    def rows(self) -> tuple[int, int]:
        """The first and the last."""
        rows = [int(each) for each in re.findall(r"\d+", self.text)] or [1, MOST_ROWS]
        return min(rows), max(rows)

    @cached_property
    def columns(self) -> tuple[int, int]:
        """The first and the last, from 1."""
        letters = re.findall("[A-Z]+", self.text.upper())
        columns = [column_index_from_string(each) for each in letters] or [1, MOST_COLUMNS]
        return min(columns), max(columns)

    @property
    def relative_rows(self) -> list[bool]:
        """For the first row and the last, whether it moves when the formula is copied."""
        marks = [not mark for mark in re.findall(r"(\$?)\d+", self.text)] or [False]
        return [marks[0], marks[-1]]

    def at(self, top: int, bottom: int) -> str:
        """Return the same columns in other rows."""
        rows = iter((top, bottom))
        return re.sub(r"\d+", lambda _: str(next(rows)), self.text)


@dataclass(frozen=True)
class Reference:
    """An area in a formula."""

    sheet: str | None  # In lower case; None for the formula's own.
    area: Area


class RowMap:
    """The new place of each row. If no record is kept, one empty row stands for them all."""

    def __init__(self, records: Ints, kept: Mask) -> None:
        self.records: set[int] = set(records.tolist())
        self.first, self.last = int(records[0]), int(records[-1])
        self.deleted: list[int] = records[~kept].tolist()
        self._has_spare_row = not kept.any()

    def count_deleted(self, top: int, bottom: int) -> int:
        """Count the deleted rows from ``top`` to ``bottom``."""
        return bisect_left(self.deleted, bottom + 1) - bisect_left(self.deleted, top)

    def is_deleted(self, row: int) -> bool:
        """Say whether a row goes."""
        return self.count_deleted(row, row) > 0

    def place(self, row: int) -> int:
        """Return where a row goes or, if it is deleted, the next one that is not."""
        return row - bisect_left(self.deleted, row) + (self._has_spare_row and row > self.first)

    def overlaps(self, area: Area) -> bool:
        """Say whether an area has rows among the records."""
        return area.rows[0] <= self.last and area.rows[1] >= self.first

    def moved(self, area: Area) -> Area | None:
        """Return where an area's rows go, or None if all are deleted."""
        top, bottom = area.rows
        is_all_records = top <= self.first < self.last <= bottom
        if self.count_deleted(top, bottom) > bottom - top and not is_all_records:
            return None
        new_bottom = bottom if bottom == MOST_ROWS else self.place(bottom + 1) - 1
        return Area(area.at(self.place(top), new_bottom))


@dataclass(frozen=True)
class Deletion:
    """Rows deleted from one sheet of a workbook. Titles are in lower case, as Excel ignores it."""

    title: str
    titles: Sequence[str]
    rows: RowMap

    def concerns(self, reference: Reference, home: str | None) -> bool:
        """Say whether a reference, in a formula on the sheet ``home``, is to this sheet."""
        sheet = reference.sheet or home or ""
        first, _, last = sheet.partition(":")
        if first in self.titles and last in self.titles:
            spanned = self.titles[self.titles.index(first) : self.titles.index(last) + 1]
            if self.title in spanned and reference.area.rows[1] >= self.rows.first:
                raise cannot_carry(f"A formula takes {reference.area.text} of several sheets")
        return sheet == self.title

    def followed(self, formula: str, home: str | None) -> str:
        """Return a formula whose references follow their rows. Those deleted become #REF!."""

        def moved(reference: Reference) -> Area | None:
            is_ours = self.concerns(reference, home)
            return self.rows.moved(reference.area) if is_ours else reference.area

        if "INDIRECT" in functions(formula) and (
            home == self.title or self.title in formula.casefold()
        ):
            raise cannot_carry(f"The formula ={formula[:60]} builds an address from text")
        return rewritten(formula, moved)


def cannot_carry(what: str) -> InputError:
    """Return the error for something in a workbook that deleting rows would falsify."""
    return InputError(
        f"{what}, which could not be kept true when rows are deleted. Remove it in a copy of the "
        "workbook, or write the cases alone to a .csv file."
    )


def loses_a_reference(before: str, after: str) -> bool:
    """Say whether a formula names cells that are all deleted."""
    return after.count(LOST) > before.count(LOST)


def references(formula: str) -> Iterator[Reference]:
    """Yield the areas that a formula names."""
    return (_reference(token) for token in _TOKEN.finditer(formula) if token["area"])


def functions(formula: str) -> set[str]:
    """Return the functions that a formula calls."""
    called = (token["function"] for token in _TOKEN.finditer(formula))
    return {each.upper().rpartition(".")[2] for each in called if each}


def names(formula: str) -> set[str]:
    """Return the words in a formula that may be defined names, or whole tables."""
    return {token["name"].casefold() for token in _TOKEN.finditer(formula) if token["name"]}


def tables(formula: str) -> set[str]:
    """Return the tables of which a formula takes more than its own row. Its own has no name."""
    return {
        token["table"].casefold()
        for token in _TOKEN.finditer(formula)
        if token["part"] is not None and not re.match(r"@|\[?#This Row|\d+$", token["part"])
    }


def rewritten(formula: str, change: Callable[[Reference], Area | None]) -> str:
    """Return a formula with each area changed, or lost where the change gives None."""

    def replacement(token: re.Match[str]) -> str:
        if not token["area"]:
            return token[0]
        area = change(_reference(token))
        return token[0].removesuffix(token["area"]) + (area.text if area else LOST)

    return _TOKEN.sub(replacement, formula)


def _reference(token: re.Match[str]) -> Reference:
    sheet = token["sheet"]
    if sheet and sheet[0] == "'":
        sheet = sheet[1:-1].replace("''", "'")
    return Reference(sheet and sheet.casefold(), Area(token["area"]))
