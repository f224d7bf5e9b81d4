"""Groups of cases that are nearly the same."""

from numbers import Real

import numpy as np

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase, once_per_case_base
from cbr.checks.copies.exact import copies
from cbr.checks.copies.identity import identical, joined_within, one_of_each
from cbr.checks.copies.neighbours import first_lists, lists_in_cells
from cbr.checks.copies.radius import radius_of
from cbr.errors import InputError
from cbr.search.neighbourhood import LIST_LENGTH
from cbr.search.spanning import join


def check_within(within: object) -> float:
    """Return a user's distance, or refuse what is none."""
    if isinstance(within, bool) or not (isinstance(within, Real) and 0 <= float(within) < np.inf):
        raise InputError(f"within must be a distance of at least 0, not {within!r}.")
    return float(within)


def near_duplicates(cases: CaseBase, within: float) -> Ints:
    """Number the cases alike if a chain of steps, each of at most ``within``, joins them.

    Identical rows are joined too, even where missing values put them apart. The search is exact.
    """
    within = check_within(within)
    same = identical(cases)
    # A user's metric may tell apart cases that have the same attributes, or are at distance 0.
    members = np.unique(same) if cases.measures_values else np.arange(len(cases))
    groups = joined_within(cases, members, within)
    join(groups, np.arange(len(cases)), same)
    return groups


@once_per_case_base
def near_copies(cases: CaseBase) -> Ints:
    """Number the cases alike if they should share a fold: copies, exact or slightly changed.

    Rows within ``default_within`` are joined, not counting the values that both lack, unless
    more than 16 different ones chain together: that is a dense region. A large case base is
    searched in full only if a sample of it has such rows.
    """
    groups = copies(cases).copy()
    same = identical(cases)
    distinct = one_of_each(cases, same)
    indices, distances = first_lists(cases, distinct)
    radius = radius_of(cases, distinct, indices, distances)
    if radius > 0 and len(distances) < len(distinct) and np.any(distances <= radius):
        indices, distances = lists_in_cells(cases, distinct)
        radius = radius_of(cases, distinct, indices, distances)
    if radius == 0:
        return groups
    rows, places = np.nonzero(distances <= radius)
    first, second = distinct[rows], indices[rows, places]
    chains = np.arange(len(cases))
    join(chains, first, second)
    is_short = np.bincount(chains[distinct])[chains[first]] <= LIST_LENGTH
    coincides = np.bincount(same)[same] > np.bincount(groups)[groups]
    chosen = is_short & ~coincides[first] & ~coincides[second]
    if cases.has_missing_values:  # A row that lacks much is close to any that shares the rest.
        missing = np.packbits(np.isnan(cases.values), axis=1)
        chosen &= np.all(missing[first] == missing[second], axis=1)
    join(groups, first[chosen], second[chosen])
    return groups
