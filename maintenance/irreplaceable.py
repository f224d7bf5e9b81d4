"""The cases that a harmless edit keeps, where solutions have a similarity and no classes.

They play the part of the class floor: a mean score would not notice their loss.
"""

import numpy as np

from cbr.arrays import Mask, frozen, mask_of
from cbr.cases.casebase import CaseBase, once_per_case_base
from cbr.checks.conflicts import conflicting_pairs
from cbr.checks.copies import default_within
from cbr.search.clusters import BLOCK, first_come
from maintenance.guards import most_typical_first

CONFLICT, RARE_SOLUTION = "conflict", "rare solution"


@once_per_case_base
def in_conflict(cases: CaseBase) -> Mask:
    """Return the cases that ``conflicts`` lists. Only a person can say which is right."""
    if not cases.solutions.are_free_form:
        return np.zeros(len(cases), dtype=bool)
    pairs = conflicting_pairs(cases, default_within(cases))
    return frozen(mask_of(pairs[["first", "second"]].to_numpy(), len(cases)))


@once_per_case_base
def irreplaceable(cases: CaseBase) -> Mask:
    """Return the cases in conflict, and enough others that every solution has one close to it.

    It compares each distinct solution with each that is kept so far.
    """
    kept, targets = in_conflict(cases).copy(), cases.targets
    if not cases.solutions.are_free_form:
        return kept
    order = most_typical_first(cases, ~kept)
    order = order[np.sort(np.unique(targets[order], return_index=True)[1])]
    for start in range(0, len(order), BLOCK):
        block = order[start : start + BLOCK]
        block = block[~cases.agree(np.unique(targets[kept])[:, None], targets[block]).any(axis=0)]
        kept[first_come(block, cases.agree(targets[block, None], targets[block]))] = True
    return frozen(kept)
