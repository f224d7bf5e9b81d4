"""A metric once it is fitted: how values are encoded, and how their differences add up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.search.kernels import WEIGHT
from cbr.search.space import Space
from cbr.table import Table


@dataclass(frozen=True)
class FittedMetric:
    """A metric that was fitted to some cases, and can measure any.

    ``form`` and ``rule`` are as in ``cbr.search.kernels``, and apply to the encoded values.
    """

    form: int
    rule: Floats
    bound: float | None  # The distance at which similarity is 0; None if there is no such bound.
    encode: Callable[[Floats], Floats] = np.asarray

    def space(self, values: Floats) -> Space:
        """Return the space of cases with these attribute values."""
        used = self.rule[WEIGHT] > 0
        columns = slice(None) if used.all() else used
        return Space(self.encode(values)[:, columns], self.rule[:, columns], self.form)

    def nearest(self, queries: Floats, stored: Table, k: int) -> tuple[Ints, Floats]:
        """Return each query's k nearest stored cases and their distances, nearest first."""
        space = self.space(np.vstack([stored.values, queries]))
        return space.nearest(np.arange(len(stored), len(space)), np.arange(len(stored)), k)
