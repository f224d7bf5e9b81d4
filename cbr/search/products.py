"""The index for wide Euclidean points, such as embeddings: matrix products, then exact distances.

Float32 products give each query a few more neighbours than it needs. Those that could be among its
k nearest are measured exactly. A query for which rounding leaves any doubt goes to the tile index.
"""

import threading
from collections import deque
from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.runtime.threads import in_threads, inner_kernel, over_blocks, serial_blas
from cbr.search import kernels
from cbr.search.rough import RoughPoints
from cbr.search.tiles import TileIndex

_BLOCK = 768  # A block of products stays in the processor's cache.
_SPARE = 8
_RUN = 32  # So many products are passed over at once when none is good enough.
_FEW, _WIDE = 128, 5000
_ROUNDING = 2.0**-23


class ProductIndex:
    """Costs O(q s d) like any brute-force search, at the speed of BLAS; half that for a graph."""

    LEAST_WIDTH = 48

    def __init__(self, rough: RoughPoints, tiles: TileIndex) -> None:
        self._rough, self._tiles = rough, tiles

    def nearest(
        self, queries: Ints, among: Ints, k: int, keys: Floats | None, tolerance: float
    ) -> tuple[Ints, Floats]:
        """As ``Space.nearest``."""
        tiles, norms = self._tiles, self._rough.norms
        among = np.sort(among)  # So that a graph is known for one, in whatever order it was asked.
        distinct = np.arange(len(tiles), dtype=np.float64) if keys is None else keys
        # A few points are all listed, since a mostly empty tile of wide ones is large.
        is_few_and_wide = len(among) <= _FEW and tiles.points.shape[1] >= _WIDE
        length = k + _SPARE + (len(among) if is_few_and_wide else 0)
        shortlists, squares = self._shortlists(queries, among, length, distinct, tolerance)
        # A point at squared distance s has a norm of at most 2 |q|² + 2 s.
        reach = 3 * norms[queries] + 2 * np.abs(squares[:, k - 1])
        error = (tiles.points.shape[1] + 16) * _ROUNDING * reach + 1e-30
        could_be_nearer = squares <= (squares[:, k - 1] + 2 * error)[:, None]
        shortlists[~could_be_nearer] = -1
        found, distances = kernels.empty_lists(len(queries), k)

        def settle(start: int, stop: int) -> None:
            part = slice(start, stop)
            lists = shortlists[part], found[part], distances[part]
            kernels.settle(tiles.points, tiles.rule, tiles.form, queries[part], *lists)

        over_blocks(settle, len(queries), 10.0 * found.size * tiles.points.shape[1])
        if len(doubtful := np.flatnonzero(shortlists[:, -1] >= 0)):
            again = tiles.nearest(queries[doubtful], among, k, keys, tolerance)
            found[doubtful], distances[doubtful] = again
        return found, distances

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """As ``Space.within``."""
        return self._tiles.within(queries, radii, among)

    def _shortlists(
        self, queries: Ints, among: Ints, length: int, keys: Floats, tolerance: float
    ) -> tuple[Ints, Singles]:
        """Return each query's nearest rows by rough squared distance, and those distances."""
        coordinates, norms = self._rough.coordinates, self._rough.norms
        asked = coordinates[queries]
        is_graph = np.array_equal(queries, among)
        stored = asked if is_graph else coordinates[among]
        rows = np.full((len(queries), length), -1)
        squares = np.full((len(queries), length), np.inf, np.float32)
        worst = np.full(len(queries), np.inf, np.float32)
        locks = {start: threading.Lock() for start in range(0, len(queries), _BLOCK)}

        def compare(starts: tuple[int, int]) -> None:
            first, second = (slice(start, start + _BLOCK) for start in starts)
            mine, theirs = queries[first], among[second]
            block = asked[first] @ stored[second].T
            _to_squares(block, norms[mine], norms[theirs])
            with locks[first.start]:
                lists = rows[first], squares[first], worst[first]
                _enter_rows(block, mine, theirs, keys, tolerance, *lists)
            if is_graph and first != second:
                with locks[second.start]:
                    lists = rows[second], squares[second], worst[second]
                    _enter_columns(block, mine, theirs, keys, tolerance, *lists)

        pairs = (
            (first, second)
            for second in range(0, len(among), _BLOCK)
            for first in range(0, second + 1 if is_graph else len(queries), _BLOCK)
        )
        with serial_blas:
            deque(in_threads(compare, pairs, asked.size * len(among) / 4), 0)
        return rows, squares


@inner_kernel
def _to_squares(block: Singles, first: Singles, second: Singles) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            block[i, j] = first[i] + second[j] - np.float32(2) * block[i, j]


@inner_kernel
def _enter(rows: Ints, squares: Singles, worst: Singles, at: int, row: int, square: float) -> None:
    place = rows.shape[1] - 1
    while place > 0 and square < squares[at, place - 1]:
        rows[at, place], squares[at, place] = rows[at, place - 1], squares[at, place - 1]
        place -= 1
    rows[at, place], squares[at, place] = row, square
    worst[at] = squares[at, -1]


@inner_kernel
def _enter_rows(
    block: Singles,
    first: Ints,
    second: Ints,
    keys: Floats,
    tolerance: float,
    rows: Ints,
    squares: Singles,
    worst: Singles,
) -> None:
    """Put the block's ``second`` points into the lists of its ``first``."""
    for i in range(len(first)):
        for start in range(0, len(second), _RUN):
            count, better, bar = min(_RUN, len(second) - start), np.int32(0), worst[i]
            for j in range(count):
                better += np.int32(block[i, np.uint64(start + j)] < bar)
            for j in range(start, start + count if better else start):
                if block[i, j] < worst[i] and abs(keys[first[i]] - keys[second[j]]) > tolerance:
                    _enter(rows, squares, worst, i, second[j], block[i, j])


@inner_kernel
def _enter_columns(
    block: Singles,
    first: Ints,
    second: Ints,
    keys: Floats,
    tolerance: float,
    rows: Ints,
    squares: Singles,
    worst: Singles,
) -> None:
    """Put the block's ``first`` points into the lists of its ``second``."""
    for i in range(len(first)):
        for start in range(0, len(second), _RUN):
            count, better = min(_RUN, len(second) - start), np.int32(0)
            for j in range(count):
                better += np.int32(block[i, np.uint64(start + j)] < worst[np.uint64(start + j)])
            for j in range(start, start + count if better else start):
                if block[i, j] < worst[j] and abs(keys[first[i]] - keys[second[j]]) > tolerance:
                    _enter(rows, squares, worst, j, first[i], block[i, j])
