"""Kept sets of every size, each grown from a smaller one: the frontier of ``compact``."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.casebase import CaseBase
from cbr.targets import REGRESSION
from maintenance import scoring
from maintenance.editors.compact.search import Search
from maintenance.guards import Guards, most_typical_first

_GROWTH, _GROWTH_WHEN_LARGE, _SHRINKAGE = 1.3, 1.7, 1.25
# The search flatters its own accuracy by about this many points for each point that it keeps.
_OPTIMISM = 0.6
_HEADROOM = 6  # The points of accuracy that a larger set might still gain, in a small case base.
_SHORTFALL = 5  # The points by which a small set may well stay below all the cases.
_DESCENTS = 4
_RANDOM_SHARE = 0.6  # The share of the empty places on a new subset that chance fills.


class Frontier:
    """Subsets are computed when first needed. None depends on which others are asked for."""

    def __init__(self, cases: CaseBase, k: int, balanced: bool, seed: int, guards: Guards) -> None:
        self._cases, self._k, self._seed, self._guards = cases, min(k, len(cases)), seed, guards
        self._weights = scoring.case_weights(cases.task, cases.targets, cases.codes, balanced)
        self._search = Search(cases, self._k, self._weights / self._weights.mean(), guards)
        required = np.flatnonzero(guards.restore(cases, np.zeros(len(cases), dtype=bool)))
        self._seeds = np.append(required, _first_members(cases, self._k, required))
        self._least = len(required)
        self._subsets: list[Ints] = []

    def sizes(self) -> Iterator[int]:
        """Yield the size of each subset, up to all the cases."""
        size, total = max(self._k, self._least), len(self._cases)
        growth = _GROWTH if self._search.is_small else _GROWTH_WHEN_LARGE
        while size < total:
            yield size
            size = max(size + 1, int(size * growth))
        yield total

    def subset(self, at: int) -> Ints:
        """Return the members of a subset."""
        for height, size in zip(range(at + 1), self.sizes(), strict=False):
            if height == len(self._subsets):
                self._subsets.append(self._grown(self._subsets[-1:], size))
        return self._subsets[at]

    def of_size(self, size: int) -> Ints:
        """Return the best set found of just this size, or of the least that the guards allow."""
        size = max(size, self._least)
        below = [at for at, subset in enumerate(self.sizes()) if subset <= size]
        start = [self.subset(at) for at in below[-1:]]
        return start[0] if start and len(start[0]) == size else self._grown(start, size)

    def best(self) -> Ints:
        """Return the set with the best harmonic mean.

        Climb past it and, in a small case base, come down through it a few times: shedding the
        weakest members finds sets that adding the strongest does not.
        """
        small, total = self._search.is_small, len(self._cases)
        headroom, least = (_HEADROOM, 0.0) if small else (0.5, total / 200)
        best, most = self.subset(0), -1.0
        for at in count():
            members = self.subset(at)
            accuracy, size = self.accuracy(members), len(members)
            if (merit := self._merit(members, accuracy)) > most:
                best, most = members, merit
            ceiling = min(100, max(accuracy + headroom, self._in_reach))
            hope = scoring.harmonic_mean(100 - 100 * size / total, ceiling)
            if (hope < most and size > max(least, len(self._seeds))) or 2 * size > total:
                break
        for descent in range(_DESCENTS if small else 0):
            random = np.random.default_rng([self._seed, 0, descent])
            members = self._search.improved(best, min(total, len(best) * 3 // 2 + 2), random)
            lowest = max(self._k, self._least, len(best) * 3 // 4 if descent else len(best) // 3)
            while len(members) > lowest:
                members = self._shrunk(members, random)
                if (merit := self._merit(members, self.accuracy(members))) > most:
                    best, most = members, merit
        return best

    def accuracy(self, members: Ints) -> float:
        """Return the accuracy on all the cases, no kept case voting for itself."""
        return scoring.accuracy(self._weights, self._losses(self._search.nearest(members)[:, :-1]))

    @cached_property
    def _in_reach(self) -> float:
        """Return an accuracy that is worth climbing for, however long the subsets stay flat."""
        if self._cases.task == REGRESSION:
            return 0.0
        losses = self._losses(self._cases.neighbours(self._k))
        return scoring.accuracy(self._weights, losses) - _SHORTFALL

    def _merit(self, members: Ints, accuracy: float) -> float:
        kept = 100 * len(members) / len(self._cases)
        return float(scoring.harmonic_mean(100 - kept, max(accuracy - _OPTIMISM * kept, 0.1)))

    def _grown(self, start: list[Ints], size: int) -> Ints:
        if size == len(self._cases):
            return np.arange(size)
        members = start[0] if start and len(start[0]) >= len(self._seeds) else self._seeds[:size]
        random = np.random.default_rng([self._seed, size])
        has_classes = self._cases.task != REGRESSION
        settled = has_classes and len(members) >= 2 * len(self._seeds)
        # In a large case base, drawing draws is worth its cost only while the set lags.
        if settled and (self._search.is_small or self.accuracy(members) < self._in_reach):
            members = self._reseeded(members, size, random)
        return self._search.improved(members, size, random)

    def _reseeded(self, members: Ints, size: int, random: np.random.Generator) -> Ints:
        """Drop idle members, and draw most new ones by lot among the cases that are still wrong.

        One case alone cannot turn a vote of several, so adding only the best case at each step
        never enters a region that the set has lost.
        """
        cases = self._cases
        worth = self.worth(members)
        spare = self._guards.dispensable(cases, members[np.argsort(worth, kind="stable")])
        idle = np.intersect1d(spare, members[worth <= 0])
        wrong = self._losses(self._search.nearest(members)[:, :-1])
        members = members[~np.isin(members, idle)]
        chances = (cases.solved(self._k) + 0.02) * (wrong + 0.2) * self._weights
        draws = random.exponential(size=len(cases)) / chances
        draws[members] = np.inf
        return np.append(members, np.argsort(draws)[: int(_RANDOM_SHARE * (size - len(members)))])

    def _shrunk(self, members: Ints, random: np.random.Generator) -> Ints:
        """Drop the members whose absence costs least, and improve the rest."""
        size = max(self._k, self._least, min(len(members) - 1, int(len(members) / _SHRINKAGE)))
        while len(members) > size:
            members = members[np.argsort(self.worth(members), kind="stable")]
            going = self._guards.dispensable(self._cases, members)[: (len(members) - size + 1) // 2]
            members = members[~np.isin(members, going)]
        return self._search.improved(members, size, random)

    def worth(self, members: Ints) -> Floats:
        """Return the points of accuracy that the set would lose without each member."""
        near, worth = self._search.nearest(members), np.zeros(len(self._cases) + 1)
        now = self._losses(near[:, :-1])
        for place in range(self._k):
            without = self._losses(np.delete(near, place, axis=1))
            np.add.at(worth, near[:, place], self._weights * (without - now))
        return worth[members]

    def _losses(self, near: Ints) -> Floats:
        cases = self._cases
        predicted = np.nan_to_num(cases.predictions(near), nan=cases.targets.mean())
        return scoring.losses_of(cases.task, predicted, cases.targets)


def _first_members(cases: CaseBase, k: int, present: Ints) -> Ints:
    """Return the most typical case of each absent class, largest first, or k along the target."""
    if cases.task == REGRESSION:
        order = np.argsort(cases.targets, kind="stable")
        return np.setdiff1d(order[((np.arange(k) + 0.5) * len(order) / k).astype(int)], present)
    order = most_typical_first(cases, ~np.isin(cases.codes, cases.codes[present]))
    firsts = order[np.sort(np.unique(cases.codes[order], return_index=True)[1])]
    return firsts[np.argsort(-cases.class_sizes[cases.codes[firsts]], kind="stable")]
