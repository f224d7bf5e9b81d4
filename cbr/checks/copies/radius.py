"""The distance within which two cases are one record, stored again with small changes.

Among independent records, twice the distance holds at least twice as many pairs, since they spread
in at least one dimension. Records that were stored again show as many close pairs and then a gap.
"""

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.checks.copies.identity import identical, one_of_each
from cbr.checks.copies.neighbours import SAMPLE, first_lists

_PARAPHRASE = 0.02  # Sentences whose embeddings have a cosine of 0.98 say the same thing.
_EMBEDDING_WIDTH = 32
_EMBEDDING_REACH = 0.1  # Where whole lists of neighbours are nearer, 0.02 is no sign of anything.
_FEWEST_RECORDS = 20
_GAPS = (2, 4, 8, 16, 32)  # The widths of gap that are tried, as multiples of the radius.
_SHARE_OF_REACH = 1 / 3  # The largest radius, against the usual distance to a list's last case.
_COST_OF_CHANCE = 2.5  # A pair that may be close by chance outweighs so many that are found.
_IMAGINED_PAIRS = 3  # Each gap is taken to hold so many more, since a few pairs prove little.
_HIDDEN_PAIRS = 2  # And so many for each list that ends inside it.
# Changes are slight if at most these shares of all pairs are as close: in one attribute, in all.
_SLIGHT, _SLIGHT_IN_ALL = 0.25, 0.1


def default_within(cases: CaseBase) -> float:
    """Return a distance that finds records stored again, and next to nothing else.

    It is 0 if no pairs stand out, and at least 0.02 for embeddings under the cosine. It costs the
    neighbour graph or, past 20,000 cases, the neighbours of 1,000.
    """
    distinct = one_of_each(cases, identical(cases))
    return radius_of(cases, distinct, *first_lists(cases, distinct))


def radius_of(cases: CaseBase, distinct: Ints, indices: Ints, distances: Floats) -> float:
    """As ``default_within``, from the lists of the first distinct rows or of them all."""
    least = _PARAPHRASE if _are_embeddings(cases, distances) else 0.0
    if len(distinct) < _FEWEST_RECORDS:
        return least
    power = 2 if cases.metric == "cosine" else 1  # One minus the cosine is a squared length.
    radius = _before_the_gap(distances ** (1 / power)) ** power
    radius = float(f"{radius:.2g}")
    if radius <= least or _close_by_chance(cases, distinct, indices, distances, radius):
        return least
    return radius


def _are_embeddings(cases: CaseBase, distances: Floats) -> bool:
    is_wide = cases.metric == "cosine" and len(cases.table.names) >= _EMBEDDING_WIDTH
    return is_wide and distances.size > 0 and bool(np.median(distances[:, -1]) >= _EMBEDDING_REACH)


def _before_the_gap(distances: Floats) -> float:
    """Return the radius whose pairs most outnumber chance, as the pairs just past it show it."""
    reach = np.median(distances[:, -1])
    if not 0 < reach < np.inf:
        return 0.0
    radii = _SHARE_OF_REACH * reach * 2.0 ** -np.arange(0, 30, 0.25)
    ends = np.sort(distances[:, -1])
    ordered = np.sort(distances[distances > 0])
    found = np.searchsorted(ordered, radii, "right") / 2  # Each pair is in two lists.
    chance = np.full(len(radii), np.inf)
    for gap in _GAPS:
        limits = gap * radii * (1 + 1e-6)  # On a grid, the next step may fall just on the limit.
        beyond = np.searchsorted(ordered, limits, "right") / 2 - found
        crowded = np.searchsorted(ends, limits, "right")
        rate = (beyond + _IMAGINED_PAIRS) / (gap - 1) + _HIDDEN_PAIRS * crowded
        chance = np.where(limits <= reach, np.minimum(chance, rate), chance)
    gains = found - _COST_OF_CHANCE * chance
    return float(radii[gains.argmax()]) if gains.max() > 0 else 0.0


def _close_by_chance(
    cases: CaseBase, distinct: Ints, indices: Ints, distances: Floats, radius: float
) -> bool:
    """Say whether the attributes explain the gap, as categories and coarse numbers can.

    They do if the close pairs differ as any pairs do in the attributes that differ at all, or if
    chance would bring as many together among the rows that agree on the rest.
    """
    if not cases.table.names:
        return False
    is_listed_whole = (distances[:, 0] <= radius) & (distances[:, -1] > radius)
    some = np.flatnonzero(is_listed_whole)[: SAMPLE // 4]
    if len(some) == 0:
        return True
    rows, places = np.nonzero(distances[some] <= radius)
    changes = _differences(cases, distinct[some[rows]], indices[some[rows], places])
    usual = np.quantile(changes, 0.75, axis=0, method="lower")
    sample = distinct[:SAMPLE]
    at_random = _differences(cases, sample, np.roll(sample, 1))
    shares = np.mean(at_random <= usual, axis=0)[usual > 0]
    if len(shares) and (np.quantile(shares, 0.25) > _SLIGHT or shares.prod() > _SLIGHT_IN_ALL):
        return True
    agreed = np.zeros(len(distinct), dtype=np.int64)
    for at in np.flatnonzero(usual == 0):
        codes, values = pd.factorize(cases.values[distinct, at], use_na_sentinel=False)
        agreed = pd.factorize(agreed * len(values) + codes)[0]
    partners = np.bincount(agreed)[agreed[: len(distances)]] - 1
    return bool(_COST_OF_CHANCE * shares.prod() * partners.sum() > np.sum(distances <= radius))


def _differences(cases: CaseBase, first: Ints, second: Ints) -> Floats:
    ones, others = cases.table.take(first).values, cases.table.take(second).values
    differences = np.where(cases.table.nominal, ones != others, np.abs(ones - others))
    differences[np.isnan(ones) != np.isnan(others)] = np.inf
    differences[np.isnan(ones) & np.isnan(others)] = 0
    return differences
