"""Making held-out cases independent of the others: by group, by time, and by copies."""

import numpy as np

from cbr.arrays import frozen
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.checks.copies import near_copies
from cbr.errors import InputError
from cbr.search.spanning import join

_LEAST_GROUPS = 3  # One to measure by, one to choose by, and one to learn from.
_MOST_REPEATS = 0.5  # Of the queries.


def check_splittable(cases: CaseBase) -> None:
    """Refuse groups or times that leave nothing to hold out."""
    if cases.group_codes is not None and (count := cases.group_codes.max() + 1) < _LEAST_GROUPS:
        raise InputError(
            f"There {'is 1 group' if count == 1 else f'are {count} groups'}, and at least "
            f"{_LEAST_GROUPS} are needed to hold some out. Name another column, or none."
        )
    if cases.times is not None and np.ptp(cases.times) == 0:
        raise InputError("All the cases have the same time. Name another column, or none.")


def with_copies_together(cases: CaseBase) -> tuple[CaseBase, int]:
    """Return the cases with each record's copies in one group, and how many copies that moved."""
    everyone, together = np.arange(len(cases)), near_copies(cases)
    groups = everyone if cases.group_codes is None else cases.group_codes
    moved = int(np.count_nonzero(groups[together] != groups))
    if moved == 0:
        return cases, 0
    joined = np.unique(groups, return_index=True)[1][groups]
    join(joined, everyone, together)
    # Copies that tie most of the user's groups together are common values.
    if len(np.unique(joined)) < _LEAST_GROUPS or _swallows_groups(cases, joined):
        return cases, 0
    return cases.replace(groups=frozen(joined)), moved


def with_repeats(split: Split, cases: CaseBase) -> Split:
    """Return a split of ``cases`` that also asks some records of its base again.

    Where records recur, so will queries. The whole case base answers those from memory, and an edit
    that is judged on new records alone would not be seen to lose them. If every record that has
    copies has the same number, they were stored twice by accident, and are not asked.
    """
    groups = split.base.group_codes
    assert groups is not None
    counts = np.bincount(groups)
    if len(np.unique(counts[counts > 1])) < 2:
        return split
    sizes, known = counts[groups], np.unique(counts)
    share = min(float(np.mean(sizes > 1)), _MOST_REPEATS)
    # By Good and Turing, a query repeats a record that is stored n times about as often as a case
    # is stored n + 1 times.
    wanted = sizes[sizes > 1][: round(len(split.held_out) * share / (1 - share))] - 1
    wanted = known[np.maximum(known.searchsorted(wanted, side="right") - 1, 0)]
    asked = [
        row
        for size, times in zip(*np.unique(wanted, return_counts=True), strict=True)
        for row in split.base.rows[sizes == size][:times]
    ]
    is_asked = np.isin(cases.rows, np.append(split.held_out.rows, asked))
    return Split(split.base, cases.take(np.flatnonzero(is_asked)))


def _swallows_groups(cases: CaseBase, joined: np.ndarray) -> bool:
    if cases.group_codes is None:
        return False
    return 2 * len(np.unique(joined)) <= cases.group_codes.max() + 1
