"""Editors that delete redundant cases by their local sets: all that is nearer than an enemy."""

import numpy as np

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.search.clusters import BLOCK, cluster_centres, first_come
from maintenance.chains import Classic
from maintenance.editor import BuiltIn, Editor, edit
from maintenance.editors.noise import ENN, LSSm, SequentialRENN


class ICFRedundancy(BuiltIn):
    """Delete the cases that more cases solve than they solve, until there are none.

    A case goes when its own local set is larger than the number of local sets that hold it.
    About two passes, on a set that shrinks.
    """

    source = "Brighton & Mellish 2002"
    concepts = ("redundancy", "local_set", "iterated", "decremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        kept = np.ones(len(cases), dtype=bool)
        while True:
            reachability, coverage = cases.neighbourhood.local_set_counts()
            staying = reachability <= coverage
            if staying.all():
                return kept
            kept[kept] = staying
            cases = cases.subset(staying)


class ICF(Classic):
    """Sequential RENN, then the redundancy step of ICF."""

    source = "Brighton & Mellish 2002, as Cummins runs it"

    def parts(self) -> list[Editor]:
        return [SequentialRENN(k=self.k), ICFRedundancy()]


class ICFWithENN(Classic):
    """ENN, then the redundancy step of ICF."""

    source = "Brighton & Mellish 2002"

    def parts(self) -> list[Editor]:
        return [ENN(k=self.k), ICFRedundancy()]


def _blocks(order: Ints) -> list[Ints]:
    return [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]


class LSBo(BuiltIn):
    """After LSSm, keep the cases on the border: those with no kept case in their local set.

    Small local sets go first. About three passes.
    """

    source = "Leyva, González & Pérez 2015"
    concepts = ("noise", "redundancy", "local_set", "single_pass", "incremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        smooth = edit(LSSm(), cases)
        neighbourhood = cases.subset(smooth).neighbourhood
        (sizes, _), (_, radius) = neighbourhood.local_set_counts(), neighbourhood.enemies()
        kept = np.zeros(len(neighbourhood), dtype=bool)
        for block in _blocks(np.argsort(sizes, kind="stable")):
            _, to_kept = neighbourhood.search(block, np.flatnonzero(kept), 1)
            block = block[to_kept[:, 0] >= radius[block]]
            kept[first_come(block, radius[block] > neighbourhood.distances(block, block).T)] = True
        return mask_of(np.flatnonzero(smooth)[kept], len(cases))


class LSCo(BuiltIn):
    """After LSSm, keep the centres of clusters: the cases in no kept case's local set.

    Large local sets go first. About one case a cluster is left, too few for a vote. About three
    passes.
    """

    source = "Leyva, González & Pérez 2015"
    only_1nn = True
    concepts = ("noise", "redundancy", "local_set", "single_pass", "incremental", "centre")

    def select(self, cases: CaseBase) -> Mask:
        smooth = edit(LSSm(), cases)
        kept = cluster_centres(cases.subset(smooth).neighbourhood)
        return mask_of(np.flatnonzero(smooth)[kept], len(cases))


class MSS(BuiltIn):
    """Keep, for each case, the member of its local set that is nearest to an enemy.

    The published walk keeps a case when it is the first to serve some other, which comes to the
    same. Two passes.
    """

    source = "Barandela, Ferri & Sánchez 2005"
    concepts = ("redundancy", "local_set", "single_pass", "incremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        order = np.argsort(cases.neighbourhood.enemies()[1], kind="stable")
        turn = np.argsort(order)
        first_server = turn.copy()  # Every case serves itself.
        for served, servers, inside in cases.neighbourhood.local_sets():
            turns = np.broadcast_to(turn[servers], inside.shape)
            earliest = turns.min(axis=1, where=inside, initial=len(cases))
            first_server[served] = np.minimum(first_server[served], earliest)
        return mask_of(order[first_server], len(cases))
