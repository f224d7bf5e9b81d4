"""A metric once it is fitted: how values are encoded, and how their differences add up."""

from dataclasses import dataclass, replace

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.table import Table
from cbr.limits import check_neighbours
from cbr.runtime.progress import progress
from cbr.search import kernels, lists
from cbr.search.kernels import CAP, WEIGHT
from cbr.search.matrix import nearest_in_rows
from cbr.search.space import Space
from cbr.similarity.encodings import MISSING_CODE, CategoryVectors, Encoding, Fill, UnitLength
from cbr.similarity.scaling import column_means

_CELLS_AT_ONCE = 2**24  # More cases than this are encoded and searched a block at a time.
_FEW_STEPS = 3_000_000  # Up to this much arithmetic, an index costs more than it saves.
_FEW_QUERIES = 8


@dataclass(frozen=True, eq=False)
class FittedMetric:
    """A metric that was fitted to some cases, and can measure any.

    ``form`` and ``rule`` are as in ``cbr.search.kernels``, and apply to the encoded values.
    """

    form: int
    rule: Floats
    bound: float | None  # The distance at which similarity is 0; None if there is no such bound.
    encodings: tuple[Encoding, ...] = ()
    importances: Floats | None = None  # If it was learned: each attribute's share of the distance.

    @property
    def is_cosine(self) -> bool:
        """Whether a distance is one minus the cosine of two encoded vectors."""
        return any(isinstance(each, UnitLength) for each in self.encodings[-1:])

    @property
    def learned_categories(self) -> dict[int, int]:
        """By column: for how many of its first categories the metric holds a vector."""
        return {
            int(column): len(table) - 2
            for encoding in self.encodings
            if isinstance(encoding, CategoryVectors)
            for column, table in zip(encoding.columns, encoding.tables, strict=True)
        }

    def encode(self, values: Floats) -> Floats:
        """Return the points of cases with these attribute values, without unweighted columns."""
        for encoding in self.encodings:
            values = encoding(values)
        used = self.rule[WEIGHT] > 0
        return np.require(values if used.all() else values[:, used], np.float64, ["C", "W"])

    def filling_missing_values(self, stored: Table) -> "FittedMetric":
        """Return the metric as most programs apply it: missing is the mean, or a new category."""
        fill = Fill(np.where(stored.nominal, MISSING_CODE, column_means(stored.values)))
        return replace(self, encodings=(fill, *self.encodings))

    def space(self, values: Floats) -> Space:
        """Return the space of cases with these attribute values."""
        return self._space_of(self.encode(values))

    def nearest(self, queries: Floats, stored: Table, k: int) -> tuple[Ints, Floats]:
        """Return each query's k nearest stored cases and their distances, nearest first."""
        step = max(1, _CELLS_AT_ONCE // max(self.rule.shape[1], len(stored.names)))
        if len(queries) > step:
            parts = [
                self.nearest(queries[at : at + step], stored, k)
                for at in range(0, len(queries), step)
            ]
            return np.vstack([indices for indices, _ in parts]), np.vstack(
                [far for _, far in parts]
            )
        asked, best = self.encode(queries), kernels.empty_lists(len(queries), 0)
        for start in progress(range(0, len(stored), step), "comparing"):
            block = stored.take(np.arange(start, min(start + step, len(stored))))
            indices, distances = self.nearest_points(asked, self.encode(block.values), k)
            found = np.where(indices >= 0, indices + start, -1), distances
            best = lists.merged(best, found) if start else found
        return best

    def nearest_points(self, queries: Floats, stored: Floats, k: int) -> tuple[Ints, Floats]:
        """As ``nearest``, for cases that are encoded already."""
        check_neighbours(len(queries), k)
        if len(queries) <= _FEW_QUERIES:
            found, distances = kernels.empty_lists(len(queries), k)
            kernels.compare_with_all(queries, stored, self._used_rule, self.form, found, distances)
            return found, distances
        space = self._space_of(np.vstack([stored, queries]))
        asked, among = np.arange(len(stored), len(space)), np.arange(len(stored))
        if len(queries) * stored.size <= _FEW_STEPS:
            return nearest_in_rows(space.distances(asked, among), k)
        return space.nearest(asked, among, k)

    @property
    def _used_rule(self) -> Floats:
        return np.ascontiguousarray(self.rule[:, self.rule[WEIGHT] > 0])

    def _space_of(self, points: Floats) -> Space:
        return Space(points, self._used_rule, self.form)


def column_rule(width: int, *, weight: float = 1.0) -> Floats:
    """Return the rule for columns that are already scaled: no cap, and 1 for a missing value."""
    rule = np.ones((4, width))
    rule[CAP], rule[WEIGHT] = np.inf, weight
    return rule


@dataclass(frozen=True)
class Fixed:
    """In place of a way to fit a metric: one that stays as it is, whatever the cases."""

    metric: FittedMetric

    def __call__(self, cases: object) -> FittedMetric:
        return self.metric
