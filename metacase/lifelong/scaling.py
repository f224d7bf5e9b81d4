"""The frozen metric, how to fit it again, and when that is due."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase
from cbr.cases.targets import REGRESSION
from cbr.errors import InputError
from cbr.reasoners.reasoning import SIMILARITY
from cbr.similarity.encodings import CategoryVectors
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.learned import Similarity
from cbr.similarity.metrics import METRICS

# The ranges of fewer cases say too little to be frozen, so they are fitted again with each batch.
LEAST_TO_FREEZE = 50
_SHARE_OUTSIDE = 0.1
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling:
    """A fitted metric, with its recipe and the ranges that it was fitted to."""

    metric: FittedMetric
    name: str
    weights: Floats
    tuned: Similarity | None
    fitted_to: int  # How many cases.
    low: Floats  # NaN for an attribute whose range does not matter.
    high: Floats

    @classmethod
    def of(cls, cases: CaseBase, vote: str, tuned: Similarity | None = None) -> Self:
        """Return the scaling that a case base has."""
        if not cases.measures_values:
            raise InputError(
                "A Maintainer needs a built-in metric, since it stores cases and not functions or "
                f"matrices. Choose from: {', '.join(METRICS)}."
            )
        metric = cases.fitted_metric
        if vote == SIMILARITY:
            metric = replace(metric, bound=cases.largest_distance)
        is_idle = cases.table.nominal | (cases.weights == 0) | (cases.metric == "cosine")
        return cls(
            metric=metric,
            name=cases.metric,
            weights=np.array(cases.weights),
            tuned=tuned,
            fitted_to=len(cases),
            low=np.where(is_idle, np.nan, np.fmin.reduce(cases.values, axis=0)),
            high=np.fmax.reduce(cases.values, axis=0).astype(np.float64),
        )

    @property
    def is_provisional(self) -> bool:
        """Whether it is fitted again with each batch."""
        return self.fitted_to < LEAST_TO_FREEZE and self.name in METRICS

    @property
    def learned_categories(self) -> dict[int, int]:
        """By column, for how many of its first categories the metric holds a vector."""
        return {
            int(column): len(table) - 2
            for encoding in self.metric.encodings
            if isinstance(encoding, CategoryVectors)
            for column, table in zip(encoding.columns, encoding.tables, strict=True)
        }

    def similarity(self, distances: Floats) -> Floats:
        """As ``CaseBase.similarity``."""
        return np.clip(1 - distances / (self.metric.bound or 1.0), 0, 1)

    def applied_to(self, cases: CaseBase) -> CaseBase:
        """Return the cases under this metric."""
        return cases.measured_by(self.name, Fixed(self.metric))

    def refitted(self, cases: CaseBase, vote: str, seed: int) -> Self:
        """Return the same kind of metric, fitted to other cases."""
        order = np.random.default_rng(seed).permutation(len(cases))
        labels = cases.labels if cases.task == REGRESSION else cases.codes.astype(str)
        table = cases.table.take(order)
        weighted = CaseBase(table, labels[order], task=cases.task, weights=self.weights)
        if self.tuned is not None:
            learned = Fixed(self.tuned.fit(weighted, seed).metric)
            return self.of(weighted.measured_by(self.name, learned), vote, self.tuned)
        if self.name not in METRICS:
            raise InputError(
                "These cases came with a learned metric, but not with the way to learn it again. "
                "To rescale, start from the result of maintain."
            )
        return self.of(weighted.measured_by(self.name), vote)

    def cautions(self, values: Floats, names: tuple[str, ...]) -> Iterator[str]:
        """Name the attributes whose new values are a whole range away from the fitted ones."""
        span = self.high - self.low
        outside = (values < self.low - span) | (values > self.high + span)
        strays = np.flatnonzero(outside.mean(axis=0) >= _SHARE_OUTSIDE)
        if len(strays) and not self.is_provisional:
            listed = ", ".join(repr(names[at]) for at in strays[:_MOST_NAMED])
            more = f" and {len(strays) - _MOST_NAMED} more" * (len(strays) > _MOST_NAMED)
            yield (
                f"Many new values of {listed}{more} are far outside the range that the scaling "
                "was fitted to. Check their units; if they are right, rescale."
            )
