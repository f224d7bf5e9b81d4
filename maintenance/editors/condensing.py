"""Editors that start from one case a class, and add the cases that those get wrong."""

import numpy as np

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.search import lists
from cbr.solutions import CLASSIFICATION, WITH_SOLUTIONS
from maintenance.editor import BuiltIn, Voting
from maintenance.editors import walks
from maintenance.editors.shrinking import vote_rule

_BLOCK = 192


class CNN(Voting):
    """Store each case that the store so far gets wrong, until it gets all the others right.

    Seeded with the first row of each class and not shuffled, so it is repeatable. Each case
    is compared once with each stored one.
    """

    source = "Hart 1968"
    tasks = WITH_SOLUTIONS
    concepts = ("redundancy", "vote", "iterated", "incremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        neighbourhood, rule = cases.neighbourhood, vote_rule(cases, self.k)
        store = mask_of(np.unique(cases.codes, return_index=True)[1], len(cases))
        stored, width = np.flatnonzero(store), len(rule.voters)
        listed, distances = np.full((len(cases), width), -1), np.full((len(cases), width), np.inf)
        met = dict.fromkeys(range(0, len(cases), _BLOCK), 0)  # How much of the store, by block.
        while min(met.values()) < len(stored):
            for start in met:
                block = start + np.flatnonzero(~store[start : start + _BLOCK])
                new, met[start] = stored[met[start] :], len(stored)
                if len(block) == 0 or len(new) == 0:
                    continue
                found = neighbourhood.search(block, new, width)
                listed[block], distances[block] = lists.merged(
                    (listed[block], distances[block]), found
                )
                wrong = ~cases.agree(cases.predictions(listed[block]), cases.targets[block])
                if wrong.any():
                    rest = block[wrong.argmax() :]
                    among = neighbourhood.distances(rest, rest)
                    walks.store_the_wrong(rule, rest, listed[rest], distances[rest], among, store)
                    stored = np.append(stored, rest[store[rest]])
        return store


class FCNN(BuiltIn):
    """From each class's most central case, add the nearest enemy in each kept case's cell.

    This is FCNN1. Where a class has no mean (nominal or missing values, or the user's own
    metric) the seed is its medoid. Each round compares every case with the new ones.
    """

    source = "Angiulli 2007"
    only_1nn = True
    tasks = (CLASSIFICATION,)
    concepts = ("redundancy", "enemies", "iterated", "incremental", "border")

    def select(self, cases: CaseBase) -> Mask:
        kept = np.zeros(len(cases), dtype=bool)
        owner, distance = np.zeros(len(cases), dtype=np.int64), np.full(len(cases), np.inf)
        new = np.array([_central(cases, code) for code in np.unique(cases.codes)])
        while len(new):
            kept[new] = True
            others = np.flatnonzero(~kept)
            found, apart = (each[:, 0] for each in cases.neighbourhood.search(others, new, 1))
            level = (apart == distance[others]) & (found < owner[others])
            nearer = (apart < distance[others]) | level
            owner[others[nearer]], distance[others[nearer]] = found[nearer], apart[nearer]
            wrong = others[cases.codes[owner[others]] != cases.codes[others]]
            wrong = wrong[np.argsort(distance[wrong], kind="stable")]
            new = wrong[np.unique(owner[wrong], return_index=True)[1]]
        return kept


def _central(cases: CaseBase, code: int) -> int:
    members = np.flatnonzero(cases.codes == code)
    values = cases.values[members]
    if cases.measures_values and not cases.table.nominal.any() and not np.isnan(values).any():
        nearest, _ = cases.subset(cases.codes == code).retrieve_values(values.mean(0)[None], 1)
        return int(members[nearest[0, 0]])
    blocks: list[Ints] = np.array_split(members, max(1, len(members) ** 2 // 2**22))
    totals = [cases.neighbourhood.distances(members, block).sum(axis=0) for block in blocks]
    return int(members[np.concatenate(totals).argmin()])
