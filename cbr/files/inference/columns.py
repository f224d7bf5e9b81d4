"""What a column holds: numbers, dates, categories or free text."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from cbr.arrays import Mask
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells import dates, numbers
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, TEXT, Column, shown, where
from cbr.cases.cells.quantities import FEW_NUMBERS, QuantityReader, Reading, are_measured
from cbr.cases.cells.spelling import essence
from cbr.cases.cells.text import NO_CATEGORY, Distinct, matching, tidied, tidy
from cbr.files.grid import Grid

_FEW_CATEGORIES = 20
_FEW_WORDS = 3
_LONG_CODE = 1000  # Whole numbers from here on may be tickets or invoices.
_SAMPLE = 1000
_ZERO_FIRST = r"^\s*0\d+\s*$"
_HAS_LETTER_AND_DIGIT = r"(?s).*(?:\pL.*\d|\d.*\pL).*"
_NUMBER_AND_WORDS = r"(?:\p{Ll}+\.? )*[-+~]?[\d.,]+ ?(?:\p{Ll}[\p{Ll}/]+|\s\pL+)?"


class ColumnReader:
    """Reads the columns of one file, and keeps what deserves a second look."""

    def __init__(self, grid: Grid, decimal: str | None, missing: Collection[str]) -> None:
        self._grid, self._missing = grid, set(map(tidy, missing))
        self._quantities = QuantityReader(grid, decimal, missing)
        self.cautions: list[str] = []
        self.doubted: set[Column] = set()
        self.codes: set[Column] = set()  # Those that are numbers in part.

    def note(self, column: Column, text: str) -> None:
        """Tell how a column was read, where another reading was possible."""
        self._grid.notes.append(text)
        self.doubted.add(column)

    def caution(self, columns: Collection[Column], text: str) -> None:
        """Warn of something in these columns."""
        self.cautions.append(text)
        self.doubted.update(columns)

    def attribute(self, column: Column) -> Parsed | None:
        """Read a column as its file declares it, or as what most of its cells are.

        Return None for free text.
        """
        if column.kind == TEXT:
            return None
        if column.kind == NOMINAL:
            return self.categories(column)
        quantities = self.quantities(column)
        if quantities and not self._holds_codes(column, quantities):
            return quantities
        distinct = Distinct(column.text())
        missing = self._missing_categories(column, distinct, literally=False)
        if _is_free_text(distinct, ~missing):
            return None
        parsed = _coded(column, distinct, missing)
        if twins := self.twins(column, parsed):
            self.caution([column], f"{twins} They count as different categories.")
        return parsed

    def categories(self, column: Column, literally: bool = False) -> Parsed:
        """Read the cells as categories. Literally, only an empty cell and ``?`` are missing."""
        distinct = Distinct(column.text(), column.verbatim)
        return _coded(column, distinct, self._missing_categories(column, distinct, literally))

    def quantities(self, column: Column) -> Parsed | None:
        """Return a column of numbers or dates; None if it holds categories."""
        if column.kind in (NUMERIC, DATE):
            return self.required_quantities(column)
        if parsed := self._quantities.quickly(column):
            return parsed
        if _is_mostly_words(column):
            return None
        attempt = self._quantities.attempt(column)
        if self._holds_categories(column, attempt):
            return None
        return self._finished(column, attempt, is_required=False)

    def required_quantities(self, column: Column) -> Parsed:
        """Return a column that must hold numbers or dates."""
        if parsed := self._quantities.quickly(column):
            return parsed
        return self._finished(column, self._quantities.attempt(column), is_required=True)

    def twins(self, column: Column, parsed: Parsed) -> str | None:
        """Describe two categories that differ only in case, spacing or how a number is written."""
        known = [] if parsed.categories is None else list(parsed.categories)
        counts = np.bincount(parsed.values[~np.isnan(parsed.values)].astype(np.int64))
        seen: dict[object, int] = {}
        for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            usual = seen.setdefault(essence(known[code]), code)
            if usual != code:
                place = self._grid.place(int(np.argmax(parsed.values == code)))
                return (
                    f"Column {column.name!r} has {shown(known[code])} at {place} and "
                    f"{shown(known[usual])} elsewhere, which differ only in case, spacing or "
                    "spelling."
                )
        return None

    def _finished(self, column: Column, attempt: Reading, is_required: bool) -> Parsed:
        self._quantities.refuse_strays(column, attempt, is_required)
        if attempt.attribute.unit:
            self._grid.notes.append(
                f"{column.name!r} is read as numbers, in {attempt.attribute.unit}."
            )
        if attempt.attribute.limits:
            limits = matching(attempt.distinct.texts, "[<>≤≥].*")
            record = attempt.distinct.first(limits)
            self.caution(
                [column],
                f"Column {column.name!r} has limits such as {column.shown(record)} at "
                f"{self._grid.place(record)} ({attempt.distinct.count(limits):,} in all). Each "
                "counts as its number; --missing makes it a missing value.",
            )
        return self._quantities.finished(column, attempt)

    def _holds_codes(self, column: Column, parsed: Parsed) -> bool:
        """Say whether numbers have leading zeros, or are declared as text, and so are names."""
        may_be_text = column.kind is None and column.plain is not True
        if not (may_be_text and parsed.attribute.kind == NUMERIC) or parsed.attribute.unit:
            return False
        values = parsed.values[~np.isnan(parsed.values)]
        has_fraction = numbers.has_fraction(values)
        if column.is_text:
            # Many programs quote prices, and some quote everything.
            has_numbers = any(each.plain is True for each in self._grid.columns)
            are_few = 0 < len(np.unique(values)) <= min(_FEW_CATEGORIES, len(values) / 2)
            if are_few or (len(values) and has_numbers and not has_fraction):
                self.note(column, f"{column.name!r} is stored as text, so its numbers are codes.")
                return True
        if has_fraction or parsed.attribute.thousands:
            return False
        padded = where(pc.match_substring_regex(column.text(), _ZERO_FIRST))
        padded = padded & ~np.isnan(parsed.values)
        # A scale that starts at 00 is a measurement that was padded to a fixed width.
        if not padded.any() or (values.min() <= 0 and are_measured(np.unique(values))):
            return False
        example = column.shown(int(padded.argmax()))
        self.note(column, f"{column.name!r} has leading zeros, as in {example}, so it holds codes.")
        return True

    def _holds_categories(self, column: Column, attempt: Reading) -> bool:
        """Say whether the cells that are no quantities are too many to be slips, or are codes."""
        distinct, is_read = attempt.distinct, ~np.isnan(attempt.values)
        strays, understood = distinct.count(attempt.strays), distinct.count(is_read)
        if not strays or not understood:
            return not understood and any(distinct.values)
        values, are_many = attempt.values[is_read], strays > max(2, understood / 50)
        are_few_values = len(values) <= FEW_NUMBERS
        if attempt.attribute.kind == DATE:
            alike = distinct.count(attempt.strays & dates.are_dates(distinct.texts))
            are_codes = are_many and 2 * alike > strays  # Such as versions, or seasons.
        else:
            are_small_codes = not are_measured(values) and understood >= 2 * len(values)
            are_codes = are_small_codes or _are_lettered_codes(attempt, are_many)
        if not (are_codes or strays >= understood or (are_many and are_few_values)):
            return False
        record = distinct.first(attempt.strays)
        finding = (
            f"Column {column.name!r} is not read as "
            f"{'dates' if attempt.attribute.kind == DATE else 'numbers'}, since "
            f"{self._grid.place(record)} has {column.shown(record)}"
            f"{f' ({strays:,} such cells in all)' if strays > 1 else ''}."
        )
        if attempt.strays.sum() <= _FEW_WORDS and not (are_many and are_few_values):
            self.caution([column], f"{finding} If that means no value, name it with --missing.")
        elif understood > strays or are_measured(values):
            self.note(column, finding)
        if understood > strays:
            self.codes.add(column)
        return True

    def _missing_categories(self, column: Column, distinct: Distinct, literally: bool) -> Mask:
        missing = {"", *self._missing, *column.missing}
        if not column.kind:
            missing |= {"?"} if literally else NO_CATEGORY - {"NA"}
        is_open = not (literally or column.kind or "NA" in missing)
        if is_open and distinct.among({"NA"}).any() and not _are_abbreviations(distinct, missing):
            missing.add("NA")
            self.note(
                column, f"NA in {column.name!r} is a missing value; --nominal makes it a category."
            )
        return distinct.among(missing)


def without_categories(parsed: Parsed, records: Mask) -> Parsed:
    """Return a column of categories in which those of these records are missing values."""
    codes = parsed.values[records]
    if parsed.categories is None or np.isnan(codes).all():
        return parsed
    marks = parsed.categories[np.unique(codes[~np.isnan(codes)]).astype(np.int64)]
    attribute = replace(parsed.attribute, missing=(*parsed.attribute.missing, *marks))
    return Parsed(attribute, np.where(records, np.nan, parsed.values))


def _coded(column: Column, distinct: Distinct, missing: Mask) -> Parsed:
    attribute = Attribute(
        name=column.name,
        kind=NOMINAL,
        missing=tuple(sorted(column.missing - NO_CATEGORY)),
        categories=pd.Index(distinct.values[~missing], dtype=object),
    )
    positions = np.where(missing, np.nan, np.cumsum(~missing) - 1)
    return Parsed(attribute, positions[distinct.codes])


def _are_abbreviations(distinct: Distinct, missing: set[str]) -> bool:
    """Say whether categories look like EU, APAC and LATAM, among which NA is one more."""
    present = distinct.texts.filter(~distinct.among(missing))
    has_words = distinct.among({"YES", "NO", "TRUE", "FALSE", "LOW", "HIGH", "MALE"}).any()
    return bool(matching(present, "[A-Z]{2,5}").all() and not has_words)


def _is_mostly_words(column: Column) -> bool:
    """Spare a long column of words the attempt to read each as a number."""
    cells = column.text()
    if len(cells) < 10 * _SAMPLE:
        return False
    sample = tidied(cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(np.int64)))
    are_varied = len(pc.unique(sample)) > _SAMPLE / 2
    quantities = sum(numbers.is_number(cell) or dates.is_date(cell) for cell in sample.to_pylist())
    return are_varied and quantities < _SAMPLE / 10


def _are_lettered_codes(attempt: Reading, are_many: bool) -> bool:
    """Say whether the strays are like PC 17599 among tickets, and not like 12 kg or about 3."""
    distinct, values = attempt.distinct, attempt.values[~np.isnan(attempt.values)]
    lettered = matching(distinct.texts, _HAS_LETTER_AND_DIGIT)
    lettered &= attempt.strays & ~matching(distinct.texts, _NUMBER_AND_WORDS)
    are_long = not numbers.has_fraction(values) and np.median(values) >= _LONG_CODE
    are_most = 2 * distinct.count(lettered) > distinct.count(attempt.strays)
    return are_most and not attempt.attribute.unit and bool(are_many or are_long)


def _is_free_text(distinct: Distinct, present: Mask) -> bool:
    different, cells = int(present.sum()), distinct.count(present)
    if different <= _FEW_CATEGORIES:
        return different == cells > 2
    spaces = pc.sum(pc.count_substring(distinct.texts.filter(present), " ")).as_py()
    return different >= cells * (0.5 if spaces >= 2 * different else 0.9)
