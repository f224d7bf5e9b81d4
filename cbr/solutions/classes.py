"""Solutions that are classes."""

from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.targets import check_classes
from cbr.errors import InputError
from cbr.search import lists
from cbr.solutions.base import Solutions


class Classes(Solutions):
    """Labels that are the same or not. A target is a class's code, and an unseen class is -1."""

    task = "classification"
    noun = "label"
    score_name = "accuracy"
    combination = "a majority vote"
    if_all_alike = "has only one class"
    limitation = "these solutions are classes"
    has_classes = True

    @classmethod
    def read(cls, labels: Array, present: Mask, tolerance: float | None, **how: Any) -> Self:
        if tolerance is not None:
            raise InputError(
                "A tolerance is not for classes. Use it with task regression or solutions."
            )
        if not isinstance(how["dtype"], pd.CategoricalDtype):
            check_classes(labels[present])
        return cls(labels[present])

    def _fit(self) -> None:
        self.codes, self.classes = pd.factorize(self.labels)
        self.targets = self.codes.astype(np.float64)

    def __str__(self) -> str:
        count = len(np.unique(self.codes))
        return f"{count} class{'es' * (count != 1)}"

    def encode(self, labels: Array) -> Floats:
        codes, distinct = pd.factorize(labels)
        known = {label: code for code, label in enumerate(self.classes)}
        return np.array([known.get(label, -1) for label in distinct], dtype=np.float64)[codes]

    def decode(self, targets: Floats) -> Array:
        classes = pd.Index(self.classes, tupleize_cols=False).astype(object)  # Dates stay dates.
        return np.append(classes, [None])[targets.astype(np.int64)]

    def similarity(self, first: Floats, second: Floats) -> Floats:
        return (first == second).astype(np.float64)

    def combine(self, indices: Ints, weights: Floats | None = None) -> Floats:
        return lists.vote(indices, self.codes, weights).astype(np.float64)

    def losses(self, predicted: Floats, truth: Floats) -> Floats:
        return ((predicted != truth) | (predicted < 0)).astype(np.float64)
