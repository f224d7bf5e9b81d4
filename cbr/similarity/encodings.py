"""What is done to attribute values before their differences are added up.

Each encoding is a record of arrays, so that a fitted metric can be saved without pickle.
"""

from dataclasses import dataclass

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.errors import InputError

MISSING_CODE, UNSEEN_CODE = -2, -1  # Among the codes of categories.
_UNDERFLOW = 1e-140  # The squares in a shorter vector may have vanished.
_SMALLEST = 1e-308


@dataclass(frozen=True, eq=False)
class UnitLength:
    """Weighted vectors of length 1. A zero vector gets a direction of its own."""

    factors: Floats

    def __call__(self, values: Floats) -> Floats:
        vectors = np.empty((len(values), len(self.factors) + 1))
        scaled = np.multiply(values, self.factors, out=vectors[:, :-1])
        norms = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
        if np.isnan(norms).any():
            raise InputError(
                "The cosine metric cannot measure missing values. Fill them, or use heom."
            )
        tiny = np.flatnonzero(norms < _UNDERFLOW)
        scaled[tiny] /= np.maximum(np.abs(scaled[tiny]).max(axis=1, keepdims=True), _SMALLEST)
        norms[tiny] = np.linalg.norm(scaled[tiny], axis=1)
        scaled /= np.where(norms > 0, norms, 1)[:, None]
        vectors[:, -1] = norms == 0
        return vectors


@dataclass(frozen=True, eq=False)
class CategoryVectors:
    """Each of some ``columns`` replaced by a vector for its category.

    A column's table has a row for each code, then one for missing, and last one for unseen.
    """

    columns: Ints
    tables: list[Floats]

    def __call__(self, values: Floats) -> Floats:
        parts, done = [], 0
        for column, table in zip(self.columns, self.tables, strict=True):
            codes = np.nan_to_num(values[:, column], nan=MISSING_CODE).astype(np.int64)
            codes[codes >= len(table) - 2] = UNSEEN_CODE
            parts += [values[:, done:column], table[codes]]
            done = column + 1
        return np.hstack([*parts, values[:, done:]])


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each of some ``columns`` replaced by its quantile, interpolated between ``knots``."""

    columns: Ints
    knots: list[Floats]
    quantiles: list[Floats]

    def __call__(self, values: Floats) -> Floats:
        ranked = np.array(values, dtype=np.float64)
        for column, knots, quantiles in zip(self.columns, self.knots, self.quantiles, strict=True):
            ranked[:, column] = np.interp(values[:, column], knots, quantiles)
        return np.where(np.isnan(values), np.nan, ranked)


@dataclass(frozen=True, eq=False)
class Fill:
    """Each missing value replaced by its column's value."""

    fillers: Floats

    def __call__(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.fillers, values)


@dataclass(frozen=True, eq=False)
class Projection:
    """Centred values times a matrix."""

    centre: Floats
    matrix: Floats

    def __call__(self, values: Floats) -> Floats:
        # BLAS may round a row by its place in the batch. This way equal rows stay equal.
        return ((values - self.centre) @ self.matrix).astype(np.float32).astype(np.float64)


Encoding = UnitLength | CategoryVectors | Ranks | Fill | Projection
