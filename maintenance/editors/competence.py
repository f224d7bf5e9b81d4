"""Editors that delete the cases which the vote of the others can do without."""

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.search.competence import Competence
from cbr.solutions import WITH_SOLUTIONS
from maintenance.chains import Classic
from maintenance.editor import Editor, Voting, edit
from maintenance.editors import walks
from maintenance.editors.noise import BBNR, ENN, SequentialRENN
from maintenance.editors.shrinking import ShrinkingSet


class CRR(Voting):
    """Keep the cases that cover least first, and delete what they cover.

    A kept case stays kept, unlike in jCOLIBRI. O(n k log n), given the neighbour graph.
    """

    source = "Delany & Cunningham 2004"
    tasks = WITH_SOLUTIONS
    concepts = ("redundancy", "competence", "single_pass", "incremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        coverage = Competence(cases, self.k).coverage
        kept, struck_out = np.zeros((2, len(cases)), dtype=bool)
        for case in np.argsort(coverage.sizes, kind="stable").tolist():
            if not struck_out[case]:
                kept[case] = True
                struck_out[coverage[case]] = True
        return kept


class CBE(Classic):
    """BBNR, then CRR."""

    source = "Delany & Cunningham 2004"
    tasks = WITH_SOLUTIONS

    def parts(self) -> list[Editor]:
        return [BBNR(k=self.k), CRR(k=self.k)]


class RCRedundancy(Voting):
    """Keep the case of highest relative coverage, delete what it covers, and repeat.

    The model is rebuilt on the remaining pool each round, and scores within 1e-9 tie. About one
    pass, and O(n) for each kept case.
    """

    source = "McKenna & Smyth 2000"
    tasks = WITH_SOLUTIONS
    concepts = ("redundancy", "competence", "iterated", "incremental", "centre")

    def select(self, cases: CaseBase) -> Mask:
        pool = ShrinkingSet(cases, self.k, track_deleted=False)
        scores, solvers = (
            np.zeros(len(cases)),
            np.full((len(cases), len(pool.rule.voters) + 1), -1),
        )
        stale, kept = np.ones(len(cases), dtype=bool), np.zeros(len(cases), dtype=bool)
        while not walks.keep_the_best_covers(pool.lists, pool.rule, scores, solvers, stale, kept):
            pool.refill()
        return kept


class RC(Classic):
    """Sequential RENN, then the redundancy step of RC."""

    source = "McKenna & Smyth 2000"
    tasks = WITH_SOLUTIONS

    def parts(self) -> list[Editor]:
        return [SequentialRENN(k=self.k), RCRedundancy(k=self.k)]


class DROP3(Voting):
    """After ENN, delete each case that its associates do as well without, farthest first.

    Cases that ENN deleted still count as associates. About two passes.
    """

    source = "Wilson & Martinez 2000"
    concepts = ("noise", "redundancy", "vote", "single_pass", "decremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        clean = edit(ENN(k=self.k), cases)
        _, radius = cases.subset(clean).neighbourhood.enemies()
        order = np.flatnonzero(clean)[np.argsort(-radius, kind="stable")]
        current = ShrinkingSet(cases, self.k, clean, track_deleted=True)
        return current.walk(walks.delete_the_unhelpful, order)
