"""Cases that have no solutions, and are only retrieved."""

from typing import Any, Self

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.errors import InputError
from cbr.solutions.base import Solutions


class NoSolutions(Solutions):
    """Any case answers any query, and the loss is how unlike the query the nearest one is."""

    task = "retrieval"
    noun = "match"
    score_name = "similarity of the nearest match"
    combination = "the nearest of them"
    limitation = "these cases have no solutions to judge them by"
    are_present = False

    @classmethod
    def read(cls, labels: Array, present: Mask, tolerance: float | None, **how: Any) -> Self:
        raise InputError(f"The task {cls.task!r} is for cases with no solutions. Leave out y.")

    def _fit(self) -> None:
        """There is nothing to work out."""

    def __str__(self) -> str:
        return "no solutions"

    def encode(self, labels: Array) -> Floats:
        return np.zeros(len(labels))

    def decode(self, targets: Floats) -> Array:
        return np.full(len(targets), None)

    def similarity(self, first: Floats, second: Floats) -> Floats:
        return np.ones(np.broadcast(first, second).shape)

    def combine(self, indices: Ints, weights: Floats | None = None) -> Floats:
        return np.zeros(len(indices))

    def losses(self, predicted: Floats, truth: Floats) -> Floats:
        return np.zeros(np.broadcast(predicted, truth).shape)
