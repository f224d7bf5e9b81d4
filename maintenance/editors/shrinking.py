"""A set of cases that loses one member at a time, with exact neighbours throughout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.editors import walks
from maintenance.editors.limits import MOST_CASES_FOR_A_MATRIX

# A list this close to running short is refilled along with one that has, to make refills rare.
_MARGIN = 3


def vote_rule(cases: CaseBase, k: int) -> walks.VoteRule:
    """Return the k-NN rule of a case base in the form that the walks take."""
    voters = np.empty(min(k, len(cases)), dtype=np.int64)
    solutions, targets, similarities = cases.solutions, np.array(cases.targets), np.zeros((0, 0))
    if not solutions.are_scalar:
        distinct, codes = np.unique(targets, return_inverse=True)
        if len(distinct) > MOST_CASES_FOR_A_MATRIX:
            raise InputError(
                f"This editor takes at most {MOST_CASES_FOR_A_MATRIX:,} different solutions, and "
                f"there are {len(distinct):,}. Choose another, such as exemplars, enn or crr."
            )
        targets, similarities = (
            codes.astype(np.float64),
            solutions.similarity(distinct[:, None], distinct),
        )
    return walks.VoteRule(
        targets=targets,
        tolerance=solutions.tolerance,
        numeric=solutions.is_averaged,
        similarities=similarities.astype(np.float32),
        voters=voters,
    )


class ShrinkingSet:
    """Keeps, for each case, a list that holds at least its k + 1 nearest living neighbours.

    Deleted cases keep their lists only if ``track_deleted``.
    """

    def __init__(
        self, cases: CaseBase, k: int, alive: Mask | None = None, *, track_deleted: bool
    ) -> None:
        self._neighbourhood = cases.neighbourhood
        self._track_deleted = track_deleted
        self.rule = vote_rule(cases, k)
        self._needed = len(self.rule.voters) + 1
        self.alive = np.ones(len(cases), dtype=bool) if alive is None else alive.copy()
        indices = cases.neighbourhood.known_lists(self._needed + _MARGIN + 1)
        self.lists = walks.Lists(
            alive=self.alive,
            indices=indices,
            spare=((indices >= 0) & self.alive[indices]).sum(axis=1) - self._needed,
            starts=np.empty(len(cases) + 1, dtype=np.int64),
            associates=np.empty(indices.size, dtype=np.int64),
        )
        self.refill()

    def refill(self) -> None:
        """Search again for the cases whose lists are short, or nearly so."""
        indices, spare = self.lists.indices, self.lists.spare
        tracked = np.ones_like(self.alive) if self._track_deleted else self.alive
        short, living = np.flatnonzero(tracked & (spare < _MARGIN)), np.flatnonzero(self.alive)
        length, plenty = indices.shape[1], 2 * len(indices)
        indices[short] = self._neighbourhood.search(short, living, length)[0]
        holds_everyone = len(living) - self.alive[short] <= length
        spare[short] = np.where(holds_everyone, plenty, length - self._needed)
        spare[~tracked] = plenty
        walks.index_associates(self.lists, np.flatnonzero(tracked), length)

    def walk(self, steps: Callable[..., int], order: Ints, *arguments: Any) -> Mask:
        """Take a walk of ``walks`` through ``order``, and return who is left."""
        reached = 0
        while reached < len(order):
            reached = steps(self.lists, self.rule, order, reached, *arguments)
            if self.lists.spare.min() < 0:
                self.refill()
        return self.alive
