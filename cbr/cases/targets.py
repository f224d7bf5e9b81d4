"""Reading the column that a user gives as ``y``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases.frames import is_polars
from cbr.errors import InputError


def as_labels(y: Any, keys: Array | None = None) -> Array:
    """Return the labels as a vector in their own spelling. ``keys`` orders a mapping or Series."""
    if y is None:
        raise InputError("A case base requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and keys is not None and _is_indexed_by(y, keys):
        y = y.to_dict()
    if np.ma.isMaskedArray(y):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data) if y.mask.any() else y.data
    if isinstance(y, Mapping):
        y = list(y.values()) if keys is None else [y.get(key) for key in keys]
        y = pd.Series(y) if y and isinstance(y[0], list | np.ndarray) else y
    if isinstance(y, list | tuple) and not (y and isinstance(y[0], list | np.ndarray)):
        y = pd.Series(y, dtype=object if any(label is None for label in y) else None)
    labels = np.array(y.to_numpy() if is_polars(y) else y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(
            f"y should be a 1d array of labels, but its shape is {labels.shape}. If each row is "
            "one solution, use task='solutions'."
        )
    return labels


def _is_indexed_by(y: pd.Series, keys: Array) -> bool:
    """A Series that was never given an index goes by position, unless that holds every key."""
    found = pd.Index(keys, tupleize_cols=False).isin(y.index)
    is_default = y.index.equals(pd.RangeIndex(len(y)))
    return y.index.is_unique and bool(found.all() or (found.any() and not is_default))


def looks_continuous(numbers: Floats) -> bool:
    """Say whether numbers are too varied to be the names of classes."""
    distinct = len(np.unique(numbers))
    if np.any(numbers != np.round(numbers)):
        return distinct > min(10, max(2, len(numbers) // 2))
    return distinct > max(20, len(numbers) // 3)


def check_classes(labels: Array) -> None:
    """Refuse numeric labels that are measurements and not classes."""
    if pd.api.types.infer_dtype(labels) not in ("floating", "integer", "mixed-integer-float"):
        return
    numbers = _finite(labels.astype(np.float64))
    if looks_continuous(numbers):
        raise InputError(
            f"The target looks continuous: {len(np.unique(numbers))} different numbers in "
            f"{len(numbers)} cases. Use task='regression' or, if they are classes, give them as "
            "text or as a category."
        )


def as_numbers(labels: Array) -> Floats:
    """Return the targets of a regression problem."""
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce")
    if numbers.isna().any():
        row = int(np.argmax(numbers.isna()))
        raise InputError(
            f"Regression needs a numeric target, but row {row} has {str(labels[row])!r}. "
            "Choose another target, or the task 'classification'."
        )
    return _finite(np.array(numbers, dtype=np.float64))


def _finite(numbers: Floats) -> Floats:
    if np.isinf(numbers).any():
        row = int(np.argmax(np.isinf(numbers)))
        raise InputError(f"The target is infinite in row {row}. Correct it, or leave it empty.")
    return numbers


def names_label(given: object, label: object) -> bool:
    """Say whether a user means this label, which they may have typed as text."""
    return str(given) in (str(label), str(label).removesuffix(".0")) or bool(given == label)


def as_classes(labels: Array) -> Any:
    """Return labels so that numbers among them are taken for classes, however many differ."""
    if pd.api.types.infer_dtype(labels) not in ("integer", "floating"):
        return labels
    return pd.Categorical(labels)
