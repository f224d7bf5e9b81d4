"""Making held-out cases independent of the others: by group, by time, and by copies."""

import numpy as np

from cbr.arrays import frozen
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import near_copies
from cbr.errors import InputError
from cbr.search.spanning import join

_LEAST_GROUPS = 3  # One to measure by, one to choose by, and one to learn from.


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


def _swallows_groups(cases: CaseBase, joined: np.ndarray) -> bool:
    if cases.group_codes is None:
        return False
    return 2 * len(np.unique(joined)) <= cases.group_codes.max() + 1
