"""Accuracy before and after, from cases that neither the editor nor its choice saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.casebase import CaseBase, Split
from cbr.progress import progress
from cbr.targets import REGRESSION
from cbr.threads import in_threads
from maintenance import scoring
from maintenance.guarded_editing import Edit
from metacase.objectives import LEAST_EVIDENCE
from metacase.revise.choice import Chooser

Interval = tuple[float, float]

_Z = 1.96
_LEAST_FOR_RECALL = 2


@dataclass(frozen=True, eq=False, kw_only=True)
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


def evaluate(chooser: Chooser, edit: Edit) -> Evidence:
    """Make the choice afresh on each split's base, and measure it on the held-out cases."""
    trials, splitter = chooser.trials, chooser.scheme.splitter
    splits = splitter.for_evidence()

    def losses(split: Split) -> tuple[Floats, Floats]:
        before = trials.run(chooser.selector.pool[0].unedited, split).losses
        if edit.kept.all():
            return before, before
        chosen, _ = trials.first_that_works(chooser.choose(split.base).preferences, split.base)
        return before, trials.run(chosen, split).losses

    work = np.inf if trials.in_parallel and len(splits) > 1 else 0
    by_split = progress(in_threads(losses, splits, work), "checking", len(splits))
    before, after = (np.concatenate(each) for each in zip(*by_split, strict=True))
    method = splitter.method
    if len(splits) > 1 and chooser.selector.has_a_choice:
        method += ", choosing the editor afresh without each fold"
    cases, balanced = chooser.scheme.cases, chooser.options.balanced
    return _summary(cases, edit.kept, splits, before, after, balanced, method)


def _summary(
    cases: CaseBase,
    kept: Mask,
    splits: Sequence[Split],
    losses_before: Floats,
    losses_after: Floats,
    balanced: bool,
    method: str,
) -> Evidence:
    weights, numeric = scoring.pooled_weights(splits, balanced), cases.task == REGRESSION
    interval = _normal_interval if numeric else _wilson_interval
    before, after = (scoring.accuracy(weights, each) for each in (losses_before, losses_after))
    margin = 0.0 if kept.all() else _Z * scoring.paired_error(weights, losses_after - losses_before)
    classes = _by_class(cases, kept, splits, losses_before, losses_after)
    return Evidence(
        measure="R squared" if numeric else "balanced accuracy" if balanced else "accuracy",
        before=before,
        after=after,
        before_interval=interval(weights, losses_before),
        after_interval=interval(weights, losses_after),
        loss_interval=(max(before - after - margin, -100), min(before - after + margin, 100)),
        cases=len(weights),
        method=method,
        classes=classes[:0] if numeric else classes,
        error_before=float(np.sqrt(losses_before.mean())) if numeric else None,
        error_after=float(np.sqrt(losses_after.mean())) if numeric else None,
    )


def _by_class(
    cases: CaseBase, kept: Mask, splits: Sequence[Split], before: Floats, after: Floats
) -> pd.DataFrame:
    labels = np.concatenate([split.held_out.labels for split in splits])
    codes, size = pd.Index(cases.classes, dtype=object).get_indexer(labels), len(cases.classes)
    known = codes >= 0
    tested = np.bincount(codes[known], minlength=size).astype(np.float64)
    tested[(tested == 0) | (cases.class_sizes < _LEAST_FOR_RECALL)] = np.nan
    table = pd.DataFrame(
        {
            "label": cases.classes,
            "cases_before": cases.class_sizes,
            "cases_after": np.bincount(cases.codes[kept], minlength=size),
            "recall_before": 100 - 100 * np.bincount(codes[known], before[known], size) / tested,
            "recall_after": 100 - 100 * np.bincount(codes[known], after[known], size) / tested,
        }
    )
    return table.sort_values("cases_before", ascending=False, kind="stable", ignore_index=True)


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
