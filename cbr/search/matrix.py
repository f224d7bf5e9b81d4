"""The index for distances that are all known: a user's matrix, or that of a small case base."""

from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.runtime.threads import kernel
from cbr.search.kernels import TILE, empty_lists


class MatrixIndex:
    """Reads ``distances[query, stored]``."""

    def __init__(self, distances: Floats) -> None:
        self._distances = distances

    def nearest(
        self, queries: Ints, among: Ints, k: int, keys: Floats | None, tolerance: float
    ) -> tuple[Ints, Floats]:
        """As ``Space.nearest``."""
        keys = np.array(np.arange(len(self._distances)) if keys is None else keys, np.float64)
        among, lists = np.sort(among), empty_lists(len(queries), k)
        _fill(self._distances, queries, among, keys[queries], keys[among], float(tolerance), *lists)
        return lists

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """As ``Space.within``."""
        for start in range(0, len(queries), TILE):
            rows, reach = queries[start : start + TILE], radii[start : start + TILE, None]
            inside = self._distances[rows].take(among, axis=1) < reach
            yield rows, among, inside & (rows[:, None] != among)


def nearest_in_rows(distances: Floats, k: int) -> tuple[Ints, Floats]:
    """Return the k least of each row, and their columns. The lower column wins a tie."""
    rows, columns = map(np.arange, distances.shape)
    lists = empty_lists(len(rows), k)
    block = np.require(distances, np.float64, ["C", "W"])
    _fill(block, rows, columns, np.zeros(len(rows)), np.ones(len(columns)), 0.0, *lists)
    return lists


@kernel
def _fill(
    matrix: Floats,
    queries: Ints,
    among: Ints,
    query_keys: Floats,
    stored_keys: Floats,
    tolerance: float,
    indices: Ints,
    distances: Floats,
) -> None:
    """Fill each query's list from its row of distances. ``among`` ascends, which settles ties."""
    last = indices.shape[1] - 1
    for at, query in enumerate(queries):
        for column, row in enumerate(among):
            length, place = matrix[query, row], last
            belongs = length < distances[at, last] or indices[at, last] < 0
            if belongs and abs(query_keys[at] - stored_keys[column]) > tolerance:
                while place > 0 and (
                    length < distances[at, place - 1] or indices[at, place - 1] < 0
                ):
                    indices[at, place] = indices[at, place - 1]
                    distances[at, place] = distances[at, place - 1]
                    place -= 1
                indices[at, place], distances[at, place] = row, length
