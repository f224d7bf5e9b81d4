"""Accuracy before and after, from cases that neither the editor nor its choice saw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import Split
from cbr.cases.targets import REGRESSION
from cbr.evaluation.held_out import HeldOut, Interval
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.reasoning import Reasoner
from cbr.runtime.progress import progress
from cbr.runtime.threads import in_threads
from metacase.candidates import Maintained
from metacase.revise.beliefs import LEAST_EVIDENCE
from metacase.revise.choice import Chooser
from metacase.revise.conditions import under_other_conditions
from metacase.revise.trials import Run

_LEAST_FOR_RECALL = 2
_CLEARLY = 0.65  # Of the half-width of the 95% interval: nine chances in ten.


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """Held-out figures, in percent, each with its 95% interval.

    Attributes
    ----------
    measure
        "accuracy", "balanced accuracy", "weighted accuracy" or "R squared", which is floored at 0.
    loss
        The points that maintenance costs, with no floor. A gain is negative.
    cases, method
        How many cases were held out, and how.
    kept
        The mean size of the kept sets that were measured.
    classes
        By ``label``: ``cases_before``, ``cases_after``, how many were ``tested``, and
        ``recall_before`` and ``recall_after``, each with an ``_interval``. Recall is NaN for a
        class too small to have one. Empty for regression.
    conditions
        What the same kept sets score under each ``scaling``, with a column for each k.
    unweighted_before, unweighted_after
        Plain accuracy, if the measure weighs the classes.
    error_before, error_after, median_error_before, median_error_after
        For regression, the root mean squared error and the median error, in the target's units.
    """

    measure: str
    before: float
    after: float
    loss: float
    before_interval: Interval
    after_interval: Interval
    loss_interval: Interval
    cases: int
    method: str
    kept: int
    classes: pd.DataFrame
    conditions: pd.DataFrame
    unweighted_before: float | None = None
    unweighted_after: float | None = None
    error_before: float | None = None
    error_after: float | None = None
    median_error_before: float | None = None
    median_error_after: float | None = None

    @property
    def sufficient(self) -> bool:
        """Whether enough cases were held out for the figures to mean anything."""
        return self.cases >= LEAST_EVIDENCE


def clearly_exceeds(evidence: Evidence, budget: float) -> bool:
    """Say whether the loss is over a budget by more than chance would easily explain."""
    return evidence.loss - _CLEARLY * (evidence.loss - evidence.loss_interval[0]) > budget


def evaluate(chooser: Chooser, delivered: Maintained, is_safer: bool = False) -> Evidence:
    """Make the choice afresh on each split's base, and measure it on the held-out cases."""
    trials, options = chooser.trials, chooser.options
    splits = chooser.scheme.splitter.for_evidence()
    is_unchanged = delivered.edit.kept.all() and not delivered.candidate.is_tuned

    def runs(split: Split) -> tuple[Run, Run]:
        before = trials.unedited(split)
        if is_unchanged:
            return before, before
        if split.base is chooser.scheme.cases:  # The test cases come from elsewhere.
            return before, trials.run(delivered, split)
        return before, trials.run(chooser.afresh(split.base, delivered, is_safer), split)

    work = np.inf if trials.in_parallel and len(splits) > 1 else 0
    pairs = list(progress(in_threads(runs, splits, work), "checking", len(splits)))
    before, after = (np.concatenate([pair[side].losses for pair in pairs]) for side in (0, 1))
    costs = options.objective.costs
    held_out = HeldOut.of(splits, costs)
    return Evidence(
        measure=_measure_name(held_out.task, costs),
        before=held_out.accuracy(before),
        after=held_out.accuracy(after),
        loss=held_out.loss(before, after),
        before_interval=held_out.interval(before),
        after_interval=held_out.interval(after),
        loss_interval=(0.0, 0.0) if is_unchanged else held_out.loss_interval(before, after),
        cases=len(held_out),
        method=_method(chooser, len(splits)),
        kept=round(float(np.mean([run.maintained.count for _, run in pairs]))),
        classes=_by_class(delivered, held_out, before, after),
        conditions=under_other_conditions(pairs, delivered.candidate, costs),
        **_other_figures(held_out, before, costs, "_before"),
        **_other_figures(held_out, after, costs, "_after"),
    )


def assessment(split: Split, reasoner: Reasoner, costs: ErrorCosts) -> dict[str, object]:
    """Return the figures of a case base as it stands, on a split's held-out cases."""
    losses = reasoner.answers(split, np.ones(len(split.base), dtype=bool)).losses
    held_out, tested, classes = HeldOut.of([split], costs), split.held_out, []
    for code in np.argsort(-tested.class_sizes, kind="stable") if tested.task != REGRESSION else ():
        recall, interval = _recall(held_out, losses, tested.codes == code)
        about = {"label": tested.classes[code], "tested": tested.class_sizes[code]}
        classes.append(about | {"recall": recall, "interval": interval})
    return {
        "tested": len(held_out),
        "measure": _measure_name(held_out.task, costs),
        "accuracy": held_out.accuracy(losses),
        "interval": held_out.interval(losses),
        **_other_figures(held_out, losses, costs),
        "classes": classes,
    }


def _measure_name(task: str, costs: ErrorCosts) -> str:
    """Return what the figures are."""
    if task == REGRESSION:
        return "R squared"
    if costs.by_label:
        return "weighted accuracy"
    return "balanced accuracy" if costs.balanced else "accuracy"


def _other_figures(
    held_out: HeldOut, losses: Floats, costs: ErrorCosts, suffix: str = ""
) -> dict[str, float]:
    """Return the errors of a regression, or the plain accuracy beside a weighted one."""
    if held_out.task == REGRESSION:
        return {
            f"error{suffix}": float(np.sqrt(losses.mean())),
            f"median_error{suffix}": float(np.median(np.sqrt(losses))),
        }
    return {} if costs.are_equal else {f"unweighted{suffix}": float(100 - 100 * losses.mean())}


def _recall(held_out: HeldOut, losses: Floats, members: Mask) -> tuple[float, Interval]:
    """Return the accuracy on the ``members`` of one class, and its interval."""
    if not members.any():
        return np.nan, (np.nan, np.nan)
    part = held_out.only(members)
    return part.accuracy(losses[members]), part.interval(losses[members])


def _method(chooser: Chooser, splits: int) -> str:
    method = chooser.scheme.splitter.method
    if chooser.options.test is None and chooser.has_groups:
        method += ", with each group on one side"
    if splits > 1 and chooser.selector.has_a_choice:
        method += ", choosing afresh each time"
    return method


def _by_class(
    delivered: Maintained, held_out: HeldOut, before: Floats, after: Floats
) -> pd.DataFrame:
    cases = delivered.cases
    table = pd.DataFrame(
        {
            "label": cases.classes,
            "cases_before": cases.class_sizes,
            "cases_after": np.bincount(cases.codes, delivered.edit.kept).astype(np.int64),
        }
    )
    table = table[:0] if cases.task == REGRESSION else table
    codes = pd.Index(cases.classes, dtype=object).get_indexer(pd.Index(held_out.labels))
    members = [
        (codes == code) & (size >= _LEAST_FOR_RECALL)
        for code, size in enumerate(table["cases_before"])
    ]
    recalls = {
        when: [_recall(held_out, losses, each) for each in members]
        for when, losses in (("before", before), ("after", after))
    }
    for when, figures in recalls.items():
        table[f"recall_{when}"] = np.array([recall for recall, _ in figures], dtype=float)
    table["tested"] = np.array([each.sum() for each in members], dtype=np.int64)
    for when, figures in recalls.items():
        table[f"recall_{when}_interval"] = pd.Series([each for _, each in figures], dtype=object)
    return table.sort_values("cases_before", ascending=False, kind="stable", ignore_index=True)
