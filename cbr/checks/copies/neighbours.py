"""The neighbours among which near-copies are sought, at a cost that suits any case base."""

from math import isqrt

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.search import kernels
from cbr.search.neighbourhood import LIST_LENGTH

SAMPLE = 1000
_MOST_CASES_FOR_THE_GRAPH = 20_000
_CELLS_OF_A_ROW = 4
_ROUNDING = 1e-12


def first_lists(cases: CaseBase, distinct: Ints) -> tuple[Ints, Floats]:
    """Return each distinct row's nearest distinct rows, and their distances.

    Past 20,000 cases, only the first 1,000 rows get a list.
    """
    if len(cases) > _MOST_CASES_FOR_THE_GRAPH and cases.measures_values:
        indices, distances = _search(cases, distinct[:SAMPLE], distinct)
        return indices, _past_own_missing(cases, distinct[:SAMPLE], distances)
    cases.nearest(LIST_LENGTH)  # The subset starts from these lists, and so do later users.
    ascending = np.sort(distinct)
    indices, distances = cases.subset(ascending).nearest(LIST_LENGTH)
    order = np.searchsorted(ascending, distinct)
    return ascending[indices[order]], _past_own_missing(cases, distinct, distances[order])


def lists_in_cells(cases: CaseBase, distinct: Ints) -> tuple[Ints, Floats]:
    """As ``first_lists``, for every row of a large case base, from about n^1.5 distances.

    It is an inverted file. Some rows are the centres of cells. A row is filed under its four
    nearest centres, and searches the cell of the nearest. That can miss an ordinary neighbour, but
    a near-copy has almost the same distance to each centre.
    """
    centres = cases.table.take(distinct[: isqrt(len(distinct))])
    cells = cases.fitted_metric.nearest(cases.values, centres, _CELLS_OF_A_ROW)[0][distinct]
    filed = np.argsort(cells, axis=None, kind="stable")
    starts = np.searchsorted(cells.ravel()[filed], np.arange(len(centres)))
    indices, distances = kernels.empty_lists(len(distinct), LIST_LENGTH)
    for entries in np.split(filed, starts)[1:]:
        members, ranks = np.divmod(entries, _CELLS_OF_A_ROW)
        if len(own := members[ranks == 0]):
            indices[own], distances[own] = _search(cases, distinct[own], distinct[members])
    return indices, _past_own_missing(cases, distinct, distances)


def _search(cases: CaseBase, rows: Ints, among: Ints) -> tuple[Ints, Floats]:
    """Search a block at a time, so that no second copy of a large table is made."""
    queries, stored = cases.table.take(rows).values, cases.table.take(among)
    found, distances = cases.fitted_metric.nearest(queries, stored, LIST_LENGTH + 1)
    indices = np.where(found >= 0, among[found], -1)
    others = np.argsort(indices == rows[:, None], axis=1, kind="stable")[:, :LIST_LENGTH]
    return np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1)


def _past_own_missing(cases: CaseBase, rows: Ints, distances: Floats) -> Floats:
    """Take out of each row's distances what its missing values put between it and a copy."""
    if not cases.has_missing_values:
        return distances
    incomplete = np.flatnonzero(np.isnan(cases.values.sum(axis=1))[rows])
    if len(incomplete) == 0:
        return distances
    twice = cases.fitted_metric.space(cases.values[np.tile(rows[incomplete], 2)])
    own = np.zeros((len(rows), 1))
    own[incomplete, 0] = twice.pair_distances(*np.arange(len(twice)).reshape(2, -1))
    power = 2 if cases.fitted_metric.form == kernels.ROOT_OF_SQUARES else 1
    rest = distances**power - own**power
    return np.where(rest > _ROUNDING * own**power, rest, 0) ** (1 / power)
