"""The evidence for each case's true class. No case is evidence for its own label."""

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from maintenance.diagnosis.second_opinions import FOREST, KERNEL, LOGISTIC

NEIGHBOURS = 32
_RESEMBLANCE_REACH = 3.0
_LEAST_RESEMBLANCE = 1e-4

# The weight that each kind of evidence is expected to have, before it is fitted.
_WEIGHT_OF_VOTES = {2.0: 0.1, 10.0: 0.2}  # By reach: the rank at which a vote fades to 1/e.
_WEIGHT_OF_OPINION = {KERNEL: 0.3, LOGISTIC: 0.4, FOREST: 0.8}
_WEIGHT_OF_ALL_SHARES = 1.8  # The votes and opinions that there are share this between them.
_WEIGHT_OF_NEARNESS, _WEIGHT_OF_SIZE = 2.0, -0.3
_FIRMNESS, _FIRMNESS_OF_NEARNESS = 4.0, 0.4  # One over the variance of that expectation.

# The share that is granted to a class with no votes, or with no probability.
_LEAST_VOTE = 0.03
_LEAST_OPINION = {KERNEL: 0.05, LOGISTIC: 0.01, FOREST: 0.01}


class ClassEvidence:
    """The neighbours' votes and nearness, the classifiers' opinions, and the classes' sizes.

    A neighbour counts as far as its own label is trusted. ``usual_weights`` and ``firmness`` are
    the mean and precision of a normal prior on the weight of each kind of evidence.
    """

    def __init__(self, cases: CaseBase, opinions: dict[str, Floats]) -> None:
        self._codes, self._sizes, self._opinions = cases.codes, cases.class_sizes, opinions
        self._indices, self._distances = cases.neighbourhood.graph(NEIGHBOURS)
        shares = np.array([*_WEIGHT_OF_VOTES.values(), *map(_WEIGHT_OF_OPINION.get, opinions)])
        shares *= _WEIGHT_OF_ALL_SHARES / shares.sum()
        self.usual_weights = np.array([*shares, _WEIGHT_OF_SIZE, _WEIGHT_OF_NEARNESS])
        self.firmness = np.array([_FIRMNESS] * (len(shares) + 1) + [_FIRMNESS_OF_NEARNESS])

    def of(self, block: Ints, trust: Floats) -> Floats:
        """Return the evidence by kind, case and class."""
        votes = [self._votes(block, trust, reach) + _LEAST_VOTE for reach in _WEIGHT_OF_VOTES]
        opinions = [each[block] + _LEAST_OPINION[name] for name, each in self._opinions.items()]
        sizes = np.broadcast_to(self._sizes, votes[0].shape)
        return np.stack([*map(np.log, [*votes, *opinions, sizes]), self._nearness(block, trust)])

    def resemblance(self, block: Ints, trust: Floats) -> Floats:
        """Return, by case and class, how much the case looks like one of that class: above 0."""
        return self._votes(block, trust, _RESEMBLANCE_REACH) + _LEAST_RESEMBLANCE

    def _votes(self, block: Ints, trust: Floats, reach: float) -> Floats:
        indices = self._indices[block]
        votes = np.exp(-np.arange(indices.shape[1]) / reach) * trust[indices]
        return self._by_class(np.add, indices, votes / votes.sum(axis=1, keepdims=True))

    def _nearness(self, block: Ints, trust: Floats) -> Floats:
        """Return how near each class comes: 1 if it touches, and 0 at the last neighbour."""
        indices, distances = self._indices[block], self._distances[block]
        farthest = np.maximum(distances[:, -1:], 1e-100)
        return self._by_class(np.maximum, indices, (1 - distances / farthest) * trust[indices])

    def _by_class(self, combine: np.ufunc, indices: Ints, values: Floats) -> Floats:
        count, classes = len(indices), len(self._sizes)
        cells = np.arange(count)[:, None] * classes + self._codes[indices]
        combined = np.zeros(count * classes)
        combine.at(combined, cells.ravel(), values.ravel())
        return combined.reshape(count, classes)
