"""Solutions with a similarity: repairs, answers, plans."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.errors import InputError
from cbr.solutions.base import Solutions
from cbr.solutions.spaces import ByFunction, SolutionSpace, Vectors, space_for

_TIE = 1e-6  # Similarities are rounded to single precision.


class SimilarSolutions(Solutions):
    """Texts, vectors, sets or anything else. A target is a solution's number in the ``space``.

    The loss is one less the similarity. By default two solutions agree if it is at most half of
    what it is between two drawn at random. The score runs from that chance level, 0, to 100.
    """

    task = "solutions"
    noun = "solution"
    score_name = "solution quality"
    combination = "the most central of their solutions"
    if_all_alike = "has only one solution"
    are_free_form = True
    limitation = "these solutions are only more or less alike, so there are no classes or enemies"

    def __init__(self, labels: Array, space: SolutionSpace, tolerance: float | None = None) -> None:
        self.space = space
        super().__init__(labels, tolerance)

    @classmethod
    def as_labels(cls, y: Any, keys: Array | None) -> Array:
        """Each row of a matrix is one solution. A blank text or a vector of NaN is none."""
        if isinstance(y, pd.Series | Mapping) or y is None:
            labels = super().as_labels(y, keys)
        else:
            rows = y.to_numpy() if hasattr(y, "to_numpy") else y
            rows = rows[:, 0] if getattr(rows, "shape", ())[1:] == (1,) else rows
            labels = np.fromiter(rows, dtype=object)
        return np.where([_is_blank(each) for each in labels], np.array(None), labels)

    @classmethod
    def read(cls, labels: Array, present: Mask, tolerance: float | None, **how: Any) -> Self:
        labels, function = labels[present], how["similarity"]
        if function is not None and not callable(function):
            raise InputError("solution_similarity must be a function of two solutions.")
        space = space_for(labels, how["model"]) if function is None else ByFunction(function)
        return cls(labels, space, tolerance)

    def _fit(self) -> None:
        self.targets = self.encode(self.labels)
        self.loss_by_chance = max(1 - self.space.chance(self.targets.astype(np.int64)), _TIE)
        given = self.given_tolerance
        self.tolerance = float(self.loss_by_chance / 2 if given is None else given)

    def __str__(self) -> str:
        return f"{len(np.unique(self.targets)):,} different solutions"

    def take(self, positions: Ints) -> Self:
        """The chance level is a unit of measurement, so a part keeps that of the whole."""
        return self.subset(positions)

    def encode(self, labels: Array) -> Floats:
        return self.space.numbered(labels).astype(np.float64)

    def decode(self, targets: Floats) -> Array:
        known = self.space.solutions
        return np.fromiter((known[at] if at >= 0 else None for at in targets.astype(int)), object)

    def shown(self, labels: Array) -> Array:
        """A vector says nothing to a reader, so its number stands for it."""
        if type(self.space) is not Vectors:
            return labels
        numbers = (None if each is None else self.space.numbered([each])[0] for each in labels)
        return np.array([None if each is None else f"vector {each}" for each in numbers], object)

    def agree(self, first: Floats, second: Floats) -> Mask:
        return (first >= 0) & (1 - self.similarity(first, second) <= self.tolerance)

    def contradict(self, first: Floats, second: Floats) -> Mask:
        differ = self.space.differ_in_detail(_numbers(first), _numbers(second))
        return differ | ~self.agree(first, second)

    def similarity(self, first: Floats, second: Floats) -> Floats:
        if first.shape[1:] == (1,) and second.ndim == 1:
            return self.space.block(_numbers(first), _numbers(second))
        first, second = np.broadcast_arrays(first, second)
        return self.space.similarities(_numbers(first), _numbers(second)).reshape(first.shape)

    def combine(self, indices: Ints, weights: Floats | None = None) -> Floats:
        """Propose the listed solution that is most like the others. The nearest wins a tie."""
        listed = np.where(indices >= 0, self.targets[indices], -1)
        shares = (indices >= 0) * (1.0 if weights is None else weights)
        centrality = np.zeros(listed.shape)
        for place in range(listed.shape[1]):
            centrality += shares[:, [place]] * self.similarity(listed, listed[:, [place]])
        centrality[indices < 0] = -np.inf
        is_central = centrality >= centrality.max(axis=1, keepdims=True) - _TIE
        return listed[np.arange(len(listed)), is_central.argmax(axis=1)]

    def losses(self, predicted: Floats, truth: Floats) -> Floats:
        return np.where(predicted >= 0, 1 - self.similarity(predicted, truth), self.loss_by_chance)

    def loss_weights(self, truth: Floats, importance: Floats | None = None) -> Floats:
        return super().loss_weights(truth, importance) / self.loss_by_chance


def _numbers(targets: Floats) -> Ints:
    return targets.ravel().clip(0).astype(np.int64)


def _is_blank(solution: object) -> bool:
    if isinstance(solution, np.ndarray) and solution.dtype.kind == "f":
        return bool(np.isnan(solution).all())
    return isinstance(solution, str) and not solution.strip()
