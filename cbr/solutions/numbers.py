"""Solutions that are numbers."""

from typing import Any, Self

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.targets import as_numbers
from cbr.search import lists
from cbr.solutions.base import Solutions

# Targets are extreme if this share of the cases makes this share of the variance.
_EXTREME_CASES, _EXTREME_VARIANCE = 0.005, 0.9
_LEAST_TO_TELL = 30


class Numbers(Solutions):
    """Quantities. By default two agree within half a standard deviation; the loss is squared."""

    task = "regression"
    noun = "target"
    score_name = "R squared"
    combination = "their plain mean"
    if_all_alike = "is constant"
    limitation = "these solutions are numbers"
    is_averaged = True

    @classmethod
    def read(cls, labels: Array, present: Mask, tolerance: float | None, **how: Any) -> Self:
        return cls(as_numbers(np.where(present, labels.astype(object), 0))[present], tolerance)

    def _fit(self) -> None:
        self.targets, given = self.labels, self.given_tolerance
        self.tolerance = float(self.targets.std() / 2 if given is None else given)

    def __str__(self) -> str:
        return "numeric target"

    def encode(self, labels: Array) -> Floats:
        return np.asarray(labels, dtype=np.float64)

    def decode(self, targets: Floats) -> Array:
        return targets

    def similarity(self, first: Floats, second: Floats) -> Floats:
        return 1 - np.abs(first - second) / (np.ptp(self.targets) or 1)

    def combine(self, indices: Ints, weights: Floats | None = None) -> Floats:
        return lists.average(indices, self.targets, weights)

    def losses(self, predicted: Floats, truth: Floats) -> Floats:
        return (np.where(np.isnan(predicted), self.targets.mean(), predicted) - truth) ** 2

    def loss_weights(self, truth: Floats, importance: Floats | None = None) -> Floats:
        importance = np.ones(len(truth)) if importance is None else importance
        spread = importance @ (truth - np.average(truth, weights=importance)) ** 2
        return 100 * importance / max(float(spread), 1e-200)

    def as_vectors(self) -> Floats:
        return self.targets[:, None]

    def standardised(self) -> Floats:
        return (self.targets - self.targets.mean()) / (self.targets.std() or 1)

    def fingerprints(self, hashes: Array) -> Array:
        """A number enters by its rank, so its units do not matter."""
        return np.unique(self.targets, return_inverse=True)[1].astype(np.uint64)

    def dealing_order(self, folds: int) -> Ints:
        """Go along the target. Within each round of the deal, follow the shuffle."""
        order = np.argsort(self.targets, kind="stable")
        return order[np.lexsort((order, np.arange(len(self)) // folds))]

    def extremes(self) -> Ints:
        if len(self) < _LEAST_TO_TELL:
            return super().extremes()
        squares = (self.targets - np.median(self.targets)) ** 2
        largest = np.argsort(-squares, kind="stable")[: max(3, int(_EXTREME_CASES * len(self)))]
        enough = np.flatnonzero(np.cumsum(squares[largest]) > _EXTREME_VARIANCE * squares.sum())
        return largest[: enough[0] + 1 if len(enough) else 0]
