"""Columns that hold a vector for each case, such as an embedding. They are kept as float32."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Singles
from cbr.cases.cells.column import Column, shown
from cbr.errors import InputError
from cbr.limits import check_vector_size

Place = Callable[[int], str]  # Where a user will find a row.


class VectorColumn(NamedTuple):
    """A column whose numbers are ``width`` attributes in a row, from ``first`` on."""

    name: str
    first: int
    width: int


def component_names(name: str, width: int) -> list[str]:
    """Return what a vector's numbers are called as attributes."""
    return [f"{name}[{at}]" for at in range(width)]


def is_vector(cell: object) -> bool:
    """Say whether a cell is a list or an array of numbers. A tuple is a category."""
    if isinstance(cell, np.ndarray):
        return cell.ndim > 0 and cell.size > 0 and cell.dtype.kind in "fiu"
    return isinstance(cell, list) and any(isinstance(each, Real) for each in cell[:8])


def holds_vectors(column: pd.Series) -> bool:
    """Say whether a column's first cell that is not missing is a vector."""
    cells = (each for each in column if not pd.api.types.is_scalar(each) or pd.notna(each))
    return column.dtype.kind == "O" and is_vector(next(cells, None))


def stacked(rows: Iterable[Any], size: int, name: str, place: Place = "row {}".format) -> Singles:
    """Return ``size`` vectors as one array, or name the first row that is not like the others."""
    with np.errstate(over="ignore"):
        if isinstance(rows, np.ndarray) and rows.ndim == 2:
            check_vector_size(*rows.shape)
            values = np.ascontiguousarray(rows, dtype=np.float32)
        else:
            values = _row_by_row(rows, size, name, place)
    is_finite = np.isfinite(values.min(axis=1)) & np.isfinite(values.max(axis=1))
    if not is_finite.all():
        raise InputError(
            f"The vector in {name!r} at {place(int(is_finite.argmin()))} has a missing, NaN or "
            f"infinite number ({np.count_nonzero(~is_finite):,} such in all). Compute it again, "
            "or delete that record."
        )
    return values


def spread(frame: pd.DataFrame) -> tuple[pd.DataFrame, tuple[VectorColumn, ...]]:
    """Return a frame with a column for each number of its vectors, and where those are."""
    kinds = enumerate(frame.dtypes)
    places = [at for at, dtype in kinds if dtype.kind == "O" and holds_vectors(frame.iloc[:, at])]
    parts, vectors, done = [], [], 0
    for at in places:
        parts += [frame.iloc[:, done:at]] * (done < at)
        name, first = str(frame.columns[at]), sum(part.shape[1] for part in parts)
        parts.append(as_columns(stacked(frame.iloc[:, at], len(frame), name), name, frame.index))
        vectors.append(VectorColumn(name=name, first=first, width=parts[-1].shape[1]))
        done = at + 1
    parts += [frame.iloc[:, done:]] * (done < frame.shape[1])
    return side_by_side(parts) if places else frame, tuple(vectors)


def as_columns(values: Singles, name: str, index: pd.Index | None = None) -> pd.DataFrame:
    """Return vectors as a frame of their numbers, without copying them."""
    return pd.DataFrame(values, index, component_names(name, values.shape[1]), copy=False)


def side_by_side(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Join frames of the same rows. A single one is not copied."""
    return parts[0] if len(parts) == 1 else pd.concat(parts, axis=1)


def _row_by_row(rows: Iterable[Any], size: int, name: str, place: Place) -> Singles:
    values, at = np.empty((size, 1), np.float32), -1
    for at, row in enumerate(rows):
        vector = _as_vector(row)
        if vector is None and isinstance(row, str) and re.search(r"\.\.\.|\w\(|\[\[", row):
            raise InputError(
                f"Column {name!r} holds vectors as Python prints them, which may cut them short: "
                f"{place(at)} has {shown(row)}. Write each with json.dumps(vector.tolist()), or "
                "save the table as Parquet."
            )
        if vector is None:
            raise InputError(
                f"Column {name!r} holds vectors, but {place(at)} has no list of numbers. Correct "
                "it, or delete that record."
            )
        if at == 0:
            check_vector_size(size, len(vector))
            values = np.empty((size, len(vector)), np.float32)
        if len(vector) != values.shape[1]:
            raise InputError(
                f"The vectors in {name!r} differ in length: {place(at)} has {len(vector):,} "
                f"numbers, and {place(0)} has {values.shape[1]:,}. Make them all with one model, "
                "or leave the column out."
            )
        values[at] = vector
    if at + 1 < size:
        raise InputError(f"Column {name!r} ends before {place(at + 1)}. Check that it is whole.")
    return values


def _as_vector(row: object) -> Singles | None:
    try:
        vector = np.asarray(row, dtype=np.float32)
    except (TypeError, ValueError, OverflowError):
        return None
    vector = vector[0] if vector.ndim == 2 and len(vector) == 1 else vector  # A batch of one.
    return vector if vector.ndim == 1 and len(vector) else None


def rows_of(column: Column) -> Iterable[Any]:
    """Return the cells of a column of vectors. What is no vector stays as it is."""
    if column.vectors is not None:
        return column.vectors()
    return (numbers_in(cell.as_py()) for cell in column.text())


def numbers_in(cell: object) -> object:
    """Return text such as [0.1, 0.2] as an array, and anything else as it is."""
    text = cell.strip() if isinstance(cell, str) else ""
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return np.array(text[1:-1].replace(",", " ").split(), dtype=np.float64)
    return cell
