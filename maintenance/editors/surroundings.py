"""Noise removers that need no k. Like plug-ins, they use only the public side of a case base."""

from hashlib import blake2b

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.solutions import CLASSIFICATION
from maintenance.editor import parameters
from maintenance.editors.limits import (
    MOST_CASES_FOR_A_MATRIX,
    MOST_CASES_FOR_ALL_PAIRS,
    Limited,
    positive_number,
)

_FIRST_BATCH = 8
_DISTANCES_AT_ONCE = 2**20
_TIED = 1e-9  # Sums that differ by less than this share.


class RNGE(Limited):
    """Delete the cases that their relative neighbours outvote.

    Two cases are relative neighbours if no third is nearer to both than they are to each other.
    This is first-order editing: all are judged before any is deleted. About O(n² log n).
    """

    source = "Sánchez, Pla & Ferri 1997"
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "vote", "single_pass", "decremental")
    most_cases = MOST_CASES_FOR_A_MATRIX

    def select(self, cases: CaseBase) -> Mask:
        self.check_size(cases)
        everyone = np.arange(len(cases))
        distances = cases.distances(everyone, everyone)
        distinct, kept = _one_of_each(distances), np.empty(len(cases), dtype=bool)
        for case in range(len(cases)):
            voters = cases.codes[_relative_neighbours(distances, distinct, case)]
            winner = voters[np.bincount(voters)[voters].argmax()]  # The nearest, if classes tie.
            kept[case] = winner == cases.codes[case]
        return kept


def _one_of_each(distances: Floats) -> Ints:
    """Return the cases less their duplicates, which would only repeat a test."""
    profiles = (
        row.tobytes() + column.tobytes() for row, column in zip(distances, distances.T, strict=True)
    )
    return np.unique([blake2b(each).hexdigest() for each in profiles], return_index=True)[1]


def _relative_neighbours(distances: Floats, thirds: Ints, case: int) -> Ints:
    """Return a case's relative neighbours, nearest first.

    The nearest third cases rule out nearly all the others, so they go first, in growing batches.
    """
    own, left = distances[case], np.delete(np.arange(len(distances)), case)
    thirds, start, stop = thirds[own[thirds].argsort()], 0, _FIRST_BATCH
    while start < len(thirds) and own[thirds[start]] < own[left].max():
        batch = thirds[start:stop, None]
        longer_side = np.maximum(own[batch], distances[batch, left])
        left = left[longer_side.min(axis=0) >= own[left]]
        start, stop = stop, 4 * stop
    return left[own[left].argsort(kind="stable")]


@parameters
class ENRBF(Limited):
    """Delete the cases at which another class is denser than their own.

    Each other case adds exp(-distance² / ``sigma``) to its class. A case goes if its own class has
    less than ``alpha`` times the sum of another. All are judged before any is deleted. O(n²).
    """

    source = "Jankowski & Grochowski 2004"
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "neighbours", "single_pass", "decremental")
    most_cases = MOST_CASES_FOR_ALL_PAIRS

    sigma: float = 0.2
    alpha: float = 1.0

    def select(self, cases: CaseBase) -> Mask:
        self.check_size(cases)
        sigma, alpha = positive_number("sigma", self.sigma), positive_number("alpha", self.alpha)
        by_class = np.argsort(cases.codes, kind="stable")
        _, starts, classes = np.unique(
            cases.codes[by_class], return_index=True, return_inverse=True
        )
        kept = np.empty(len(cases), dtype=bool)
        blocks = 1 + len(cases) ** 2 // _DISTANCES_AT_ONCE
        for block in np.array_split(np.arange(len(cases)), blocks):
            rows, squares = np.arange(len(block)), cases.distances(by_class[block], by_class) ** 2
            squares[rows, block] = np.inf
            # Measured from the nearest, so that the sums of a far case do not all round to 0.
            weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / sigma)
            sums = np.add.reduceat(weights, starts, axis=1)
            own = sums[rows, classes[block]]
            sums[rows, classes[block]] = 0
            kept[by_class[block]] = own >= alpha * sums.max(axis=1) * (1 - _TIED)
        return kept
