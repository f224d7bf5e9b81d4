"""Editors that choose at random, and the one that chooses everything."""

import math

import numpy as np

from cbr.arrays import Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.errors import whole_number
from cbr.solutions import CLASSIFICATION, EVERY_TASK, WITH_SOLUTIONS
from maintenance.editor import BuiltIn, Voting, edit, parameters
from maintenance.editors import walks
from maintenance.editors.noise import ENN
from maintenance.editors.shrinking import vote_rule
from maintenance.sizes import Size, count_of


class KeepAll(BuiltIn):
    """Keep every case."""

    tasks = EVERY_TASK

    def select(self, cases: CaseBase) -> Mask:
        return np.ones(len(cases), dtype=bool)


@parameters
class RandomSample(Voting):
    """After ENN, keep a random sample of each class: the baseline to beat.

    ``keep`` is a count or a share of the input. Each class that ENN leaves keeps its share of
    it, and enough to win a vote if the size allows. O(n k), given the neighbour graph.
    """

    source = "baseline"
    tasks = (CLASSIFICATION,)
    concepts = ("noise", "redundancy", "random", "single_pass")

    keep: Size = "10%"
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        clean = edit(ENN(k=self.k), cases)
        order = np.random.default_rng(self.random_state).permutation(len(cases))
        priority = np.full(len(cases), np.inf)
        for code in np.unique(cases.codes[clean]):
            members = order[clean[order] & (cases.codes[order] == code)]
            priority[members] = (np.arange(len(members)) + 0.5) / len(members)
            priority[members[: self.k // 2 + 1]] = -len(members)
        chosen = order[np.argsort(priority[order], kind="stable")]
        return mask_of(chosen[: count_of(self.keep, len(cases))], len(cases))


@parameters
class RMHC(Voting):
    """From a random subset, try random swaps and keep those that solve more cases.

    ``keep`` is a count or a share; the default is a tenth, but at least k for each class. Each
    of the ``steps`` takes O(n).
    """

    source = "Skalak 1994"
    tasks = WITH_SOLUTIONS
    concepts = ("redundancy", "vote", "random", "optimisation", "iterated")

    keep: Size | None = None
    steps: int = 1000
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        total, neighbourhood, rule = len(cases), cases.neighbourhood, vote_rule(cases, self.k)
        default = max(math.ceil(total / 10), self.k * len(np.unique(cases.codes)))
        size = min(default, total - 1) if self.keep is None else count_of(self.keep, total)
        rng = np.random.default_rng(self.random_state)
        members, others = np.split(rng.permutation(total), [size])
        groups = cases.group_codes  # A case does not count as solved by its own group.
        everyone, width = np.arange(total), len(rule.voters) + 1
        listed, distances = neighbourhood.search(everyone, members, width, groups)
        fitness = cases.agree(cases.predictions(listed[:, :-1]), cases.targets).sum()
        for _ in range(whole_number("steps", self.steps, 0) if len(others) else 0):
            out, into = rng.integers(len(members)), rng.integers(len(others))
            leaving, coming = members[out], others[into]
            to_coming = neighbourhood.distances_to(coming)
            if groups is not None:
                to_coming[groups == groups[coming]] = np.inf
            solved = walks.solved_after_swap(rule, listed, distances, leaving, coming, to_coming)
            if solved > fitness:
                fitness, members[out], others[into] = solved, coming, leaving
                moved = np.flatnonzero((listed == leaving).any(1) | (to_coming <= distances[:, -1]))
                listed[moved], distances[moved] = neighbourhood.search(
                    moved, members, width, groups
                )
        return mask_of(members, total)
