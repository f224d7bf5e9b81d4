"""How good an edit is: the share deleted, the accuracy on held-out cases, and their mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.cases.targets import names_label
from cbr.errors import InputError, unknown
from cbr.reasoners.reasoning import Answers
from cbr.reasoners.thresholds import LEAST_STRAYS, Threshold

_Figures = TypeVar("_Figures", float, Floats, pd.Series, pd.DataFrame)


def harmonic_mean(deleted: _Figures, accuracy: _Figures) -> _Figures:
    """Return 2DA / (D + A), or 0 when both are 0. Average these; never average D and A first."""
    return 2 * deleted * accuracy / (deleted + accuracy + 1e-300)


def percent_deleted(kept: Mask) -> float:
    """Return the share of cases that a mask leaves out."""
    return 100 * (1 - float(kept.mean()))


@dataclass(frozen=True)
class ErrorCosts:
    """What an error costs, by the class that was missed."""

    balanced: bool = False  # Each class weighs the same in all, however many cases it has.
    by_label: Mapping[Any, float] | None = None  # A label may be given as its text.
    threshold: Threshold | None = None

    @property
    def weighs_strays(self) -> bool:
        """Whether the strays together weigh as much as all the other cases."""
        return self.threshold is not None and self.threshold.weighs_strays

    @property
    def are_equal(self) -> bool:
        """Whether this is plain accuracy."""
        return not (self.balanced or self.by_label or self.weighs_strays)

    def check(self, cases: CaseBase) -> None:
        """Refuse costs that make no sense for these cases."""
        if (self.balanced or self.by_label) and not cases.solutions.has_classes:
            what = "Balanced accuracy is" if self.balanced else "Class weights are"
            raise InputError(f"{what} for classes. Leave that out for {cases.task}.")
        if self.by_label is not None and not isinstance(self.by_label, Mapping):
            raise InputError("Give class_weight as a mapping, such as {'fault': 5}.")
        for label, weight in (self.by_label or {}).items():
            if not any(names_label(label, each) for each in cases.classes):
                raise unknown("class", label, cases.classes)
            if not (isinstance(weight, Real) and 0 < weight < np.inf):
                raise InputError(f"The weight of {label!r} must be above 0, not {weight!r}.")

    def importance(self, labels: Array) -> Floats | None:
        """Return the cost of an error on each case, or None if all cost the same."""
        is_stray = np.zeros(len(labels), dtype=bool)
        if self.threshold is not None and self.weighs_strays:
            is_stray = self.threshold.are_strays(labels)
        has_strays = LEAST_STRAYS <= is_stray.sum() < len(labels)
        if not (self.balanced or self.by_label or has_strays):
            return None
        codes, classes = pd.factorize(labels)
        costs = 1 / np.bincount(codes) if self.balanced else np.ones(len(classes))
        if has_strays:
            costs[codes[is_stray]] = costs[codes[~is_stray]].sum() / is_stray.sum()
        for label, weight in (self.by_label or {}).items():
            costs[[names_label(label, each) for each in classes]] *= weight
        return costs[codes]


def accuracy(weights: Floats, case_losses: Floats) -> float:
    """Return the accuracy in percent. R squared is floored at 0."""
    # Rounded, so that equal counts of errors tie whichever cases they fall on.
    return max(0.0, round(100 - float(weights @ case_losses), 9))


def score_of(split: Split, kept: Mask, answers: Answers) -> dict[str, float]:
    """Return the percentage deleted, and the plain and balanced accuracy of what is kept."""
    lost, solutions = answers.losses, split.base.solutions
    by_class = ErrorCosts(balanced=solutions.has_classes).importance(split.held_out.labels)
    return {
        "deleted": percent_deleted(kept),
        "accuracy": accuracy(solutions.loss_weights(split.truth), lost),
        "balanced_accuracy": accuracy(solutions.loss_weights(split.truth, by_class), lost),
    }
