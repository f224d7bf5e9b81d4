"""Accuracy before and after, from cases that neither the editor nor its choice saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.casebase import CaseBase
from cbr.targets import REGRESSION
from maintenance import scoring
from metacase.objectives import LEAST_EVIDENCE

Interval = tuple[float, float]

_Z = 1.96
_LEAST_FOR_RECALL = 2


@dataclass(frozen=True, eq=False)
class Evidence:
    """Held-out figures, in percent, each with its 95% interval.

    Attributes
    ----------
    measure
        "accuracy", "balanced accuracy" or "R squared".
    cases, method
        How many cases were held out, and how.
    classes
        By ``label``: ``cases_before``, ``cases_after``, ``recall_before`` and ``recall_after``.
        Recall is NaN for a class too small to have one. Empty for regression.
    error_before, error_after
        For regression, the root mean squared error, in the target's units.
    """

    measure: str
    before: float
    after: float
    before_interval: Interval
    after_interval: Interval
    loss_interval: Interval
    cases: int
    method: str
    classes: pd.DataFrame
    error_before: float | None = None
    error_after: float | None = None

    @property
    def loss(self) -> float:
        """The points of accuracy that maintenance costs. A gain is negative."""
        return self.before - self.after

    @property
    def sufficient(self) -> bool:
        """Whether enough cases were held out for the figures to mean anything."""
        return self.cases >= LEAST_EVIDENCE


def weigh(
    cases: CaseBase, before: Floats, after: Floats, kept: Mask, balanced: bool, method: str
) -> Evidence:
    """Sum up each case's loss before and after. It is NaN for a case that was not held out."""
    held = ~np.isnan(before)
    before, after, codes = before[held], after[held], cases.codes[held]
    weights = scoring.case_weights(cases.task, cases.targets[held], codes, balanced)
    numeric = cases.task == REGRESSION
    interval = _normal_interval if numeric else _wilson_interval
    accuracies = scoring.accuracy(weights, before), scoring.accuracy(weights, after)
    loss = accuracies[0] - accuracies[1]
    margin = _Z * scoring.paired_error(weights, after - before) if not kept.all() else 0.0
    size = len(cases.classes)
    counts = np.bincount(codes, minlength=size).astype(np.float64)
    counts[(counts == 0) | (cases.class_sizes < _LEAST_FOR_RECALL)] = np.nan
    classes = pd.DataFrame(
        {
            "label": cases.classes,
            "cases_before": cases.class_sizes,
            "cases_after": np.bincount(cases.codes[kept], minlength=size),
            "recall_before": 100 - 100 * np.bincount(codes, before, size) / counts,
            "recall_after": 100 - 100 * np.bincount(codes, after, size) / counts,
        }
    ).sort_values("cases_before", ascending=False, kind="stable", ignore_index=True)
    return Evidence(
        "R squared" if numeric else "balanced accuracy" if balanced else "accuracy",
        *accuracies,
        interval(weights, before),
        interval(weights, after),
        (max(loss - margin, -100), min(loss + margin, 100)),
        int(held.sum()),
        method,
        classes[:0] if numeric else classes,
        *(float(np.sqrt(each.mean())) for each in (before, after) if numeric),
    )


def _wilson_interval(weights: Floats, losses: Floats) -> Interval:
    """Wilson's (1927) interval, with Kish's effective number of cases where weights differ."""
    share, size = scoring.accuracy(weights, losses) / 100, weights.sum() ** 2 / (weights @ weights)
    centre, scale = share + _Z**2 / (2 * size), 100 / (1 + _Z**2 / size)
    half = _Z * np.sqrt(max(share * (1 - share), 0) / size + (_Z / (2 * size)) ** 2)
    low, high = min((centre - half) * scale, 100 * share), max((centre + half) * scale, 100 * share)
    return max(float(low), 0), min(float(high), 100)


def _normal_interval(weights: Floats, losses: Floats) -> Interval:
    centre, half = 100 - weights @ losses, _Z * np.std(weights * losses) * np.sqrt(len(losses))
    low, high = np.clip([centre - half, centre + half], 0, 100)
    return float(low), float(high)
