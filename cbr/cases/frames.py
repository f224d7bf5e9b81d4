"""Whatever kind of table the user holds cases in, as a frame, and what its columns hold."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from cbr.arrays import Floats, Mask
from cbr.cases.vectors import holds_vectors
from cbr.errors import InputError
from cbr.limits import check_size, check_sparse_size, check_vector_size

LARGEST = 1e150  # Squares of anything larger overflow.

_NUMBERS = {"floating", "integer", "mixed-integer-float", "integer-na", "decimal", "empty"}
_TIMES = {"datetime64", "datetime", "date", "period"}
_DURATIONS = {"timedelta64", "timedelta", "time"}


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
    (check_vector_size if is_single(array.dtype) else check_size)(*array.shape)
    return pd.DataFrame(array, copy=False)


def _from_polars(column: Any) -> Any:
    if column.dtype.is_nested():
        return column.to_arrow().to_numpy(zero_copy_only=False)
    return column.to_numpy() if column.dtype.is_numeric() else column.to_list()


def is_single(dtype: object) -> bool:
    """Say whether a type is a float of at most single precision."""
    return dtype in (np.dtype(np.float32), np.dtype(np.float16))


def plain_numbers(frame: pd.DataFrame) -> Mask:
    """Say which columns hold NumPy's own numbers."""
    kinds = [isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes]
    return np.array(kinds, dtype=bool)


def as_numbers(column: pd.Series, name: str) -> Floats:
    """Return a column as floats. A date or a duration is in seconds, and a missing value is NaN."""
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


def check_finite(values: Floats, names: tuple[str, ...]) -> None:
    """Refuse a value that is infinite, or too large to measure."""
    lowest, highest = (
        np.fmin.reduce(values, None, initial=0),
        np.fmax.reduce(values, None, initial=0),
    )
    if max(-float(lowest), float(highest)) > LARGEST:
        row, column = np.argwhere(np.abs(values, dtype=np.float64) > LARGEST)[0]
        raise InputError(
            f"Attribute {names[column]!r} is infinite or too large ({values[row, column]}) in row "
            f"{row}. Replace it with a finite number, or with a missing value."
        )


def is_nominal(column: pd.Series, name: str) -> bool:
    """Say whether a column holds categories. Refuse numbers with a stray word among them."""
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


def holds_quantities(column: pd.Series) -> bool:
    """Say whether a column holds numbers, truths, dates or durations, and no text."""
    kind = types.infer_dtype(column.dropna(), skipna=True)
    return kind == "boolean" or kind in _NUMBERS | _TIMES | _DURATIONS


def holds_times(column: pd.Series) -> bool:
    """Say whether a column holds dates or durations."""
    return types.infer_dtype(column.dropna(), skipna=True) in _TIMES | _DURATIONS
