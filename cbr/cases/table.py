"""The attribute values of a case base, coded as floats."""

import copy
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask, mask_of
from cbr.cases import frames
from cbr.cases.attribute import Attribute, Parsed, as_categories
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, VECTOR
from cbr.cases.cells.dates import CLOCK, ISO
from cbr.cases.schema import Coded, Schema
from cbr.cases.vectors import VectorColumn, spread
from cbr.errors import InputError, faults_of, one_or_many, unknown
from cbr.limits import check_size, check_vector_size

_CELLS_IN_A_SAMPLE, _FEWEST_IN_A_SAMPLE = 2**18, 200
_PARTS_HELD, _LEAST_WIDTH_TO_SHARE = 4, 5000


class Table:
    """Attribute values as floats: a category is its code, and a missing value is NaN.

    A table of nothing but vectors is float32. A part of a table copies no values until they are
    asked for.
    """

    def __init__(self, values: Floats, schema: Schema) -> None:
        self.schema = schema
        self._source = values
        self._rows: Ints | None = None  # None for all the source's, in order.
        self._gathered: list[tuple[Ints, Floats]] = []  # The latest values of any part.

    def __len__(self) -> int:
        return len(self._source if self._rows is None else self._rows)

    @property
    def values(self) -> Floats:
        """One row for each case."""
        if self._rows is None:
            return self._source
        for rows, values in self._gathered:
            if rows is self._rows:
                return values
        values = self._source[self._rows]
        self._gathered[:] = [(self._rows, values), *self._gathered[: _PARTS_HELD - 1]]
        return values

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column."""
        return self.schema.names

    @property
    def categories(self) -> tuple[pd.Index | None, ...]:
        """Each column's categories, or None for a numeric one."""
        return self.schema.categories

    @property
    def nominal(self) -> Mask:
        """Which columns are nominal."""
        return self.schema.nominal

    @property
    def is_all_vectors(self) -> bool:
        """Whether every attribute is a vector."""
        return len(self.schema.vectors) == len(self.schema.attributes) > 0

    @property
    def is_wide(self) -> bool:
        """Whether its parts, of which a run on few rows has dozens, share room for their values."""
        return len(self.names) > max(len(self._source), _LEAST_WIDTH_TO_SHARE)

    @cached_property
    def sample(self) -> Floats:
        """Enough of the values to compare new rows with. No column with a value is empty in it."""
        step = len(self) // max(_CELLS_IN_A_SAMPLE // len(self.names), _FEWEST_IN_A_SAMPLE)
        rows = np.arange(0, len(self), max(step, 1))
        if (is_empty := np.isnan(self.take(rows).values).all(axis=0)).any():
            rows = np.union1d(rows, np.isnan(self.values[:, is_empty]).argmin(axis=0))
        return self.take(rows).values

    def take(self, rows: Ints) -> "Table":
        """Return the table of those rows."""
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        part = copy.copy(self)
        vars(part).pop("sample", None)
        part._gathered = self._gathered if self.is_wide else []
        part._rows = np.array(rows) if self._rows is None else self._rows[rows]
        return part

    def decoded(self) -> pd.DataFrame:
        """Return the attributes as a frame, with each category in place of its code."""
        frame = pd.DataFrame(self.values, columns=list(self.names))
        for at in np.flatnonzero(self.nominal).tolist():
            codes = np.nan_to_num(self.values[:, at], nan=-1).astype(np.int64)
            frame.isetitem(at, pd.Categorical.from_codes(codes, self.categories[at]))
        return frame

    def position(self, attribute: object) -> int:
        """Return the column of an attribute given by name or by number."""
        return _position(self.names, attribute)

    def encode(self, queries: Any) -> Floats:
        """Return queries in this table's coding, and warn if they do not look like its cases.

        They are another table, or anything that ``Schema.code`` takes or has returned.
        """
        if self._is_coded_already(queries):
            return np.array(queries, dtype=np.float64)
        if not isinstance(queries, Coded):
            rows = queries.decoded() if isinstance(queries, Table) else queries
            with faults_of("The queries"):
                queries = self.schema.code(rows, self.sample)
        queries.warn()
        return queries.values

    def _is_coded_already(self, X: Any) -> bool:
        """Say whether these are rows of ``values``, whose codes could pass for categories."""
        if not (isinstance(X, np.ndarray) and X.shape[1:] == (len(self.names),)):
            return False
        held = [self._source, *(values for _, values in self._gathered)]
        return any(np.may_share_memory(X, each) for each in held)

    def indicators(self, values: Floats | None = None, missing: float = 0) -> Floats:
        """Return the values with a 0/1 column for each category, or ``missing`` in all of them."""
        values = self.values if values is None else values
        nominal = self.nominal
        if not nominal.any():
            return np.array(values)
        seen = [
            np.unique(column[~np.isnan(column)]) if is_nominal else None
            for column, is_nominal in zip(self.values.T, nominal, strict=True)
        ]
        check_size(len(values), sum(1 if codes is None else len(codes) for codes in seen))
        parts = [
            column if codes is None else np.where(np.isnan(column), missing, column == codes)
            for column, codes in zip(values.T[:, :, None], seen, strict=True)
        ]
        return np.hstack(parts, dtype=np.float64)


def make_table(
    frame: pd.DataFrame, nominal: Collection[object] = (), *, keeps_singles: bool = False
) -> Table:
    """Code a DataFrame. Categories, text and booleans are nominal; dates are numbers.

    A column of lists or arrays is a vector. ``keeps_singles`` treats float32 columns as one too.
    """
    columns = frame.shape[1]
    frame, vectors = spread(frame)
    names = tuple(str(name) for name in frame.columns)
    attributes = [Attribute(name=name, kind=NUMERIC) for name in names]
    are_singles = keeps_singles and all(map(frames.is_single, frame.dtypes))
    if (len(vectors) == columns or are_singles) and columns and not len(nominal):
        check_vector_size(*frame.shape)
        take = np.asarray if vectors else np.array  # The user's own array is never shared.
        singles: Array = take(frame.to_numpy(), dtype=np.float32, order="C")
        frames.check_finite(singles, names)
        return Table(singles, _schema_of(attributes, vectors))
    forced = {_position(names, attribute) for attribute in one_or_many(nominal)}
    plain = frames.plain_numbers(frame) & ~mask_of(list(forced), len(names))
    values = _with_plain_numbers(frame, plain)
    for at in np.flatnonzero(~plain).tolist():
        column, name = frame.iloc[:, at], names[at]
        if at in forced or frames.is_nominal(column, name):
            try:
                codes, known = pd.factorize(column.to_numpy(object))
            except TypeError as error:
                raise InputError(
                    f"Attribute {name!r} holds values that are neither numbers nor "
                    f"categories ({error}). Leave it out, or pass similarity=."
                ) from error
            attribute = Attribute(name=name, kind=NOMINAL, categories=as_categories(known))
            parsed = Parsed(attribute, codes).sorted()
            attributes[at], values[:, at] = parsed.attribute, parsed.values
        else:
            values[:, at] = frames.as_numbers(column, name)
            if frames.holds_times(column):
                attributes[at] = Attribute(name=name, kind=DATE, formats=(ISO, CLOCK))
    frames.check_finite(values, names)
    return Table(values, _schema_of(attributes, vectors))


def _schema_of(attributes: list[Attribute], vectors: tuple[VectorColumn, ...]) -> Schema:
    """Make one attribute of the numbers of each vector."""
    for name, first, width in reversed(vectors):
        attributes[first : first + width] = [Attribute(name=name, kind=VECTOR, width=width)]
    return Schema.of(attributes)


def _with_plain_numbers(frame: pd.DataFrame, plain: Mask) -> Floats:
    """Return a new array of the frame's shape, in which only those columns are filled."""
    check_size(*frame.shape)
    if plain.all():
        return np.array(frame.to_numpy(), dtype=np.float64, order="C")
    values = np.empty(frame.shape)
    values[:, plain] = frame.loc[:, plain].to_numpy(np.float64)
    return values


def _position(names: tuple[str, ...], attribute: object) -> int:
    if str(attribute) in names:
        return names.index(str(attribute))
    if isinstance(attribute, int | np.integer) and 0 <= attribute < len(names):
        return int(attribute)
    raise unknown("attribute", attribute, names)
