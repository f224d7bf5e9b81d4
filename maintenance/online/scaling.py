"""The metric under which the kept sets are searched, and when it is fitted again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, listed
from cbr.reasoners.reasoning import Reasoner
from cbr.search.kernels import SPAN
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.learned import Similarity, under
from cbr.similarity.metrics import METRICS
from cbr.similarity.scaling import highest, lowest

LEAST_TO_FREEZE = 50  # The ranges of fewer cases say too little, so each batch fits them again.
_STRAY_SHARE = 0.1  # Of a batch: so many values that the metric has not met call for a new fit.
_SLACK = 0.1  # How far the spans of a reasoner that scales for itself may move before we follow.
_STRETCH = 0.5  # In ranges of the kept cases: how far outside them a case is far.
_MANY, _NEWEST = 0.05, 200  # Far cases are many if they are this share of so many of the newest.
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling:
    """A fitted metric, with its recipe and the ranges of the cases that it was fitted to."""

    metric: FittedMetric
    name: str
    tuned: Similarity | None
    fitted_to: int  # How many cases.
    low: Floats  # NaN for a column that was empty.
    high: Floats

    @classmethod
    def of(cls, cases: CaseBase, tuned: Similarity | None = None) -> Self:
        """Return the scaling that a case base has."""
        if not cases.measures_values:
            raise InputError(
                "A Maintainer needs a built-in metric, since it stores cases and not functions or "
                f"matrices. Choose from: {', '.join(METRICS)}."
            )
        return cls(
            metric=replace(cases.fitted_metric, bound=cases.largest_distance),
            name=cases.metric,
            tuned=tuned,
            fitted_to=len(cases),
            low=np.fmin.reduce(cases.values, axis=0).astype(np.float64),
            high=np.fmax.reduce(cases.values, axis=0).astype(np.float64),
        )

    @property
    def is_learned(self) -> bool:
        """Whether only a saved reasoner can have this metric."""
        return self.name not in METRICS

    @property
    def can_be_refitted(self) -> bool:
        """A learned metric may have come without the way to learn it again."""
        return self.tuned is not None or not self.is_learned

    def applied_to(self, cases: CaseBase) -> CaseBase:
        """Return the cases under this metric, for good."""
        return cases.measured_by(self.name, Fixed(self.metric))

    def refitted(self, cases: CaseBase, seed: int) -> Self:
        """Return the same kind of metric, fitted to other cases."""
        if not self.can_be_refitted:
            raise InputError(
                "These cases came with a learned metric, but not with the way to learn it again. "
                "To rescale, start from the result of maintain."
            )
        if self.tuned is None:
            return self.of(cases)
        shuffled = cases.take(np.random.default_rng(seed).permutation(len(cases)))
        return self.of(under(cases, self.tuned.fit(shuffled, seed).metric), self.tuned)

    def with_ranges_of(self, cases: CaseBase) -> Self:
        """Return the same metric, with the ranges of other cases."""
        return replace(self, low=lowest(cases.values), high=highest(cases.values))

    def may_tell_of(self, gone: Floats, others: CaseBase) -> bool:
        """Say whether it holds anything of some values that the other cases do not have too."""
        if self.is_learned or self.name == "hvdm":  # Every case has a part in these.
            return True
        return any(
            ((gone == bound).any(axis=0) & (others.values != bound).all(axis=0)).any()
            for bound in (self.low, self.high)
        )

    def misfits(self, known: CaseBase, new: CaseBase, has_new_class: bool) -> Iterator[str]:
        """Say in what ways some new cases are not what the metric was fitted to."""
        values, span = new.values, self.high - self.low
        counts = (known.weights > 0) & (self.name != "cosine")
        is_filled = np.isnan(span) & ~np.isnan(values).all(axis=0)
        is_stray = ((values < self.low - span) | (values > self.high + span)) & ~new.table.nominal
        for column, size in self.metric.learned_categories.items():
            is_stray[:, column] = values[:, column] >= size
        are_strays = (is_stray.mean(axis=0) >= _STRAY_SHARE) & ~is_filled

        def named(columns: Mask) -> str:
            return listed(
                (repr(new.table.names[at]) for at in np.flatnonzero(columns)), _MOST_NAMED
            )

        if (is_filled & counts).any():
            yield f"{named(is_filled & counts)} was empty, and now has values."
        if (are_strays & counts).any():
            yield (
                f"Many new values of {named(are_strays & counts)} are far outside the range that "
                "the scaling was fitted to, so check their units."
            )
        if has_new_class and (self.is_learned or self.metric.learned_categories):
            yield "The similarity was learned without the new classes."

    def following(self, reasoner: Reasoner, cases: CaseBase, kept: Mask) -> tuple[Self, Mask]:
        """Return the scaling that a reasoner takes from the kept cases, and who must not join them.

        One outlier among them would squash its column, so the cases that lie far outside their
        range are barred. But if a column has many such new cases, or is constant among the kept
        ones, it gets its range from all the cases. Otherwise the search could never move there.
        """
        members, values, barred = np.flatnonzero(kept), cases.values, np.zeros_like(kept)
        if not (len(members) and reasoner.own_metrics(cases, members)):
            return self, barred
        low, high = np.fmin.reduce(values[members]), np.fmax.reduce(values[members])
        reach = _STRETCH * (high - low)
        is_far = ((values < low - reach) | (values > high + reach)) & ~cases.table.nominal
        is_opened = ~(high > low) | (is_far[-_NEWEST:].mean(axis=0) >= _MANY)
        opened = values[:, is_opened & ~cases.table.nominal]
        extremes = [np.nan_to_num(sign * opened, nan=-np.inf).argmax(axis=0) for sign in (1, -1)]
        metric = reasoner.own_metrics(cases, np.union1d(members, extremes))[-1]
        scaling = self if self._is_close_to(metric) else replace(self, metric=metric)
        return scaling, is_far[:, ~is_opened].any(axis=1)

    def _is_close_to(self, other: FittedMetric) -> bool:
        own = self.metric
        if (own.rule.shape, len(own.encodings)) != (other.rule.shape, len(other.encodings)):
            return False
        with np.errstate(all="ignore"):  # The span of a constant column is infinite.
            changes = np.nan_to_num(np.abs(np.log(other.rule[SPAN] / own.rule[SPAN]))).clip(max=2)
        return bool(np.sqrt(np.mean(changes**2)) <= _SLACK)
