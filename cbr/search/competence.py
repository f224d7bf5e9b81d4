"""The competence model: who solves whom, and who misleads whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import whole_number


@dataclass(frozen=True)
class Sets:
    """One set of positions for each case, stored end to end."""

    starts: Ints
    members: Ints

    @classmethod
    def of_pairs(cls, owners: Ints, members: Ints, size: int) -> "Sets":
        """Gather ``members[i]`` into the set of ``owners[i]``."""
        starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=size))])
        return cls(starts, members[np.lexsort((members, owners))])

    @property
    def sizes(self) -> Ints:
        """The size of each set."""
        return np.diff(self.starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, case: int) -> Ints:
        case = range(len(self))[case]
        return self.members[self.starts[case] : self.starts[case + 1]]


class Competence:
    """Coverage, reachability and liability under the k-NN vote (Delany & Cunningham, 2004).

    A case that its k neighbours get right is solved by those of them that agree with it. One that
    they get wrong is a liability of those that disagree. No case is in its own sets. Takes
    O(n k log n) time, given the neighbour graph.
    """

    def __init__(self, cases: CaseBase, k: int = 3) -> None:
        self._indices = cases.neighbours(whole_number("k", k))
        agrees = cases.agree(cases.targets[self._indices], cases.targets[:, None])
        solved = cases.solved(k)[:, None]
        self._solves, self._misleads = agrees & solved, ~agrees & ~solved

    @cached_property
    def coverage(self) -> Sets:
        """For each case, the cases that it solves."""
        return self._by_neighbour(self._solves)

    @cached_property
    def reachability(self) -> Sets:
        """For each case, the cases that solve it."""
        return Sets.of_pairs(
            np.nonzero(self._solves)[0], self._indices[self._solves], len(self._indices)
        )

    @cached_property
    def liability(self) -> Sets:
        """For each case, the cases that it helps to get wrong."""
        return self._by_neighbour(self._misleads)

    def _by_neighbour(self, relation: Mask) -> Sets:
        return Sets.of_pairs(self._indices[relation], np.nonzero(relation)[0], len(self._indices))
