"""What every kind of solutions can do."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask, frozen
from cbr.cases.targets import as_labels


class Solutions(ABC):
    """The solutions of some cases: when two agree, how they combine, and what a mistake costs.

    Attributes
    ----------
    labels
        Each case's solution, as the user gave it.
    targets
        The same as one number each, which is what the methods take and the kernels read.
    classes, codes
        The strata that folds, samples and guards respect, and each case's position among them.
        Solutions that are not classes make one stratum.
    tolerance
        How far apart two solutions may be and still agree.
    """

    task: ClassVar[str]
    noun: ClassVar[str]  # What a message calls one solution.
    score_name: ClassVar[str]  # What ``100 - loss_weights @ losses`` is called.
    combination: ClassVar[str]  # Completes "with k = 3 and ...", if all count the same.
    if_all_alike: ClassVar[str]  # Completes "The target ...".
    limitation: ClassVar[str]  # Why something that is for other tasks cannot be used.
    are_present: ClassVar[bool] = True
    are_free_form: ClassVar[bool] = False  # Whether they are known only by their similarity.
    has_classes: ClassVar[bool] = False  # Whether there can be figures and costs by class.
    is_averaged: ClassVar[bool] = False  # Whether neighbours' targets combine by their mean.

    def __init__(self, labels: Array, tolerance: float | None = None) -> None:
        self.labels, self.given_tolerance = frozen(labels), tolerance
        self.codes: Ints = np.zeros(len(labels), dtype=np.int64)
        self.classes: Array = np.array([None])
        self.targets: Floats = np.zeros(len(labels))
        self.tolerance = 0.0
        self._fit()
        for array in (self.codes, self.classes, self.targets):
            frozen(array)

    @classmethod
    def as_labels(cls, y: Any, keys: Array | None) -> Array:
        """Return a user's ``y`` with one entry for each case. ``keys`` orders a mapping."""
        return as_labels(y, keys)

    @classmethod
    @abstractmethod
    def read(cls, labels: Array, present: Mask, tolerance: float | None, **how: Any) -> Self:
        """Return the ``present`` ones of some labels, or refuse them as not of this kind.

        ``how`` holds the ``dtype`` of y, and the user's ``similarity`` and sentence ``model``.
        """

    @abstractmethod
    def _fit(self) -> None:
        """Work out the other attributes from the labels."""

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def are_scalar(self) -> bool:
        """Whether ``targets`` say all, so that a kernel can compare and combine them by itself."""
        return self.has_classes or self.is_averaged

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Ints) -> Self:
        """Return some of the solutions, coded afresh."""
        return type(self)(self.labels[positions], self.given_tolerance)

    def subset(self, positions: Ints) -> Self:
        """Return some of the solutions, with the same classes and tolerance."""
        part = copy.copy(self)
        part.labels, part.codes = frozen(self.labels[positions]), frozen(self.codes[positions])
        part.targets = frozen(self.targets[positions])
        return part

    @abstractmethod
    def encode(self, labels: Array) -> Floats:
        """Return other cases' labels in the units of ``targets``."""

    @abstractmethod
    def decode(self, targets: Floats) -> Array:
        """Undo ``encode``. No answer becomes None, or NaN among numbers."""

    def shown(self, labels: Array) -> Array:
        """Return labels as a table should hold them."""
        return labels

    def agree(self, first: Floats, second: Floats) -> Mask:
        """Say where two arrays of targets are close enough to count as the same solution."""
        return np.abs(first - second) <= self.tolerance

    def contradict(self, first: Floats, second: Floats) -> Mask:
        """Say where two arrays of targets could not both be right for one problem."""
        return ~self.agree(first, second)

    @abstractmethod
    def similarity(self, first: Floats, second: Floats) -> Floats:
        """Return how alike two arrays of targets are, where 1 is the same."""

    @abstractmethod
    def combine(self, indices: Ints, weights: Floats | None = None) -> Floats:
        """Return the target that each list of neighbours proposes. A list may end in -1."""

    @abstractmethod
    def losses(self, predicted: Floats, truth: Floats) -> Floats:
        """Return what each answer costs."""

    def loss_weights(self, truth: Floats, importance: Floats | None = None) -> Floats:
        """Return the weights for which ``100 - weights @ losses`` is the score in percent."""
        importance = np.ones(len(truth)) if importance is None else importance
        return 100 * importance / importance.sum()

    def as_vectors(self) -> Floats:
        """Return a row for each case, such that the variance of rows is that of the solutions."""
        return np.eye(len(self.classes))[self.codes]

    def standardised(self) -> Floats:
        """Return the targets in units that suit single precision and gradient descent."""
        return self.targets

    def fingerprints(self, hashes: Array) -> Array:
        """Return a number for each solution that does not depend on how it is spelled.

        A solution enters by the ``hashes`` of the cases that have it.
        """
        distinct, codes = np.unique(self.targets, return_inverse=True)
        sums = np.zeros(len(distinct), dtype=np.uint64)
        np.add.at(sums, codes, hashes)
        return sums[codes]

    def dealing_order(self, folds: int) -> Ints:
        """Return the order in which to deal shuffled cases, so that all folds are alike."""
        return np.argsort(self.codes, kind="stable")

    def extremes(self) -> Ints:
        """Return the positions of a very few solutions that decide the score, if any do."""
        return np.zeros(0, dtype=np.int64)
