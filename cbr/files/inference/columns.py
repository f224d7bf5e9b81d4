"""What a column holds: numbers, dates, categories or free text."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.errors import InputError
from cbr.files.grid import DATE, NOMINAL, NUMERIC, TEXT, Column, Grid, shown
from cbr.files.inference import numbers

_NO_CATEGORY = {"N/A", "n/a", "NaN", "nan", "null", "NULL", "<null>", "<NA>", "#N/A", "\\N"}
_LARGEST = 1e150


@dataclass(frozen=True)
class Parsed:
    """A column's values: floats for numbers and dates, else text with None where it is missing."""

    kind: str
    values: Array

    @property
    def missing(self) -> int:
        """How many cells have no value."""
        return int(pd.isna(self.values).sum())


class Distinct:
    """A column's different cells, tidied, and which of them each record has."""

    def __init__(self, cells: Array) -> None:
        codes, found = pd.factorize(cells)
        tidied = np.array([*map(numbers.tidy, found), ""], dtype=object)
        again, values = pd.factorize(tidied)
        self.codes: Ints = again[codes]
        self.values: list[str] = list(values)
        self.counts = np.bincount(self.codes, minlength=len(values))

    def first(self, wanted: Mask) -> int:
        """Return the first record that has one of the wanted values."""
        return int(np.argmax(wanted[self.codes]))


class ColumnReader:
    """Reads the columns of one file. What deserves a second look goes into ``cautions``."""

    def __init__(self, grid: Grid, decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        self._grid, self._decimal = grid, decimal
        self._may_be_local = grid.separator == ";" or grid.format == "xlsx"
        self.cautions: list[str] = []

    def attribute(self, column: Column) -> Parsed:
        """Read a column as its file declares it, or else as what most of its cells are."""
        if column.kind in (NOMINAL, TEXT):
            return Parsed(column.kind, self.categories(column))
        if quantities := self.quantities(column):
            return quantities
        values = self.categories(column)
        if _is_free_text(values):
            return Parsed(TEXT, values)
        if twins := self.twins(column, values):
            self.cautions.append(f"{twins} They count as different categories.")
        return Parsed(NOMINAL, values)

    def categories(self, column: Column, literally: bool = False) -> Array:
        """Return the cells as text. Read literally, only an empty cell and ``?`` are missing."""
        distinct = Distinct(column.cells)
        missing = {""} if column.kind else {"", "?"}
        if not (literally or column.kind):
            missing |= _NO_CATEGORY
            if "NA" in distinct.values and not _are_codes(set(distinct.values) - missing):
                missing.add("NA")
                self._grid.notes.append(
                    f"NA in {column.name!r} is a missing value; --nominal makes it a category."
                )
        values = [None if value in missing else value for value in distinct.values]
        return np.array(values, dtype=object)[distinct.codes]

    def quantities(self, column: Column, required: bool = False) -> Parsed | None:
        """Return a column of numbers or dates; None if it holds categories."""
        required = required or column.kind in (NUMERIC, DATE)
        values = None if column.kind == DATE else numbers.plain_numbers(column.cells)
        if values is not None and not self._may_group_thousands(column):
            return Parsed(NUMERIC, self._finite(column, values))
        distinct = Distinct(column.cells)
        present = np.array([value.lower() not in numbers.NO_NUMBER for value in distinct.values])
        dates = np.array([numbers.is_date(value) for value in distinct.values])
        kind = column.kind if column.kind in (NUMERIC, DATE) else None
        kind = kind or (
            DATE if 2 * distinct.counts @ dates > distinct.counts @ present else NUMERIC
        )
        values = (self._dates if kind == DATE else self._numbers)(column, distinct)
        words = present & np.isnan(values)
        strays, understood = distinct.counts @ words, distinct.counts @ ~np.isnan(values)
        if not required and (strays >= understood and any(distinct.values)):
            return None
        if not required and strays > max(2, understood / 50) and np.isfinite(values).sum() <= 10:
            return None  # A few numbers among the categories, as in 2, 4, more.
        if strays:
            record = distinct.first(words)
            remedy = "Correct it, or leave the cell empty"
            if not required:
                remedy += f"; or if these are categories, give --nominal {column.name!r}"
            raise InputError(
                f"Column {column.name!r} {'must hold' if required else 'holds'} "
                f"{'dates' if kind == DATE else 'numbers'}, but {self._grid.place(record)} has "
                f"{shown(column.cells[record])}. {remedy}."
            )
        return Parsed(kind, self._finite(column, values[distinct.codes]))

    def twins(self, column: Column, values: Array) -> str | None:
        """Describe two values that differ only in case, spacing or the way a number is written."""
        seen: dict[object, str] = {}
        for value in pd.Series(values, dtype=object).value_counts().index:
            usual = seen.setdefault(_essence(value), value)
            if usual != value:
                place = self._grid.place(int(np.argmax(values == value)))
                return (
                    f"Column {column.name!r} has {shown(value)} at {place} and {shown(usual)} "
                    "elsewhere, which differ only in case, spacing or spelling."
                )
        return None

    def _finite(self, column: Column, values: Floats) -> Floats:
        if (wrong := np.abs(values) > _LARGEST).any():
            record = int(np.argmax(wrong))
            raise InputError(
                f"Column {column.name!r} has an infinite or too large value at "
                f"{self._grid.place(record)}: {shown(column.cells[record])}. Replace it with a "
                "finite number, or leave the cell empty."
            )
        return values

    def _may_group_thousands(self, column: Column) -> bool:
        """Say whether 1.234 could be a thousand and more here."""
        if column.plain_numbers or self._decimal == ".":
            return False
        return self._decimal == "," or self._may_be_local or "," in self._marks_in_file

    @cached_property
    def _marks_in_file(self) -> set[str]:
        columns = [each for each in self._grid.columns if not each.plain_numbers][:100]
        cells = {numbers.tidy(cell) for each in columns for cell in each.cells[:200] if cell}
        return numbers.decimal_marks(cells)

    def _numbers(self, column: Column, distinct: Distinct) -> Floats:
        if column.plain_numbers and column.kind:
            ungrouped = ["" if "," in value else value for value in distinct.values]
            return numbers.numbers_with(".", ungrouped)
        texts, unit = numbers.without_unit(distinct.values)
        if unit:
            self._grid.notes.append(f"{column.name!r} is read as numbers, in {unit}.")
        if mark := self._decimal or ("." if column.plain_numbers else None):
            return numbers.numbers_with(mark, texts)
        point, comma = (numbers.numbers_with(mark, texts) for mark in ".,")
        by_point, by_comma = (distinct.counts @ ~np.isnan(each) for each in (point, comma))
        differ = ~np.isnan(point) & (point != comma)
        if by_point != by_comma or not differ.any():
            return comma if by_comma > by_point else point
        if len(self._marks_in_file) == 1:
            return comma if "," in self._marks_in_file else point
        # Only three places after every point: a fixed format, unless whole numbers mix with it.
        mixed = self._may_be_local and (point == comma).any()
        if not mixed and not any("," in text for text in texts):
            return point
        record = distinct.first(differ)
        raise InputError(
            f"In column {column.name!r}, {shown(column.cells[record])} at "
            f"{self._grid.place(record)} is ambiguous: it may have a decimal mark or a thousands "
            "separator. Name the decimal mark with --decimal , or --decimal ."
        )

    def _dates(self, column: Column, distinct: Distinct) -> Floats:
        if column.date_format:
            return numbers.dates_in(column.date_format, distinct.values)
        readings = numbers.date_readings(distinct.values)
        if len(readings) > 1:
            record = distinct.first(~np.isnan(readings[0]) & (readings[0] != readings[1]))
            raise InputError(
                f"In column {column.name!r}, the date {shown(column.cells[record])} at "
                f"{self._grid.place(record)} is ambiguous: the day or the month may come first. "
                f"Write the dates as 2024-01-31, or give --ignore {column.name!r}."
            )
        return readings[0] if readings else np.full(len(distinct.values), np.nan)


def _are_codes(values: set[str]) -> bool:
    """Say whether values look like EU, APAC and LATAM, among which NA is one more."""
    words = {"YES", "NO", "TRUE", "FALSE", "LOW", "HIGH", "MALE"}
    return all(re.fullmatch("[A-Z]{2,5}", value) for value in values) and not values & words


def _is_free_text(values: Array) -> bool:
    present = values[pd.notna(values)]
    distinct = set(present)
    if len(distinct) <= 20:
        return len(distinct) == len(present) > 2
    wordy = sum(value.count(" ") for value in distinct) >= 2 * len(distinct)
    return len(distinct) >= len(present) * (0.5 if wordy else 0.9)


def _essence(value: str) -> object:
    if re.fullmatch(r"[+-]?\d{1,15}(\.\d*)?", value):
        return float(value)
    return "".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")
