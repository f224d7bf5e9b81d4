"""Editors that delete cases which look wrong."""

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.search.competence import Competence
from cbr.solutions import WITH_SOLUTIONS
from maintenance.editor import BuiltIn, Voting
from maintenance.editors import walks
from maintenance.editors.shrinking import ShrinkingSet


class ENN(Voting):
    """Delete the cases that their neighbours outvote.

    All are judged before any is deleted. O(n k), given the neighbour graph.
    """

    source = "Wilson 1972"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "vote", "single_pass", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        return cases.solved(self.k)


class BatchRENN(Voting):
    """Repeat ENN until it deletes nothing.

    Unlike imbalanced-learn's, it does not stop early to spare a small class. O(n k) a round.
    """

    source = "Tomek 1976"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "vote", "iterated", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        kept = np.ones(len(cases), dtype=bool)
        while not (solved := cases.solved(self.k)).all() and solved.any():
            kept[kept] = solved
            cases = cases.subset(solved)
        return kept


class SequentialRENN(Voting):
    """Repeat ENN, deleting each outvoted case at once.

    Later cases are judged without it, so the result depends on row order. O(n k) a round.
    """

    source = "Tomek 1976, as Cummins runs it"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "vote", "iterated", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        current = ShrinkingSet(cases, self.k, track_deleted=False)
        while True:
            order = np.flatnonzero(current.alive)
            if current.walk(walks.delete_the_wrong, order).sum() == len(order):
                return current.alive


class AllKNN(Voting):
    """Delete the cases that are outvoted at any of 1 to k neighbours.

    Every test is against the unchanged cases, unlike imbalanced-learn's. O(n k²).
    """

    source = "Tomek 1976"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "vote", "single_pass", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        return np.all([cases.solved(j) for j in range(1, min(self.k, len(cases)) + 1)], axis=0)


class TomekLinks(BuiltIn):
    """Delete both of two enemies that are each other's nearest neighbour.

    O(n), given the neighbour graph.
    """

    source = "Tomek 1976"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "enemies", "single_pass", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        nearest = cases.neighbours(1)[:, 0]
        mutual = nearest[nearest] == np.arange(len(cases))
        return ~mutual | cases.agree(cases.targets[nearest], cases.targets)


class BBNR(Voting):
    """Delete the cases that cause wrong answers, unless others need them.

    The competence model is built once. Unlike in jCOLIBRI, a case does not cover itself, which
    would shield mislabelled ones. O(n k²), given the neighbour graph.
    """

    source = "Delany & Cunningham 2004"
    tasks = WITH_SOLUTIONS
    concepts = ("noise", "competence", "single_pass", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        model = Competence(cases, self.k)
        blame = model.liability.sizes
        suspects = np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)]
        return ShrinkingSet(cases, self.k, track_deleted=True).walk(
            walks.delete_the_harmless, suspects, model.coverage.starts, model.coverage.members
        )


class LSSm(BuiltIn):
    """Delete the cases that are the nearest enemy of more cases than they support.

    A case is not in its own local set. At most two passes.
    """

    source = "Leyva, González & Pérez 2015"
    concepts = ("noise", "local_set", "single_pass", "decremental")

    def select(self, cases: CaseBase) -> Mask:
        enemy, _ = cases.neighbourhood.enemies()
        _, usefulness = cases.neighbourhood.local_set_counts()
        harmfulness = np.bincount(enemy[enemy >= 0], minlength=len(cases))
        return usefulness >= harmfulness
