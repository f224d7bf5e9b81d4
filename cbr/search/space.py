"""Exact searches among points: the Python side of ``cbr.search.kernels``."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.errors import InputError
from cbr.limits import MOST_NEIGHBOURS
from cbr.search import kernels, lists
from cbr.search.kernels import CAP, GAP, MATRIX, SPAN, TILE, UNROLL, WEIGHT, Screen, Tiles
from cbr.threads import in_threads, over_blocks

# Up to this many points (8 MiB of distances), every distance is worked out once and kept.
DENSE_CACHE = 1024
_ROUNDING = 2.0**-23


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
        if len(queries) * k > MOST_NEIGHBOURS:
            raise InputError(
                f"{k:,} neighbours for each of {len(queries):,} cases is more than the limit of "
                f"{MOST_NEIGHBOURS:,} in all. Use a smaller k."
            )
        found = np.full((len(queries), k), -1, dtype=np.int64)
        lengths = np.full((len(queries), k), np.inf)
        if found.size == 0 or len(among) == 0:
            return found, lengths
        if self.form == MATRIX and keys is None:
            queries, among = np.array(queries, np.int64), np.sort(among).astype(np.int64)
            lists.fill_from_matrix(self.points, queries, among, found, lengths)
            return found, lengths
        order = self._by_place(queries)
        among = among[self._by_place(among)]
        if keys is None:
            keys = self._identities
        elif tolerance == 0 and self.form != MATRIX:
            among = _large_groups_together(among, keys)
        keys = np.require(keys, np.float64, ["C", "W"])
        asked, held = self._pack(queries[order]), self._pack(among)
        firsts, held_keys = np.arange(0, len(among), TILE), keys[among]
        summary = np.column_stack(
            [
                np.minimum.reduceat(held_keys, firsts),
                np.maximum.reduceat(held_keys, firsts),
                np.minimum.reduceat(among, firsts),
            ]
        )
        fixed = (self.points, self.rule, self._screen, asked, held, keys, float(tolerance), summary)
        over_blocks(
            lambda start, stop: kernels.find_nearest(*fixed, start, stop, found, lengths),
            len(asked.values),
            self._work(queries, among),
        )
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        return found[back], lengths[back]

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """Stream ``(queries, rows, inside)``: who lies strictly within each query's radius.

        Every query is in at most one block, and is not inside its own radius. Rows that no query
        of a block can reach are left out of it.
        """
        if len(queries) == 0 or len(among) == 0:
            return
        order = self._by_place(queries)
        asked, radii = self._pack(queries[order]), radii[order]
        held = self._pack(among[self._by_place(among)])
        slot_of = np.full(len(self), -1)
        slot_of[held.rows] = np.arange(len(among))
        screen = self._screen

        def mark(block: int) -> tuple[Ints, Ints, Mask]:
            span = slice(block * TILE, (block + 1) * TILE)
            tiles = np.flatnonzero(
                kernels.tiles_in_reach(screen, asked, block, held, radii[span].max())
            )
            slots = (tiles[:, None] * TILE + np.arange(TILE)).ravel()
            slots, rows = slots[slots < len(among)], asked.rows[span]
            inside = np.zeros((len(rows), len(slots)), dtype=bool)
            kernels.mark_within(
                self.points, self.rule, screen, asked, block, radii, held, tiles, inside
            )
            # With missing values, even a query's own tile can be out of its reach.
            own = np.flatnonzero(np.isin(slot_of[rows] // TILE, tiles))
            inside[own, np.searchsorted(slots, slot_of[rows[own]])] = False
            return rows, held.rows[slots], inside

        yield from in_threads(mark, range(len(asked.values)), self._work(queries, among))

    def _work(self, queries: Ints, among: Ints) -> float:
        return len(queries) * (len(among) + 2000.0) * (len(self._screen.caps) + 8)

    def _pack(self, rows: Ints) -> Tiles:
        coarse = self._coarse[0]
        shape = (-(-len(rows) // TILE), coarse.shape[1])
        low, high = np.empty(shape, np.float32), np.empty(shape, np.float32)
        tiles = Tiles(np.array(rows, np.int64), np.zeros((*shape, TILE), np.float32), low, high)
        kernels.pack(coarse, *tiles)
        return tiles

    def _by_place(self, rows: Ints) -> Ints:
        """Return the order that puts points that are close in space close together."""
        if self.form == MATRIX or len(rows) <= TILE:
            return np.arange(len(rows))
        return np.argsort(self._places[rows])

    @cached_property
    def _identities(self) -> Floats:
        return np.arange(len(self), dtype=np.float64)

    @property
    def _screen(self) -> Screen:
        return self._coarse[1]

    @cached_property
    def _coarse(self) -> tuple[Singles, Screen]:
        if self.form == MATRIX:
            screen = Screen(MATRIX, np.zeros(0, np.float32), 0, 1.0, 1e-30, 4 * _ROUNDING, True)
            return np.zeros((len(self), 0), np.float32), screen
        return _coarsen(self.points, self.rule, self.form)

    @cached_property
    def _places(self) -> Ints:
        """Each point's position in the leaves of a k-d tree whose leaves are tiles."""
        coarse, screen = self._coarse
        order = np.arange(len(self))
        spans = [(0, len(self))]
        while spans:
            start, stop = spans.pop()
            rows = order[start:stop]
            if len(rows) <= TILE:
                continue
            sample = np.nan_to_num(coarse[rows[:: len(rows) // 64]], nan=-1).astype(np.float64)
            column = np.minimum(sample.var(axis=0), screen.caps / 4).argmax()
            half = TILE * -(-len(rows) // (2 * TILE))
            order[start:stop] = rows[np.argpartition(coarse[rows, column], half)]
            spans += [(start, start + half), (start + half, stop)]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return places


def _large_groups_together(rows: Ints, keys: Floats) -> Ints:
    """Give each large group of equal keys its own tiles, so that its members skip them whole."""
    _, group, sizes = np.unique(keys[rows], return_inverse=True, return_counts=True)
    return rows[np.argsort(np.where(sizes[group] >= 2 * TILE, group, -1), kind="stable")]


def _coarsen(points: Floats, rule: Floats, form: int) -> tuple[Singles, Screen]:
    """Return float32 coordinates whose capped differences never exceed the true ones."""
    power = 2 if form <= kernels.SQUARES else 1
    low = np.nan_to_num(np.fmin.reduce(points, axis=0))
    extent = (np.nan_to_num(np.fmax.reduce(points, axis=0)) - low) / rule[SPAN]
    gappy = np.isnan(points).any(axis=0)
    caps = np.where(gappy, np.minimum(rule[CAP], rule[GAP]), rule[CAP])
    free = ~gappy & (extent <= caps)
    tight = not np.any(gappy & ((np.minimum(extent, rule[CAP]) > rule[GAP]) | (rule[GAP] == 0)))
    columns = np.argsort(~free, kind="stable")
    width = -(-len(columns) // UNROLL) * UNROLL
    factor = rule[WEIGHT] ** (1 / power)
    coarse, padded_caps = np.zeros((len(points), width), np.float32), np.zeros(width, np.float32)
    step = max(1, 2**20 // width)
    with np.errstate(over="ignore"):  # An overflow only switches the screen off.
        for start in range(0, len(points), step):
            scaled = (points[start : start + step] - low) / rule[SPAN] * factor
            coarse[start : start + step, : len(columns)] = scaled[:, columns]
        padded_caps[: len(columns)] = (caps**power * rule[WEIGHT])[columns]
        largest = float(np.linalg.norm(extent * factor, power))
    screen = Screen(
        form=form,
        caps=padded_caps,
        uncapped=width if free.all() else int(free.sum()) // UNROLL * UNROLL,
        scale=float(rule[WEIGHT].sum()) if form == kernels.MEAN_OF_PRESENT else 1.0,
        shift=2 * _ROUNDING * largest + 1e-15 if largest < 1e15 else np.inf,
        stretch=(width + 8) * _ROUNDING,
        tight=tight and largest < 1e15,
    )
    return coarse, screen
