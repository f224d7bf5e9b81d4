"""The distances that steer a search, under the scaling that a kept set will have."""

from functools import cached_property
from typing import Self

import numpy as np

from cbr.arrays import Floats, Ints, Singles
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import approximate_kernel, kernel
from cbr.search.kernels import empty_lists
from cbr.search.neighbourhood import Neighbourhood
from cbr.search.space import DENSE_CACHE, Space
from cbr.similarity.fitted import FittedMetric
from maintenance.search.margins import NO_FRIEND

_MOST_IN_A_BLOCK = 2500**2  # Up to so many distances, working all out is quicker than the index.
_WIDE = 4  # Attributes for each case.
_TIE_ROWS, _TIE_COLUMNS = 32, 5000  # So many distances show whether most tie.


class Distances:
    """Distances from queries to the cases that could be kept, which are all the same cases.

    A query is infinitely far from itself and from its own group.
    """

    def __init__(self, cases: CaseBase, engine: Neighbourhood) -> None:
        self._cases, self._engine, self._groups = cases, engine, cases.group_codes
        self._everyone = np.arange(len(cases))
        self._group_of = self._everyone if self._groups is None else self._groups

    @classmethod
    def under(cls, cases: CaseBase, metric: FittedMetric) -> Self:
        """Return the distances among some cases under a metric that need not be their own."""
        space, everyone = metric.space(cases.values), np.arange(len(cases))
        if len(space) <= min(DENSE_CACHE, space.points.shape[1] // _WIDE):
            # Every kept set has its own space, and a matrix is far smaller than wide points.
            space = Space.of_matrix(space.rough_distances(everyone, everyone).astype(np.float64))
        return cls(cases, Neighbourhood(space, everyone, cases.targets, 0))

    def nearest(self, queries: Ints, members: Ints, count: int) -> tuple[Ints, Floats]:
        """Return each query's nearest members and their distances, which may be rough."""
        if len(queries) * len(members) > _MOST_IN_A_BLOCK:
            return self.exactly_nearest(queries, members, count)
        members, (indices, distances) = np.sort(members), empty_lists(len(queries), count)
        block = self._engine.rough_distances(members, queries)
        _fill_from_columns(
            block, members, self._group_of[members], self._group_of[queries], indices, distances
        )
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


@kernel
def _fill_from_columns(
    block: Singles, members: Ints, of_rows: Ints, of_columns: Ints, indices: Ints, distances: Floats
) -> None:
    """Fill each query's list from its column. ``members`` ascends, which settles ties."""
    for row, member in enumerate(members):
        last = min(row, indices.shape[1] - 1)
        for query in range(len(indices)):
            distance, place = block[row, query], last
            if distance < distances[query, last] and of_columns[query] != of_rows[row]:
                while place > 0 and distance < distances[query, place - 1]:
                    indices[query, place] = indices[query, place - 1]
                    distances[query, place] = distances[query, place - 1]
                    place -= 1
                indices[query, place], distances[query, place] = member, distance
