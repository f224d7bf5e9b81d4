"""The attributes of a case base, from whatever kind of table the user holds them in."""

import copy
from collections.abc import Collection, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from cbr.arrays import Array, Floats, Ints, Mask, mask_of
from cbr.cases.vectors import VectorColumn, holds_vectors, spread
from cbr.errors import InputError, unknown
from cbr.limits import check_size, check_sparse_size, check_vector_size

_LARGEST = 1e150  # Squares of anything larger overflow.


class Table:
    """Attribute values as floats: a category is its code, and a missing value is NaN.

    ``categories`` has each attribute's categories, or None for a numeric one. ``vectors`` tells
    which attributes came from columns of vectors; a table of nothing else is float32. A part of a
    table copies no values until they are asked for.
    """

    def __init__(
        self,
        values: Floats,
        names: tuple[str, ...],
        categories: tuple[pd.Index | None, ...],
        vectors: tuple[VectorColumn, ...] = (),
    ) -> None:
        self.names, self.categories, self.vectors = names, categories, vectors
        self._source = values
        self._rows: Ints | None = None  # None for all the source's, in order.

    def __len__(self) -> int:
        return len(self._source if self._rows is None else self._rows)

    @cached_property
    def values(self) -> Floats:
        """One row for each case."""
        return self._source if self._rows is None else self._source[self._rows]

    @cached_property
    def nominal(self) -> Mask:
        """Which attributes are nominal."""
        return np.array([each is not None for each in self.categories], dtype=bool)

    @property
    def is_all_vectors(self) -> bool:
        """Whether every attribute is a number of some vector."""
        return sum(each.width for each in self.vectors) == len(self.names) > 0

    def take(self, rows: Ints) -> "Table":
        """Return the table of those rows."""
        if len(rows) == len(self) and np.array_equal(rows, np.arange(len(self))):
            return self
        part = copy.copy(self)
        vars(part).pop("values", None)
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

    def encode(self, X: Any) -> Floats:
        """Return other cases in this table's coding. An unseen category gets a code of its own."""
        if self._is_coded_already(X):
            return np.array(X, dtype=np.float64)
        frame, _ = spread(as_frame(X))
        if frame.shape[1] != len(self.names):
            raise InputError(
                f"X has {frame.shape[1]} features, but the case base has {len(self.names)}."
            )
        given = [str(name) for name in frame.columns]
        if sorted(given) == sorted(self.names) and given != list(self.names):
            frame = frame.iloc[:, [given.index(name) for name in self.names]]
        plain = _plain_numbers(frame) & ~self.nominal
        values = _with_plain_numbers(frame, plain)
        for at in np.flatnonzero(~plain).tolist():
            column, name, known = frame.iloc[:, at], self.names[at], self.categories[at]
            values[:, at] = (
                as_numbers(column, name) if known is None else _codes(column, name, known)
            )
        _check_finite(values, self.names)
        return values

    def _is_coded_already(self, X: Any) -> bool:
        """Say whether these are rows of ``values``, whose codes could pass for categories."""
        if not (isinstance(X, np.ndarray) and X.shape[1:] == (len(self.names),)):
            return False
        held = (self._source, vars(self).get("values", self._source))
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


def is_polars(X: Any) -> bool:
    """Say whether this is a polars object, without importing polars."""
    return type(X).__module__.partition(".")[0] == "polars"


def as_frame(X: Any) -> pd.DataFrame:
    """Return an array, a sparse matrix, a polars frame or a mapping of cases as a DataFrame."""
    if isinstance(X, pd.DataFrame):
        return X
    if is_polars(X):
        columns = X.get_columns() if hasattr(X, "get_columns") else [X]
        return pd.DataFrame({column.name: _from_polars(column) for column in columns})
    is_a_column = isinstance(X, pd.Series) or (isinstance(X, np.ndarray) and X.ndim == 1)
    if is_a_column and holds_vectors(pd.Series(X)):
        return pd.Series(X).to_frame(getattr(X, "name", None) or "vector")
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        if not all(isinstance(case, Mapping) for case in X.values()):
            raise InputError(
                "A mapping must hold one case per key, each a mapping of attributes. "
                "For other objects, pass similarity=; for columns, pass a DataFrame."
            )
        return pd.DataFrame(list(X.values()))
    if isinstance(X, list | tuple) and X and all(isinstance(case, Mapping) for case in X):
        return pd.DataFrame(X)
    if hasattr(X, "toarray") and len(X.shape) == 2:
        check_sparse_size(X.shape[0], X.shape[1], stored=X.nnz)
        X = X.toarray()
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "fiu" else object), np.nan)
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"X must be a table with one row per case and rows of equal length, but its shape is "
            f"{array.shape}. Reshape your data with X.reshape(-1, 1) if it has one attribute."
        )
    (check_vector_size if _is_single(array.dtype) else check_size)(*array.shape)
    return pd.DataFrame(array, copy=False)


def make_table(
    frame: pd.DataFrame, nominal: Collection[object] = (), *, keeps_singles: bool = False
) -> Table:
    """Code a DataFrame. Categories, text and booleans are nominal; dates are numbers.

    A column of lists or arrays is a vector. ``keeps_singles`` treats float32 columns as one too.
    """
    columns = frame.shape[1]
    frame, vectors = spread(frame)
    names = tuple(str(name) for name in frame.columns)
    are_vectors = len(vectors) == columns or (keeps_singles and all(map(_is_single, frame.dtypes)))
    if are_vectors and columns and not len(nominal):
        check_vector_size(*frame.shape)
        take = np.asarray if vectors else np.array  # The user's own array is never shared.
        singles: Array = take(frame.to_numpy(), dtype=np.float32, order="C")
        _check_finite(singles, names)
        return Table(singles, names, (None,) * len(names), vectors)
    nominal = [nominal] if isinstance(nominal, str) else nominal
    forced = {_position(names, attribute) for attribute in nominal}
    plain = _plain_numbers(frame) & ~mask_of(list(forced), len(names))
    values = _with_plain_numbers(frame, plain)
    categories: list[pd.Index | None] = [None] * len(names)
    for at in np.flatnonzero(~plain).tolist():
        column = frame.iloc[:, at]
        if at in forced or _is_nominal(column, names[at]):
            try:
                codes, known = pd.factorize(column.to_numpy(object))
            except TypeError as error:
                raise InputError(
                    f"Attribute {names[at]!r} holds values that are neither numbers nor "
                    f"categories ({error}). Leave it out, or pass similarity=."
                ) from error
            values[:, at] = np.where(codes < 0, np.nan, codes)
            categories[at] = pd.Index(known, dtype=object, tupleize_cols=False)
        else:
            values[:, at] = as_numbers(column, names[at])
    _check_finite(values, names)
    return Table(values, names, tuple(categories), vectors)


def _from_polars(column: Any) -> Any:
    if column.dtype.is_nested():
        return column.to_arrow().to_numpy(zero_copy_only=False)
    return column.to_numpy() if column.dtype.is_numeric() else column.to_list()


def _is_single(dtype: object) -> bool:
    return dtype in (np.dtype(np.float32), np.dtype(np.float16))


def _plain_numbers(frame: pd.DataFrame) -> Mask:
    kinds = [isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes]
    return np.array(kinds, dtype=bool)


def _with_plain_numbers(frame: pd.DataFrame, plain: Mask) -> Floats:
    """Return a new array of the frame's shape, in which only those columns are filled."""
    check_size(*frame.shape)
    if plain.all():
        return np.array(frame.to_numpy(), dtype=np.float64, order="C")
    values = np.empty(frame.shape)
    values[:, plain] = frame.loc[:, plain].to_numpy(np.float64)
    return values


def _codes(column: pd.Series, name: str, known: pd.Index) -> Floats:
    if column.dtype.kind == "f" and known.inferred_type == "string" and column.notna().any():
        raise InputError(
            f"Attribute {name!r} has categories such as {known[0]!r}, and the queries have numbers "
            "there. Give them as the cases were given, as in cases.records."
        )
    return np.where(column.isna(), np.nan, known.get_indexer(pd.Index(column.astype(object))))


def _position(names: tuple[str, ...], attribute: object) -> int:
    if str(attribute) in names:
        return names.index(str(attribute))
    if isinstance(attribute, int | np.integer) and 0 <= attribute < len(names):
        return int(attribute)
    raise unknown("attribute", attribute, names)


def _is_nominal(column: pd.Series, name: str) -> bool:
    kind = types.infer_dtype(column.dropna() if column.dtype == object else column, skipna=True)
    if kind == "complex":
        raise InputError(f"Complex data not supported: attribute {name!r}. Split it in two.")
    if kind in ("mixed", "mixed-integer"):
        present = column.notna().to_numpy()
        numbers = np.array([isinstance(value, Real) for value in column]) & present
        if 2 * numbers.sum() > present.sum() > numbers.sum():
            row = int(np.argmax(present & ~numbers))
            raise InputError(
                f"Attribute {name!r} holds numbers, but row {row} has {column.iloc[row]!r}. "
                "Correct it, or name the attribute in nominal=."
            )
    return kind not in _NUMBERS | _TIMES | _DURATIONS


_NUMBERS = {"floating", "integer", "mixed-integer-float", "integer-na", "decimal", "empty"}
_TIMES = {"datetime64", "datetime", "date", "period"}
_DURATIONS = {"timedelta64", "timedelta", "time"}


def as_numbers(column: pd.Series, name: str) -> Floats:
    """Return a column as floats. A date or a duration is in seconds, and a gap is NaN."""
    kind = types.infer_dtype(column.dropna(), skipna=True)
    if kind == "period":
        column = column.dt.to_timestamp()
    if kind == "time":
        column = column.map(str, na_action="ignore")
    if kind in _TIMES:
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if kind in _TIMES | _DURATIONS:
        column = pd.to_timedelta(column).dt.total_seconds()
    try:
        return np.where(column.isna(), np.nan, column.to_numpy(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Attribute {name!r} must hold numbers: {error}.") from error


def _check_finite(values: Floats, names: tuple[str, ...]) -> None:
    lowest, highest = (
        np.fmin.reduce(values, None, initial=0),
        np.fmax.reduce(values, None, initial=0),
    )
    if max(-float(lowest), float(highest)) > _LARGEST:
        row, column = np.argwhere(np.abs(values, dtype=np.float64) > _LARGEST)[0]
        raise InputError(
            f"Attribute {names[column]!r} is infinite or too large ({values[row, column]}) in row "
            f"{row}. Replace it with a finite number, or with a missing value."
        )
