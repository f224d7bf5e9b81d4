"""Accuracy before and after, from cases that neither the editor nor its choice saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation.harm import Harm, evenly_by_class
from cbr.evaluation.held_out import Z_95, HeldOut, Interval
from cbr.evaluation.routing import shares
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.reasoning import Reasoner
from cbr.runtime.progress import progress
from cbr.runtime.threads import in_threads
from metacase.candidates import Maintained
from metacase.revise.choice import Chooser
from metacase.revise.conditions import under_other_conditions
from metacase.revise.coverage import Routing, matching_thresholds, routing_of
from metacase.trial_results import LEAST_EVIDENCE, Run, TrialResults, losses_of

_LEAST_FOR_RECALL = 2
_CLEARLY = 1.28  # Standard errors: nine chances in ten.
_PRECISE = 1  # A loss of accuracy is taken as it stands, if its standard error is at most this.


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """Held-out figures, in percent, each with its 95% interval.

    Attributes
    ----------
    measure
        "accuracy", "balanced accuracy", "weighted accuracy" or "R squared", which is floored at 0;
        "solution quality", or the "similarity of the nearest match". Under ``threshold="auto"``,
        "routing accuracy": the mean of good queries answered rightly and strays turned away.
    loss
        The points that maintenance costs, with no floor. A gain is negative.
    worse
        Each ``figure`` that fell past its limit: ``before``, ``after``, and whether ``clearly`` so.
    beats_chance
        Whether the whole case base predicts anything.
    guess
        For classes, what always answering with the largest would score. None under a threshold.
    balanced_before, balanced_after, auc_before, auc_after
        For classes, the mean of their recalls, and the mean of their AUCs against all the others.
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
    routing
        Under a threshold: what it answers and what it turns away. Otherwise None.
    matching_thresholds
        With no threshold, for vectors and texts: the share of queries ``answered`` at a threshold
        ``before``, the threshold that answers as many ``after``, and the share ``if_unchanged``.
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
    worse: pd.DataFrame
    beats_chance: bool
    routing: Routing | None
    matching_thresholds: pd.DataFrame
    guess: float | None = None
    balanced_before: float | None = None
    balanced_after: float | None = None
    auc_before: float | None = None
    auc_after: float | None = None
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

    @property
    def is_clearly_worse(self) -> bool:
        """Whether a figure is past its limit by more than chance would easily explain."""
        return bool(self.worse["clearly"].any())

    def is_precisely_worse(self, max_loss: float) -> bool:
        """Say whether the loss is past a limit, and was measured to within a point."""
        low, high = self.loss_interval
        return self.loss > max_loss + 1e-9 and high - low <= 2 * Z_95 * _PRECISE


def evaluate(chooser: Chooser, delivered: Maintained, is_safer: bool = False) -> Evidence:
    """Make the choice afresh on each split's base, and measure it on the held-out cases."""
    trials, candidate = chooser.trials, delivered.candidate
    splits = chooser.scheme.splitter.for_evidence()
    is_unchanged = delivered.edit.kept.all() and not candidate.is_tuned

    def run(split: Split) -> Run:
        if is_unchanged:
            return trials.unedited(split)
        if split.base is chooser.scheme.cases:  # The test cases come from elsewhere.
            return trials.run(delivered, split)
        return trials.run(chooser.afresh(split.base, delivered, is_safer), split)

    baseline = chooser.options.baseline
    unedited = trials.at_unbiased_thresholds(baseline, trials.results(splits).unedited, splits)
    results = TrialResults(unedited, chooser.objective.costs)
    runs = list(progress(in_threads(run, splits, trials.work_on(splits)), "checking", len(splits)))
    results.runs[candidate] = runs = trials.at_unbiased_thresholds(candidate, runs, splits)
    held_out, harm = results.held_out, results.harm(candidate)
    before, after = losses_of(results.unedited), losses_of(runs)
    pairs = list(zip(results.unedited, runs, strict=True))
    misses = [np.concatenate([run.answers.misses for run in side]) for side in (unedited, runs)]
    return Evidence(
        measure=held_out.measure,
        before=held_out.accuracy(before),
        after=held_out.accuracy(after),
        loss=held_out.loss(before, after),
        before_interval=held_out.interval(before),
        after_interval=held_out.interval(after),
        loss_interval=(0.0, 0.0) if is_unchanged else held_out.loss_interval(before, after),
        cases=len(held_out),
        method=_method(chooser, len(splits)),
        kept=round(float(np.mean([run.maintained.count for run in runs]))),
        classes=_by_class(delivered, held_out, *misses),
        conditions=under_other_conditions(pairs, candidate, held_out.costs),
        worse=_worse(harm, chooser.objective.max_loss),
        beats_chance=results.beats_chance,
        routing=routing_of(chooser, delivered, splits, unedited, runs),
        matching_thresholds=matching_thresholds(chooser, delivered, splits, unedited, runs),
        **_over_classes(delivered.cases, held_out, harm, *misses),
        **_other_figures(held_out, misses[0], "_before"),
        **_other_figures(held_out, misses[1], "_after"),
    )


def assessment(split: Split, reasoner: Reasoner, costs: ErrorCosts) -> dict[str, object]:
    """Return the figures of a case base as it stands, on a split's held-out cases."""
    answers = reasoner.answers(split, np.ones(len(split.base), dtype=bool))
    losses, matches = answers.losses, answers.matches
    held_out, tested, classes = HeldOut.of([split], costs), split.held_out, []
    largest_first = np.argsort(-tested.class_sizes, kind="stable")
    for code in largest_first if tested.solutions.has_classes else ():
        recall, interval = _recall(held_out, losses, tested.codes == code)
        about = {"label": tested.classes[code], "tested": tested.class_sizes[code]}
        classes.append(about | {"recall": recall, "interval": interval})
    return {
        "tested": len(held_out),
        "measure": held_out.measure,
        "accuracy": held_out.accuracy(losses),
        "interval": held_out.interval(losses),
        **_other_figures(held_out, losses),
        "routing": matches and {"threshold": matches.thresholds[0], **shares(matches)},
        "classes": classes,
    }


def _worse(harm: Harm, max_loss: float) -> pd.DataFrame:
    clear = harm.beyond(max_loss, _CLEARLY)
    rows = [(each.name, each.before, each.after, each in clear) for each in harm.beyond(max_loss)]
    return pd.DataFrame(rows, columns=["figure", "before", "after", "clearly"])


def _over_classes(
    cases: CaseBase, held_out: HeldOut, harm: Harm, before: Floats, after: Floats
) -> dict[str, Any]:
    if not cases.solutions.has_classes:
        return {}
    largest, evenly = cases.classes[cases.class_sizes.argmax()], evenly_by_class(held_out)
    is_missed = held_out.labels.astype(object) != largest
    return {
        "guess": None if held_out.costs.threshold else held_out.accuracy(1.0 * is_missed),
        "balanced_before": evenly.accuracy(before),
        "balanced_after": evenly.accuracy(after),
        "auc_before": harm.means[-1].before,
        "auc_after": harm.means[-1].after,
    }


def _other_figures(held_out: HeldOut, losses: Floats, suffix: str = "") -> dict[str, float]:
    """Return the errors of a regression, or the plain accuracy beside a weighted one."""
    if held_out.solutions.is_averaged:
        return {
            f"error{suffix}": float(np.sqrt(losses.mean())),
            f"median_error{suffix}": float(np.median(np.sqrt(losses))),
        }
    if held_out.costs.are_equal:
        return {}
    return {f"unweighted{suffix}": float(100 - 100 * losses.mean())}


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
    table = table if cases.solutions.has_classes else table[:0]
    codes = cases.solutions.encode(held_out.labels)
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
