"""Distances in single precision, for steering a search that exact ones then settle or judge."""

from collections import deque

import numpy as np

from cbr.arrays import Floats, Ints, Singles
from cbr.runtime.threads import approximate_kernel, in_threads, serial_blas
from cbr.search.kernels import CAP, IF_MISSING, ROOT_OF_SQUARES, SPAN, SQUARES, WEIGHT

_LEAST_WIDTH_FOR_PRODUCTS = 12
_STRIP = 512  # Fixed, so that rounding does not depend on the threads.
_CELLS_AT_ONCE, _TO_CENTRE_BY = 2**20, 256
_FARTHEST = 1e12  # Squares of coordinates past this would overflow when summed.


class RoughPoints:
    """Points that are centred, scaled and weighted once, as float32 ``coordinates``."""

    def __init__(self, points: Floats, rule: Floats, form: int) -> None:
        self.form = form
        power = 2 if form <= SQUARES else 1
        low, high = np.fmin.reduce(points, axis=0), np.fmax.reduce(points, axis=0)
        centre = points[:: max(1, len(points) // _TO_CENTRE_BY)].mean(axis=0)
        centre = np.where(np.isnan(centre), np.nan_to_num(low), centre)
        factors = rule[WEIGHT] ** (1 / power)
        self.coordinates: Singles = np.empty(points.shape, np.float32)
        step = max(1, _CELLS_AT_ONCE // points.shape[1])
        for start in range(0, len(points), step):
            scaled = (points[start : start + step] - centre) / rule[SPAN] * factors
            self.coordinates[start : start + step] = scaled.clip(-_FARTHEST, _FARTHEST)
        self._caps = (rule[CAP] ** power * rule[WEIGHT]).astype(np.float32)
        self._if_missing = (rule[IF_MISSING] ** power * rule[WEIGHT]).astype(np.float32)
        self.norms: Singles = np.einsum("ij,ij->i", self.coordinates, self.coordinates)
        is_uncapped = np.all((high - low) / rule[SPAN] <= rule[CAP])
        # A missing value makes its norm NaN, which fails the comparison too.
        self.is_euclidean = bool(power == 2 and is_uncapped and self.norms.max() < _FARTHEST)

    def distances(self, stored: Ints, queries: Ints) -> Singles:
        """Return the distance to each stored point, in a row, from each query."""
        out = np.empty((len(stored), len(queries)), np.float32)
        asked = np.ascontiguousarray(self.coordinates[queries].T)
        by_products = self.is_euclidean and len(asked) >= _LEAST_WIDTH_FOR_PRODUCTS

        def fill(start: int) -> None:
            rows, strip = stored[start : start + _STRIP], out[start : start + _STRIP]
            if by_products:
                np.matmul(self.coordinates[rows], asked, out=strip)
                _from_products(self.norms[rows], self.norms[queries], self.form, strip)
            else:
                _by_column(
                    self.coordinates[rows], asked, self._caps, self._if_missing, self.form, strip
                )

        with serial_blas:
            deque(in_threads(fill, range(0, len(stored), _STRIP), out.size * len(asked) / 4), 0)
        return out


@approximate_kernel
def _from_products(stored: Singles, asked: Singles, form: int, out: Singles) -> None:
    """Turn dot products into distances, given the squared norms."""
    for i in range(len(stored)):
        for j in range(len(asked)):
            squared = max(stored[i] + asked[j] - np.float32(2) * out[i, j], np.float32(0))
            out[i, j] = np.sqrt(squared) if form == ROOT_OF_SQUARES else squared


@approximate_kernel
def _by_column(
    stored: Singles, asked: Singles, caps: Singles, if_missing: Singles, form: int, out: Singles
) -> None:
    for i in range(len(stored)):
        for j in range(asked.shape[1]):
            out[i, j] = 0
        for column in range(len(asked)):
            value, cap, instead = stored[i, column], caps[column], if_missing[column]
            for j in range(asked.shape[1]):
                apart = asked[column, j] - value
                term = apart * apart if form <= SQUARES else abs(apart)
                term = cap if term > cap else term
                out[i, j] += term if term == term else instead
        for j in range(asked.shape[1] if form == ROOT_OF_SQUARES else 0):
            out[i, j] = np.sqrt(out[i, j])
