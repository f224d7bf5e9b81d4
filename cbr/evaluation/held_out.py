"""The held-out cases of some splits, end to end, and the statistics of their losses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.evaluation.scoring import ErrorCosts
from cbr.solutions import Solutions

Interval = tuple[float, float]

Z_95 = 1.96


@dataclass(frozen=True, kw_only=True, eq=False)
class HeldOut:
    """Cases of one group err together, so variances come from the sums of whole groups."""

    solutions: Solutions  # Those of the first split's case base.
    labels: Array
    truth: Floats
    weights: Floats  # As ``Solutions.loss_weights``.
    groups: Ints | None
    costs: ErrorCosts

    @classmethod
    def of(cls, splits: Sequence[Split], costs: ErrorCosts) -> "HeldOut":
        """Pool the held-out cases of some splits."""
        solutions, parts = splits[0].base.solutions, [split.held_out for split in splits]
        labels = np.concatenate([part.labels for part in parts])
        truth = solutions.encode(labels)
        grouped = [part.groups for part in parts if part.groups is not None]
        return cls(
            solutions=solutions,
            labels=labels,
            truth=truth,
            weights=solutions.loss_weights(truth, costs.importance(labels)),
            groups=pd.factorize(np.concatenate(grouped))[0] if grouped else None,
            costs=costs,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def only(self, which: Mask) -> "HeldOut":
        """Return some of the cases, all of the same weight."""
        labels, truth = self.labels[which], self.truth[which]
        groups = None if self.groups is None else pd.factorize(self.groups[which])[0]
        weights = self.solutions.loss_weights(truth)
        return replace(self, labels=labels, truth=truth, weights=weights, groups=groups)

    @property
    def measure(self) -> str:
        """What ``accuracy`` returns."""
        if self.costs.weighs_strays and self.solutions.has_classes:
            return "routing accuracy"
        if self.costs.by_label:
            return "weighted accuracy"
        return "balanced accuracy" if self.costs.balanced else self.solutions.score_name

    @cached_property
    def codes(self) -> Ints:
        """Each case's label, numbered in order of first appearance."""
        return pd.factorize(self.labels)[0]

    @property
    def independent(self) -> int:
        """How many groups there are, or else cases."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    def accuracy(self, losses: Floats) -> float:
        """Return the accuracy in percent. R squared is floored at 0."""
        return scoring.accuracy(self.weights, losses)

    def loss(self, before: Floats, after: Floats) -> float:
        """Return the points lost, which no floor hides."""
        return round(float(self.weights @ (after - before)), 9) + 0.0

    def covariance(self, differences: Floats) -> Floats:
        """Return the covariance of the points lost, from a row of differences for each edit."""
        # Even where no answer changed, the next case might have.
        return self._covariance(differences) + (100 / len(self)) ** 2 * np.eye(len(differences))

    def loss_interval(self, before: Floats, after: Floats) -> Interval:
        """Return the 95% interval of the points lost."""
        loss = self.loss(before, after)
        half = self._quantile * np.sqrt(self.covariance((after - before)[None])[0, 0])
        most = max(100, abs(loss))
        return float(max(loss - half, -most)), float(min(loss + half, most))

    def interval(self, losses: Floats) -> Interval:
        """Return the 95% interval of the accuracy."""
        if self.groups is not None and self.independent < 2:
            return 0.0, 100.0
        if self.solutions.has_classes:
            return self._wilson_interval(losses)
        centre = 100 - self.weights @ losses
        half = self._quantile * np.sqrt(self._covariance(losses[None])[0, 0])
        low, high = np.clip([centre - half, centre + half], 0, 100)
        return float(low), float(high)

    @property
    def _quantile(self) -> float:
        return Z_95 if self.groups is None else float(stdtrit(max(self.independent - 1, 1), 0.975))

    def _covariance(self, losses: Floats) -> Floats:
        terms = self.weights * losses
        terms = terms - terms.mean(axis=1, keepdims=True)
        if self.groups is None or self.independent < 2:
            return terms @ terms.T
        sums = np.array([np.bincount(self.groups, each) for each in terms])
        return sums @ sums.T * self.independent / (self.independent - 1)

    def _wilson_interval(self, losses: Floats) -> Interval:
        """Wilson's, for as many cases as the weights and groups are worth (Kish 1965)."""
        share, z = self.accuracy(losses) / 100, self._quantile
        spread, size = max(share * (1 - share), 0), 100**2 / float(self.weights @ self.weights)
        if self.groups is not None:
            variance = self._covariance(losses[None])[0, 0] / 100**2
            size = min(size, spread / variance if spread * variance > 0 else self.independent)
        low, high = wilson_interval(share, size, z)
        return float(np.clip(low, 0, 100 * share)), float(np.clip(high, 100 * share, 100))


def wilson_interval(
    share: Floats | float, size: Floats | float, z: float = Z_95
) -> tuple[Floats, Floats]:
    """Return the interval of Wilson (1927), in percent, for a share of so many cases."""
    centre, scale = share + z**2 / (2 * size), 100 / (1 + z**2 / size)
    half = z * np.sqrt(np.maximum(share * (1 - share), 0) / size + (z / (2 * size)) ** 2)
    return (centre - half) * scale, (centre + half) * scale
