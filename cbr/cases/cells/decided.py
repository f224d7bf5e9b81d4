"""Reading a column of new rows as the case base's column was read."""

from collections.abc import Collection
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.arrays import Array, Floats, Ints
from cbr.cases.attribute import Attribute, Parsed, as_categories
from cbr.cases.cells.column import DATE, NOMINAL, VECTOR, Cells, Column, as_text, as_value, shown
from cbr.cases.cells.numbers import has_fraction
from cbr.cases.cells.quantities import QuantityReader, sentinels_in
from cbr.cases.cells.spelling import MISSING_TO_PANDAS, OTHER, essence
from cbr.cases.cells.text import Distinct, texts_in, tidy
from cbr.cases.frames import as_numbers, holds_quantities
from cbr.cases.heading import other_vectors
from cbr.cases.vectors import holds_vectors, numbers_in, rows_of, stacked
from cbr.errors import InputError

GivenColumn = Column | pd.Series  # Of a file, or of a frame.


class DecidedReader:
    """Reads the columns of one file or frame. ``missing`` adds to the usual marks."""

    def __init__(self, cells: Cells, decimal: str | None, missing: Collection[str]) -> None:
        self._cells, self._missing = cells, missing
        self._quantities = QuantityReader(cells, decimal, missing)
        self.cautions: list[str] = []

    def read(self, column: GivenColumn, attribute: Attribute) -> Parsed:
        """Return a column's values, and the attribute with any new categories."""
        if attribute.kind == VECTOR:
            return Parsed(attribute, self._vectors(column, attribute))
        if attribute.kind == NOMINAL:
            return self._categories(column, attribute)
        if isinstance(column, Column):
            return self._quantities.as_decided(column, attribute)
        is_a_written_date = attribute.pattern and column.dtype.kind in "iu"
        if holds_quantities(column) and not is_a_written_date:
            return Parsed(attribute, self._numbers(column, attribute))
        return self._quantities.as_decided(_as_text(column, attribute.name), attribute)

    def first_values(self, column: GivenColumn, empty: Attribute) -> Parsed:
        """Read a column that had no value until now, as whatever it holds."""
        cells = column if isinstance(column, Column) else _as_text(column, empty.name)
        if cells.kind != NOMINAL and not (tried := self._quantities.attempt(cells)).strays.any():
            parsed = self._quantities.finished(cells, tried)
            attribute = replace(parsed.attribute, name=empty.name, repeat=empty.repeat)
            return Parsed(attribute, parsed.values)
        return self.read(column, replace(empty, kind=NOMINAL, categories=as_categories(())))

    def labels(self, column: Column, target: Attribute) -> Parsed:
        """Read a file's labels. One that is nearly a known class is refused, not taken for it."""
        if target.kind != NOMINAL:
            return self.read(column, target)
        codes, found = self._categories_in_file(column, target)
        grown, known = target.including(found)
        first: dict[object, object] = {}
        for label in grown.codes:
            usual = first.setdefault(essence(label), label)
            if usual != label and label not in target.codes:
                raise InputError(
                    f"It has the label {label!r}, which differs from {usual!r} only in case, "
                    "spacing or spelling. Correct it."
                )
        return Parsed(grown, known[codes])

    def _categories(self, column: GivenColumn, attribute: Attribute) -> Parsed:
        if isinstance(column, Column):
            codes, found = self._categories_in_file(column, attribute)
        else:
            codes, found = self._categories_in_frame(column, attribute)
        new = (each for each in found if each is not None and each not in attribute.codes)
        twins = {each: attribute.speller.twin_of(each) for each in new}
        twins = {each: twin for each, twin in twins.items() if twin is not None}
        for each, twin in list(twins.items())[:1]:
            self.cautions.append(
                f"In column {attribute.name!r}, {shown(each)} is taken for {shown(twin)}"
                f"{f', and so on for {len(twins) - 1:,} more' if len(twins) > 1 else ''}."
            )
        grown, known = attribute.including([twins.get(each, each) for each in found])
        return Parsed(grown, np.append(known, np.nan)[codes])

    def _categories_in_file(self, column: Column, attribute: Attribute) -> tuple[Ints, list]:
        if attribute.type == OTHER:
            raise InputError(
                f"The categories of {attribute.name!r} are Python objects, which no file can "
                "hold. Give the queries as a DataFrame."
            )
        distinct = Distinct(column.text(), verbatim=True)
        was_typed = column.plain is not False and column.kind != NOMINAL
        return distinct.codes, [
            None
            if tidy(cell) in column.missing
            else attribute.speller.category(cell, was_typed, self._missing)
            for cell in distinct.values
        ]

    def _categories_in_frame(self, column: pd.Series, attribute: Attribute) -> tuple[Ints, list]:
        try:
            codes, distinct = pd.factorize(column.to_numpy(object))
        except TypeError as error:
            raise InputError(f"Column {attribute.name!r} must hold categories: {error}.") from error
        lost = MISSING_TO_PANDAS.intersection(attribute.codes)
        if lost and (codes < 0).any() and not isinstance(column.dtype, pd.CategoricalDtype):
            self.cautions.append(
                f"Column {attribute.name!r} has missing values, and the case base has the category "
                f"{min(lost)!r}, which pandas.read_csv takes for one. If that is what they were, "
                "give it keep_default_na=False."
            )

        def category(cell: object) -> object:
            if cell in attribute.codes or attribute.type == OTHER:
                return cell
            text = as_text(as_value(cell))
            return attribute.speller.category(text, not isinstance(cell, str), self._missing)

        return codes, list(map(category, distinct))

    def _numbers(self, column: pd.Series, attribute: Attribute) -> Floats:
        values = as_numbers(column, attribute.name)
        if attribute.kind == DATE:
            return values
        if attribute.whole and attribute.thousands == "." and has_fraction(values):
            raise InputError(
                f"Column {attribute.name!r} has decimal places, and in the case base its points "
                "separate thousands. Give pandas.read_csv thousands='.' and decimal=','."
            )
        return np.where(np.isin(values, sentinels_in(self._missing)), np.nan, values)

    def _vectors(self, column: GivenColumn, attribute: Attribute) -> Array:
        """Vectors are given, or are made of texts as the case base's were."""
        if isinstance(column, Column):
            if attribute.model is not None and column.kind != VECTOR:
                return attribute.model.embedded(texts_in(column))
            rows = rows_of(column)
        elif attribute.model is not None and not holds_vectors(column):
            texts = [as_text(as_value(each)).strip() for each in column]
            return attribute.model.embedded(texts, uses_cache=False).reshape(-1, attribute.width)
        else:
            rows = map(numbers_in, column)
        values = stacked(rows, len(self._cells.lines), attribute.name, self._cells.place)
        if values.shape[1] != attribute.width:
            raise other_vectors(values.shape[1], attribute)
        return values


def _as_text(column: pd.Series, name: str) -> Column:
    """Return a frame's column as a sheet holds one: as text, of which some cells are numbers."""
    cells = column.to_numpy(object)
    plain = pd.notna(cells) & np.array([isinstance(each, Real) for each in cells], dtype=bool)
    texts = pa.array([as_text(as_value(each)) for each in cells], pa.string())
    return Column(name, 0, lambda: texts, plain=plain if plain.any() else False)
