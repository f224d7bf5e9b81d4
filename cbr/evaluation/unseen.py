"""Test cases that came from elsewhere, and whether they can be the evidence about some cases."""

import warnings
from collections import Counter

import numpy as np

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase, check_case_base
from cbr.cases.split import Split
from cbr.errors import Caution, InputError

_FEWEST_REPEATED = 3
_CELLS_AT_ONCE = 2**20


def with_test_cases(cases: CaseBase, test: CaseBase) -> Split:
    """Return the split that puts some test cases to all the cases."""
    check_case_base(test, "The test cases")
    if test.task != cases.task:
        raise InputError(f"The test cases are for {test.task}, and the cases for {cases.task}.")
    if cases.metric == "precomputed":
        raise InputError("A precomputed matrix has no distances to test cases. Give a function.")
    split = Split(cases, test, cases.encode(test))
    if cases.solutions.has_classes and (split.truth < 0).all():
        raise InputError(
            f"No test case has a label of the case base: they look like {test.labels[0]!r}, and "
            f"its own like {cases.labels[0]!r}. Spell them alike."
        )
    if cases.measures_values:
        _check_unseen(_rows(cases.values, cases.targets), _rows(split.queries, split.truth))
    return split


def _check_unseen(stored: Counter[int], tested: Counter[int]) -> None:
    """Refuse test cases that are mostly the cases, and warn of those that include the cases.

    Where attributes have few values, unseen cases repeat stored ones by chance. That is allowed.
    """
    repeated = (stored & tested).total()

    def are_mostly_repeated(these: Counter[int], others: Counter[int]) -> bool:
        by_chance = max(_share_of_copies(others), _chance_of_a_copy(these, others.total()))
        return repeated >= _FEWEST_REPEATED and repeated > these.total() * (1 + by_chance) / 2

    if are_mostly_repeated(tested, stored) or (
        stored == tested and len(stored) >= _FEWEST_REPEATED
    ):
        raise InputError(
            f"{repeated:,} of the {tested.total():,} test cases are cases of the case base, so "
            "they say nothing about new ones. Give unseen cases; --test-sheet names their sheet "
            "or array."
        )
    if are_mostly_repeated(stored, tested):
        warnings.warn(
            f"{repeated:,} of the {stored.total():,} cases are among the test cases too. If the "
            "cases were chosen from those, the figures are optimistic.",
            Caution,
            stacklevel=3,
        )


def _rows(values: Floats, targets: Floats) -> Counter[int]:
    """Count the cases by a hash of their values and solutions."""
    counts: Counter[int] = Counter()
    step = max(1, _CELLS_AT_ONCE // values.shape[1])
    for first in range(0, len(values), step):
        block = np.column_stack([values[first : first + step], targets[first : first + step]])
        counts.update(hash(row.tobytes()) for row in np.nan_to_num(block, nan=np.inf))
    return counts


def _share_of_copies(rows: Counter[int]) -> float:
    return sum(count for count in rows.values() if count > 1) / rows.total()


def _chance_of_a_copy(rows: Counter[int], others: int) -> float:
    """Return how likely a row is to have a copy among so many others from the same source."""
    pairs = rows.total() * (rows.total() - 1)
    equal = sum(count * (count - 1) for count in rows.values())
    return 1 - (1 - equal / max(pairs, 1)) ** others
