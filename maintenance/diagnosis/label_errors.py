"""The ways in which a label goes wrong.

Each gives, by case and true class, the probability that a wrong label would be the one that the
case has. That is 0 where the true class is the label.

- By *accident*: any other class is as likely as the next.
- By *resemblance*: the label is a class that this one case looks like.
- By *confusion*: the label is one that the whole class tends to get. This is a row of the noise
  transition matrix, learned from the other suspects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cbr.arrays import Floats, Ints

USUAL_MIX = np.array([3, 1, 1]) / 5  # Accident, resemblance, confusion.
# A row of the matrix is shrunk towards the other two ways, as if by this many cases.
_SHRINKAGE = 1.0
_ACCIDENTS_IN_SHRINKAGE = 0.3


@dataclass(frozen=True, kw_only=True)
class Suspicions:
    """For each case: its label, its likeliest other class, and the chance that this is true."""

    labels: Ints
    suggested: Ints
    chances: Floats

    def confusions(self) -> csr_array:
        """Return the expected number of wrong labels, by label and true class."""
        classes = self.labels.max() + 1
        return csr_array((self.chances, (self.labels, self.suggested)), shape=(classes, classes))


def ways_to_err(suspicions: Suspicions, block: Ints, resemblance: Floats) -> Floats:
    """Return the probability of each case's label, by way, case and true class."""
    own = np.arange(len(block)), suspicions.labels[block]
    accident = np.full(resemblance.shape, 1 / (resemblance.shape[1] - 1))
    of_other_classes = resemblance.sum(axis=1, keepdims=True) - resemblance
    by_resemblance = resemblance[own][:, None] / of_other_classes
    expected = _ACCIDENTS_IN_SHRINKAGE * accident + (1 - _ACCIDENTS_IN_SHRINKAGE) * by_resemblance
    ways = np.stack([accident, by_resemblance, _by_confusion(suspicions, block, expected)])
    ways[:, *own] = 0
    return ways


def _by_confusion(suspicions: Suspicions, block: Ints, expected: Floats) -> Floats:
    """Each case is left out of the counts, or a doubt would be evidence for itself."""
    confusions = suspicions.confusions()
    itself = np.zeros(expected.shape)
    itself[np.arange(len(block)), suspicions.suggested[block]] = suspicions.chances[block]
    with_this_label = confusions[suspicions.labels[block]].toarray() - itself
    with_any_label = confusions.sum(axis=0) - itself
    return (with_this_label + _SHRINKAGE * expected) / (with_any_label + _SHRINKAGE)
