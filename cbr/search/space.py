"""Points, and exact searches among them by whichever index suits them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.limits import check_neighbours
from cbr.runtime.threads import over_blocks
from cbr.search import kernels
from cbr.search.kernels import MATRIX
from cbr.search.matrix import MatrixIndex
from cbr.search.products import ProductIndex
from cbr.search.rough import RoughPoints
from cbr.search.tiles import TileIndex

# Up to this many points (8 MiB of distances), every distance is worked out once and kept.
DENSE_CACHE = 1024


class Index(Protocol):
    """A way to find neighbours. All give the same answers."""

    def nearest(
        self, queries: Ints, among: Ints, k: int, keys: Floats | None, tolerance: float
    ) -> tuple[Ints, Floats]:
        """As ``Space.nearest``."""

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """As ``Space.within``."""


class Space:
    """Encoded points and the rule that measures them. Points are named by their row.

    Distances run from a query to a stored point, and only a matrix can be asymmetric. Equal
    distances go to the lower row.
    """

    def __init__(self, points: Floats, rule: Floats, form: int) -> None:
        self.points = np.require(points, np.float64, ["C", "W"])
        self.rule = np.require(rule, np.float64, ["C", "W"])
        self.form = form

    @classmethod
    def of_matrix(cls, distances: Floats) -> "Space":
        """Return the space in which ``distances[query, stored]`` is the distance."""
        return cls(distances, np.zeros((4, 0)), MATRIX)

    def __len__(self) -> int:
        return len(self.points)

    def cached(self) -> "Space":
        """Return the same space, as a matrix if it is small."""
        if self.form == MATRIX or len(self) > DENSE_CACHE:
            return self
        everyone = np.arange(len(self))
        return Space.of_matrix(self.distances(everyone, everyone))

    def distances(self, queries: Ints, stored: Ints) -> Floats:
        """Return the distance from each query to each stored point."""
        if self.form == MATRIX:
            return self.points[np.ix_(queries, stored)]
        queries, stored = np.array(queries, np.int64), np.array(stored, np.int64)
        out = np.empty((len(queries), len(stored)))

        def fill(start: int, stop: int) -> None:
            kernels.measure_block(
                self.points, self.rule, self.form, queries[start:stop], stored, out[start:stop]
            )

        over_blocks(fill, len(queries), 10 * out.size * self.points.shape[1])
        return out

    def pair_distances(self, queries: Ints, stored: Ints) -> Floats:
        """Return the distance from each query to the stored point in the same position."""
        queries, stored = np.array(queries, np.int64), np.array(stored, np.int64)
        if self.form == MATRIX:
            return np.where(queries == stored, 0.0, self.points[queries, stored])
        out = np.empty(len(queries))
        kernels.measure_pairs(self.points, self.rule, self.form, queries, stored, out)
        return out

    def nearest(
        self, queries: Ints, among: Ints, k: int, keys: Floats | None = None, tolerance: float = 0
    ) -> tuple[Ints, Floats]:
        """Return each query's k nearest rows of ``among`` and their distances, nearest first.

        A point is passed over when its key is within ``tolerance`` of the query's; with no keys,
        only the query itself is. Lists that run out end in row -1 at distance infinity.
        """
        check_neighbours(len(queries), k)
        if len(queries) * k == 0 or len(among) == 0:
            return kernels.empty_lists(len(queries), k)
        queries, among = np.array(queries, np.int64), np.array(among, np.int64)
        return self._index.nearest(queries, among, k, keys, tolerance)

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """Stream ``(queries, rows, inside)``: who lies strictly within each query's radius.

        Every query is in at most one block, and is not inside its own radius. Rows that no query
        of a block can reach may be left out of it.
        """
        if len(queries) == 0 or len(among) == 0:
            return iter(())
        return self._index.within(queries, radii, among)

    def rough_distances(self, stored: Ints, queries: Ints) -> Singles:
        """Return distances in single precision, and much sooner, with a row for each stored point.

        They are for steering a search. A point's distance from itself need not be 0.
        """
        if self.form in (MATRIX, kernels.MEAN_OF_PRESENT):
            return np.ascontiguousarray(self.distances(queries, stored).T, dtype=np.float32)
        return self._rough.distances(stored, queries)

    @cached_property
    def _rough(self) -> RoughPoints:
        return RoughPoints(self.points, self.rule, self.form)

    @cached_property
    def _index(self) -> Index:
        if self.form == MATRIX:
            return MatrixIndex(self.points)
        tiles = TileIndex(self.points, self.rule, self.form)
        if self.points.shape[1] >= ProductIndex.LEAST_WIDTH and self._rough.is_euclidean:
            return ProductIndex(self._rough, tiles)
        return tiles
