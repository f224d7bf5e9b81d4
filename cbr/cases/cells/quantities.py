"""Reading a column as numbers or dates: in the style that it shows, or in one decided before."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Floats, Mask
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells import dates, numbers
from cbr.cases.cells.column import DATE, NUMERIC, TOP_CELLS, Cells, Column, where
from cbr.cases.cells.java_dates import dates_by_pattern
from cbr.cases.cells.text import Distinct, matching, stands_for_no_number, tidied, tidy
from cbr.cases.frames import LARGEST, as_numbers
from cbr.errors import InputError

FEW_NUMBERS = 10  # Up to this many different whole numbers may be codes.

_COLUMNS_LOOKED_AT = 100


@dataclass(frozen=True)
class Reading:
    """What a column's different cells would mean as numbers or dates."""

    attribute: Attribute
    distinct: Distinct
    values: Floats
    strays: Mask  # Those that mean nothing, and do not mark a missing value.


class QuantityReader:
    """Reads the numbers and dates of one file. ``missing`` adds to the usual marks."""

    def __init__(self, grid: Cells, decimal: str | None, missing: Collection[str]) -> None:
        if decimal not in (None, *numbers.MARKS):
            raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        self._grid, self._decimal, self._missing = grid, decimal, frozenset(map(tidy, missing))
        self._sentinels = sentinels_in(self._missing)

    def as_decided(self, column: Column, attribute: Attribute) -> Parsed:
        """Read a column of queries as the case base's was."""
        if parsed := self.quickly(column, attribute):
            return parsed
        attempt = self.attempt(column, attribute)
        self.refuse_strays(column, attempt, is_required=True)
        return self.finished(column, attempt)

    def quickly(self, column: Column, decided: Attribute | None = None) -> Parsed | None:
        """Return a column that is typed, or holds bare numbers only. Else return None."""
        cells = column.read()
        if _is_typed(cells.type):
            kind = DATE if pa.types.is_temporal(cells.type) else NUMERIC
            if decided and decided.kind != kind:
                return None
            formats = (dates.ISO, dates.CLOCK) if kind == DATE else ()
            attribute = Attribute(name=column.name, kind=kind, formats=formats)
            return self._checked(column, attribute, _typed_values(cells, column.name))
        is_date = (decided.kind if decided else column.kind) == DATE
        if is_date or not pa.types.is_string(cells.type) or _power(column, decided):
            return None
        cells = self._without_markers(column, cells, decided)
        mark = self._known_mark(column, decided)
        if mark is None and (self._grid.may_be_local or "," in self._marks_in_file):
            mark = _only(numbers.decimal_marks(tidied(cells[:TOP_CELLS])))
            if mark is None and pc.match_substring_regex(cells, "[.,]").true_count:
                return None
        if mark == "," and column.plain is not False:
            return None
        values = numbers.plain_numbers(cells, mark or ".")
        if values is None:
            return None
        mark = mark or ("." if numbers.has_fraction(values) else _only(self._marks_in_file))
        return self._checked(
            column, Attribute(name=column.name, kind=NUMERIC, decimal=mark), values
        )

    def attempt(self, column: Column, decided: Attribute | None = None) -> Reading:
        """Try each different cell as a number or, if most look like dates, as a date."""
        cells = self._without_markers(column, column.text(), decided)
        kind, power = decided.kind if decided else column.kind, _power(column, decided)
        if kind != DATE and (power or not isinstance(column.plain, bool)):
            plain = column.plain & matching(cells, r"[-+]?\d[-+.\de]*")
            cells = numbers.without_marks(cells, plain, power)
        distinct = Distinct(cells)
        present = ~where(stands_for_no_number(distinct.texts))
        if kind not in (NUMERIC, DATE):
            dated = distinct.count(dates.are_dates(distinct.texts))
            kind = DATE if 2 * dated > distinct.count(present) else NUMERIC
        read = self._dates if kind == DATE else self._numbers
        attribute, values = read(column, distinct, decided)
        return Reading(attribute, distinct, values, present & np.isnan(values))

    def refuse_strays(self, column: Column, attempt: Reading, is_required: bool) -> None:
        """Name the first cell that is neither a quantity nor missing, if there is one."""
        if not attempt.strays.any():
            return
        record, attribute = attempt.distinct.first(attempt.strays), attempt.attribute
        what = "dates" if attribute.kind == DATE else "numbers"
        if is_required and (
            form := attribute.unit or attribute.pattern or "".join(attribute.formats[:1])
        ):
            what += f" in {form}" if attribute.unit else f" in the format {form}"
        remedy = "Correct it, or leave the cell empty, or name it with --missing"
        if not is_required:
            remedy += f"; or if these are categories, give --nominal {column.name!r}"
        elif attribute.kind == NUMERIC and column.plain is False and attribute.decimal:
            remedy += f". The decimal mark is {attribute.decimal!r}; --decimal names the other"
        raise InputError(
            f"Column {column.name!r} {'must hold' if is_required else 'holds'} {what}, but "
            f"{self._grid.place(record)} has {column.shown(record)}. {remedy}."
        )

    def finished(self, column: Column, attempt: Reading) -> Parsed:
        """Return the values of an attempt that has no strays."""
        return self._checked(column, attempt.attribute, attempt.values[attempt.distinct.codes])

    def _checked(self, column: Column, attribute: Attribute, values: Floats) -> Parsed:
        if len(self._sentinels) and attribute.kind == NUMERIC:
            values = np.where(np.isin(values, self._sentinels), np.nan, values)
        if (wrong := np.abs(values) > LARGEST).any():
            record = int(np.argmax(wrong))
            raise InputError(
                f"Column {column.name!r} has an infinite or too large value at "
                f"{self._grid.place(record)}: {column.shown(record)}. Replace it with a "
                "finite number, or leave the cell empty."
            )
        if "~" in column.missing:  # The others of Orange's marks are usual ones.
            attribute = replace(attribute, missing=("~",))
        return Parsed(attribute, values)

    def _without_markers(
        self, column: Column, cells: pa.Array, decided: Attribute | None
    ) -> pa.Array:
        markers = self._missing.union(column.missing, decided.missing if decided else ())
        if not markers:
            return cells
        cells = pa.concat_arrays([cells])  # Up to pyarrow 23, if_else garbles a slice of strings.
        return pc.if_else(pc.is_in(tidied(cells), pa.array(list(markers))), None, cells)

    def _known_mark(self, column: Column, decided: Attribute | None) -> str | None:
        if column.plain is True:
            return "."
        return self._decimal or (decided.decimal if decided else None)

    @cached_property
    def _marks_in_file(self) -> set[str]:
        columns = [each for each in self._grid.columns if each.plain is False]
        tops = [each.top() for each in columns[:_COLUMNS_LOOKED_AT]]
        return numbers.decimal_marks(tidied(pa.concat_arrays(tops))) if tops else set()

    def _numbers(
        self, column: Column, distinct: Distinct, decided: Attribute | None
    ) -> tuple[Attribute, Floats]:
        attribute = Attribute(name=column.name, kind=NUMERIC, decimal=".")
        if column.plain is True and column.kind:  # It declares numbers, so it has no style.
            ungrouped = pc.if_else(pc.match_substring(distinct.texts, ","), "", distinct.texts)
            return attribute, numbers.numbers_with(".", ungrouped)
        amounts = numbers.Amounts(distinct.texts)
        unit = decided.unit if decided else amounts.common_unit()
        digits = amounts.digits_in(unit)
        mark = self._known_mark(column, decided) or self._shown_mark(column, distinct, digits)
        values = np.array(numbers.numbers_with(mark or ".", digits))
        limits = decided.limits if decided else are_measured(values[~amounts.is_limit])
        if not limits:
            values[amounts.is_limit] = np.nan
        if decided is None and not unit and _are_bracketed_codes(distinct, values):
            values[:] = np.nan
        thousands = numbers.thousands_separator(mark or ".", digits)
        attribute = replace(
            attribute,
            decimal=mark,
            thousands=thousands,
            whole=thousands is not None and not numbers.has_fraction(values),
            unit=unit,
            limits=limits and bool(amounts.is_limit.any()),
        )
        return attribute, values

    def _shown_mark(self, column: Column, distinct: Distinct, digits: pa.Array) -> str | None:
        """Return the decimal mark that the column shows, or else the rest of its file."""
        point, comma = (numbers.numbers_with(mark, digits) for mark in numbers.MARKS)
        by_point, by_comma = (distinct.count(~np.isnan(each)) for each in (point, comma))
        if by_point != by_comma:
            return "," if by_comma > by_point else "."
        differ = ~np.isnan(point) & (point != comma)
        if len(self._marks_in_file) == 1 or not differ.any():
            return _only(self._marks_in_file)
        if column.plain is not False and matching(distinct.texts, r"-?\d+e-\d+").any():
            return "."  # Typed as text, beside cells that are numbers with decimal places.
        # Only three places after every point: a fixed format, unless whole numbers mix with it.
        mixed = self._grid.may_be_local and (point == comma).any()
        if not mixed and not pc.match_substring(digits, ",").true_count:
            return "."
        record = distinct.first(differ)
        raise InputError(
            f"In column {column.name!r}, {column.shown(record)} at "
            f"{self._grid.place(record)} is ambiguous: it may have a decimal mark or a thousands "
            "separator. Name the decimal mark with --decimal , or --decimal ."
        )

    def _dates(
        self, column: Column, distinct: Distinct, decided: Attribute | None
    ) -> tuple[Attribute, Floats]:
        attribute, texts = Attribute(name=column.name, kind=DATE), distinct.values
        if pattern := column.date_pattern or (decided and decided.pattern):
            seconds = dates.or_else_iso(dates_by_pattern(pattern, texts), texts)
            return replace(attribute, pattern=pattern), seconds
        formats = decided.formats if decided else dates.likely_formats(texts)
        readings = dates.best_readings(formats or [dates.ISO], texts)
        first, *others = readings.values()
        for other in others:
            if (differ := ~np.isnan(first) & (first != other)).any():
                record = distinct.first(differ)
                raise InputError(
                    f"In column {column.name!r}, the date {column.shown(record)} at "
                    f"{self._grid.place(record)} is ambiguous: the day or the month may come "
                    f"first. Write the dates as 2024-01-31, or give --ignore {column.name!r}."
                )
        return replace(attribute, formats=tuple(formats if decided else readings)), first


def sentinels_in(missing: Collection[str]) -> list[float]:
    """Return the numbers among some marks of a missing value."""
    sentinels = []
    for mark in missing:
        with suppress(ValueError):
            sentinels.append(float(mark.replace(",", ".")))
    return sentinels


def are_measured(values: Floats) -> bool:
    """Say whether different numbers are too many or too fine to be codes."""
    return np.isfinite(values).sum() > FEW_NUMBERS or numbers.has_fraction(values)


def _are_bracketed_codes(distinct: Distinct, values: Floats) -> bool:
    """Say whether the only numbers are like (1) and (2), which are no debts."""
    read = ~np.isnan(values)
    return bool(read.any() and matching(distinct.texts.filter(read), r"\(\d+\)").all())


def _power(column: Column, decided: Attribute | None) -> int:
    """Return 2 where a spreadsheet holds 0.12 for what the case base had as 12%."""
    return 2 if column.percent and decided is not None and decided.unit == "%" else 0


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _is_typed(type: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal)
    return not pa.types.is_string(type) and any(check(type) for check in checks)


def _typed_values(cells: pa.Array, name: str) -> Floats:
    if pa.types.is_temporal(cells.type):
        return as_numbers(cells.to_pandas(), name)
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
