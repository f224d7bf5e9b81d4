"""Class weights that make a kept set give each answer about as often as the whole does.

An editor that seeks accuracy alone lets a small class go, wherever it overlaps a large one. So the
weight of a class is raised while the kept set predicts it too seldom. That needs no held-out cases.
"""

from collections.abc import Callable

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from maintenance.context import Context

# These were set on half of the families of the classification sets.
_TOWARDS_TRUTH = 0.25  # How far a class that is too seldom the answer moves to its true share.
_FIRST_POWER = 0.2  # At first a class weighs its rarity to this power.
_LARGEST_STEP = 1.6  # The most by which one adjustment multiplies or divides a weight.
_SMOOTHING = 4  # Answers added to each count, so that a few cases cannot swing a weight.
_MOST_ASKED = 5000
# A class is near enough within this share of its answers, or within so many standard deviations.
# That number is for two classes. The worst of many classes strays further by chance.
_NEAR_ENOUGH, _BY_CHANCE = 0.12, 1.5


def shortfall(wanted: Floats, given: Floats) -> Floats:
    """Return by what to multiply each class's weight, given the answers that it wants and gets."""
    ratio = (wanted + _SMOOTHING) / (given + _SMOOTHING)
    return ratio.clip(1 / _LARGEST_STEP, _LARGEST_STEP)


def holds_shares(cases: CaseBase, context: Context) -> bool:
    """Say whether there are shares to hold. Costs that the user gave say what each should be."""
    return cases.solutions.has_classes and context.importance is None


class ClassShares:
    """How often each class should be the answer, to a sample of the cases: those ``asked``."""

    def __init__(self, cases: CaseBase, nearest: Callable[[Ints], Ints]) -> None:
        """``nearest`` gives, for some of the cases, their voters among all the others."""
        self._cases = cases
        self.asked = np.arange(0, len(cases), -(-len(cases) // _MOST_ASKED))
        voters = nearest(self.asked)
        by_whole = self._counts(cases.solutions.combine(voters))
        lacking = np.maximum(self._counts(cases.targets[self.asked]) - by_whole, 0)
        wanted = by_whole + _TOWARDS_TRUTH * lacking
        self._wanted = wanted * len(self.asked) / max(wanted.sum(), 1)
        self._rarity = len(cases) / np.maximum(cases.class_sizes, 1)

    def first_weights(self) -> Floats:
        """Return a weight for each class, to start from."""
        return self._normalised(self._rarity**_FIRST_POWER)

    def adjusted(self, weights: Floats, voters: Ints, step: float = 1) -> Floats:
        """Return better weights, given the kept cases that now vote on each one ``asked``."""
        given = self._counts(self._cases.solutions.combine(voters))
        weights = self._normalised(weights * shortfall(self._wanted, given) ** step)
        return np.minimum(weights, self._rarity)

    def imbalance(self, voters: Ints) -> float:
        """Return how far the worst class is from its share, or 0 if all are near enough."""
        given = self._counts(self._cases.solutions.combine(voters))
        by_chance = _BY_CHANCE * np.sqrt(np.log2(max(len(given), 2)) * (self._wanted + 1))
        leeway = np.maximum(_NEAR_ENOUGH * self._wanted, by_chance)
        return float(np.max(np.abs(given - self._wanted) / leeway - 1, initial=0))

    def _counts(self, answers: Floats) -> Floats:
        codes = answers[answers >= 0].astype(np.int64)
        return np.bincount(codes, minlength=len(self._cases.classes)).astype(np.float64)

    def _normalised(self, weights: Floats) -> Floats:
        return weights / np.average(weights, weights=self._cases.class_sizes)
