"""The index for any metric: the Python side of ``cbr.search.kernels``."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.runtime.threads import in_threads, over_blocks
from cbr.search import kernels
from cbr.search.kernels import CAP, IF_MISSING, SPAN, TILE, UNROLL, WEIGHT, Screen, Tiles

_ROUNDING = 2.0**-23


class TileIndex:
    """Packs points that are close in space into tiles, and skips the tiles out of reach."""

    def __init__(self, points: Floats, rule: Floats, form: int) -> None:
        self.points, self.rule, self.form = points, rule, form

    def __len__(self) -> int:
        return len(self.points)

    def nearest(
        self, queries: Ints, among: Ints, k: int, keys: Floats | None, tolerance: float
    ) -> tuple[Ints, Floats]:
        """As ``Space.nearest``."""
        found, distances = kernels.empty_lists(len(queries), k)
        # With one tile to search there is none to skip, so the queries need no order.
        order = self._by_place(queries) if len(among) > TILE else np.arange(len(queries))
        among = among[self._by_place(among)]
        if keys is None:
            keys = self._identities
        elif tolerance == 0:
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
            lambda start, stop: kernels.find_nearest(*fixed, start, stop, found, distances),
            len(asked.values),
            self._work(queries, among),
        )
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        return found[back], distances[back]

    def within(
        self, queries: Ints, radii: Floats, among: Ints
    ) -> Iterator[tuple[Ints, Ints, Mask]]:
        """As ``Space.within``."""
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
        if len(rows) <= TILE:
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
    incomplete = np.isnan(points).any(axis=0)
    caps = np.where(incomplete, np.minimum(rule[CAP], rule[IF_MISSING]), rule[CAP])
    free = ~incomplete & (extent <= caps)
    tight = not np.any(
        incomplete & ((np.minimum(extent, rule[CAP]) > rule[IF_MISSING]) | (rule[IF_MISSING] == 0))
    )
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
