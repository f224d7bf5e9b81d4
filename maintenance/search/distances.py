"""The distances that steer a search, under the scaling that a kept set will have."""

from functools import cached_property
from typing import Self

import numpy as np

from cbr.arrays import Floats, Ints, Singles
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import approximate_kernel, inlined_kernel, kernel
from cbr.search.kernels import empty_lists
from cbr.search.neighbourhood import Neighbourhood
from cbr.search.space import DENSE_CACHE, Space
from cbr.similarity.fitted import FittedMetric
from maintenance.search.margins import NO_FRIEND

_MOST_PAIRS = 2 * 10**7  # Up to so many distances, working all out is quicker than the index.
_IN_A_BLOCK = 2**19  # So many stay in the processor's cache.
_PRIME = 2**31 - 1
_WIDE = 4  # Attributes for each case.
_TIE_ROWS, _TIE_COLUMNS = 32, 5000  # So many distances show whether most tie.


class Distances:
    """Distances from queries to the cases that could be kept.

    The queries are those same cases, and any made-up ones that the engine has after them. A query
    is infinitely far from itself and from its own group.
    """

    def __init__(self, cases: CaseBase, engine: Neighbourhood) -> None:
        self._cases, self._engine, self._groups = cases, engine, cases.group_codes
        self._everyone = np.arange(len(cases))
        if self._groups is not None:
            self._groups = np.append(self._groups, np.arange(len(cases), len(engine)))
        self._group_of = np.arange(len(engine)) if self._groups is None else self._groups

    @classmethod
    def under(cls, cases: CaseBase, metric: FittedMetric, made_up: Floats | None = None) -> Self:
        """Return the distances among some cases under a metric that need not be their own."""
        values = cases.values if made_up is None else np.vstack([cases.values, made_up])
        space, everyone = metric.space(values), np.arange(len(values))
        if len(space) <= min(DENSE_CACHE, space.points.shape[1] // _WIDE):
            # Every kept set has its own space, and a matrix is far smaller than wide points.
            space = Space.of_matrix(space.rough_distances(everyone, everyone).astype(np.float64))
        return cls(cases, Neighbourhood(space, everyone, np.zeros(len(values)), 0))

    def nearest(self, queries: Ints, members: Ints, count: int) -> tuple[Ints, Floats]:
        """Return each query's nearest members and their distances, which may be rough.

        If the cases' order is not final, each query settles its ties in its own random way, so that
        a search cannot count on any one way.
        """
        if len(queries) * len(members) > _MOST_PAIRS:
            return self.exactly_nearest(queries, members, count)
        members, (indices, distances) = np.sort(members), empty_lists(len(queries), count)
        seeds = np.zeros(len(queries), np.int64)
        if not self._cases.order_is_final:
            seeds = np.random.default_rng(len(members)).integers(1, _PRIME, len(queries))
        step = max(_IN_A_BLOCK // max(len(members), 1), 1)
        for part in (slice(start, start + step) for start in range(0, len(queries), step)):
            block = self._engine.rough_distances(members, queries[part])
            groups = self._group_of[members], self._group_of[queries[part]]
            _fill_from_columns(block, members, *groups, seeds[part], indices[part], distances[part])
        return indices, distances

    def exactly_nearest(self, queries: Ints, members: Ints, count: int) -> tuple[Ints, Floats]:
        """As ``nearest``, by the index."""
        return self._engine.search(queries, members, count, self._groups)

    def between(self, first: Ints, second: Ints) -> Singles:
        """Return a rough block, with no regard to groups."""
        return self._engine.rough_distances(first, second)

    def as_margins(
        self, candidates: Ints, queries: Ints, softness: float
    ) -> tuple[Singles, Singles, Singles]:
        """Return the distances by candidate and query, less each query's mean and over its unit.

        The unit is ``softness`` standard deviations. The means and the units are returned too.
        """
        block = self._engine.rough_distances(candidates, queries)
        if self.step_between_ties:
            block += (self.step_between_ties * candidates[:, None]).astype(np.float32)
        centres, units = np.zeros((2, len(queries)), np.float32)
        _standardise(
            block, self._group_of[candidates], self._group_of[queries], softness, centres, units
        )
        return block, centres, units

    @cached_property
    def step_between_ties(self) -> float:
        """What to add to a distance for each row, or 0 unless most distances tie.

        Ties go to the lower row, if the order is final. Spreading the rows over a small gap between
        distinct distances lets the search see that.
        """
        if not self._cases.order_is_final:
            return 0.0
        distances = self._engine.distances(
            self._everyone[:_TIE_ROWS], self._everyone[:_TIE_COLUMNS]
        )
        gaps = np.diff(np.sort(distances, axis=1)[:, : distances.shape[1] // 2 + 2], axis=1)
        real = gaps[gaps > 1e-9]
        if not 0 < 2 * real.size < gaps.size:
            return 0.0
        return float(np.quantile(real, 0.25)) / len(self._cases)


@approximate_kernel
def _standardise(
    block: Singles,
    of_rows: Ints,
    of_columns: Ints,
    softness: float,
    centres: Singles,
    units: Singles,
) -> None:
    """Centre and scale each column in place, and put a query's own group out of reach."""
    rows, columns = block.shape
    for row in range(rows):
        for column in range(columns):
            centres[column] += block[row, column]
    for column in range(columns):
        centres[column] /= rows
    for row in range(rows):
        for column in range(columns):
            units[column] += (block[row, column] - centres[column]) ** 2
    for column in range(columns):
        spread = max(np.sqrt(units[column] / rows), 1e-3 * centres[column] + 1e-30)
        units[column] = softness * spread
    for row in range(rows):
        for column in range(columns):
            margin = (block[row, column] - centres[column]) / units[column]
            block[row, column] = NO_FRIEND if of_rows[row] == of_columns[column] else margin


@inlined_kernel
def _wins_tie(seed: int, member: int, rival: int) -> bool:
    """Toss a coin that the same seed always tosses alike. With seed 0, the rival wins."""
    return (member + 1) * seed % _PRIME < (rival + 1) * seed % _PRIME


@kernel
def _fill_from_columns(
    block: Singles,
    members: Ints,
    of_rows: Ints,
    of_columns: Ints,
    seeds: Ints,
    indices: Ints,
    distances: Floats,
) -> None:
    """Fill each query's list from its column."""
    last = indices.shape[1] - 1
    reach = np.full(len(indices), np.inf, np.float32)  # The distance of each list's last place.
    for row in range(len(members)):
        member = members[row]
        for query in range(len(indices)):
            distance = block[row, query]
            if not distance <= reach[query] or of_columns[query] == of_rows[row]:
                continue
            place = min(row, last + 1)
            while place > 0 and (
                distance < distances[query, place - 1]
                or (
                    distance == distances[query, place - 1]
                    and _wins_tie(seeds[query], member, indices[query, place - 1])
                )
            ):
                if place <= last:
                    indices[query, place] = indices[query, place - 1]
                    distances[query, place] = distances[query, place - 1]
                place -= 1
            if place <= last:
                indices[query, place], distances[query, place] = member, distance
                reach[query] = distances[query, last]
