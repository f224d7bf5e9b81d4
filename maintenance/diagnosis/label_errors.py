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
_SHRINKAGE_OF_PRONENESS = 0.5  # In wrong labels.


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
    confusions = suspicions.confusions()
    itself = _own_part(suspicions, block, expected.shape[1])
    with_this_label = confusions[suspicions.labels[block]].toarray() - itself
    with_any_label = confusions.sum(axis=0) - itself
    return (with_this_label + _SHRINKAGE * expected) / (with_any_label + _SHRINKAGE)


def proneness(suspicions: Suspicions, block: Ints) -> Floats:
    """Return, by case and true class, how many times the usual share of labels that class loses.

    People's mistakes crowd into a few classes, where a doubt then deserves more belief.
    """
    confusions = suspicions.confusions()
    lost, gained = confusions.sum(axis=0), confusions.sum(axis=1)
    true_sizes = np.bincount(suspicions.labels) + lost - gained
    usual = lost.sum() * true_sizes / true_sizes.sum()
    lost_but_for_this = lost - _own_part(suspicions, block, len(lost))
    return (lost_but_for_this + _SHRINKAGE_OF_PRONENESS) / (usual + _SHRINKAGE_OF_PRONENESS)


def _own_part(suspicions: Suspicions, block: Ints, classes: int) -> Floats:
    """Return what each case adds to the counts. Left in, a doubt would be evidence for itself."""
    part = np.zeros((len(block), classes))
    part[np.arange(len(block)), suspicions.suggested[block]] = suspicions.chances[block]
    return part
