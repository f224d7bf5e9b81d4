"""Objectives under which an edit must keep the accuracy, each class and the order of the scores.

The smallest of many kept sets to pass a trial is also the luckiest. So each loss is raised by a
margin that grows with its standard error, and thin evidence keeps more cases.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from cbr.evaluation.harm import Harm
from metacase.candidates import Candidate
from metacase.objectives.goals import Objective
from metacase.trial_results import TrialResults

# These were set on half of the families of the classification and regression sets.
_SMALL_ERROR = 0.8  # The margin is what a standard error has beyond this many points.
_THIN = 400  # With fewer held-out cases the prior counts, and the accuracy's margin is doubled.


@dataclass(frozen=True, kw_only=True)
class PreferHarmless(Objective):
    """The harmless candidate that is best by a ``goal`` or, if there is none, the least harmful."""

    avoids_harm: ClassVar[bool] = True

    goal: Objective

    @property
    def description(self) -> str:
        return f"{self.goal.description}, among those that do no harm; or else the least harmful"

    def merit(self, deleted: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
        return self.goal.merit(deleted, accuracy)

    def judged(self, table: pd.DataFrame, results: TrialResults) -> pd.DataFrame:
        harms = [results.harm(candidate) for candidate in table.index]
        cases, bounds = len(results.held_out), []
        # Where one must be applied, a margin would only favour whichever changes least.
        worth = results.worth if self.keeps_limits else np.inf
        for harm, (_, trial) in zip(harms, table.iterrows(), strict=True):
            if pd.notna(trial.get("expected_loss")):
                expected = {"loss": trial["expected_loss"], "error": trial["posterior_error"]}
                harm = replace(harm, means=[harm.means[0]._replace(**expected), *harm.means[1:]])
            bounds.append(loss_bound(harm, cases, worth))
        table = table.assign(
            balanced_loss=[harm.loss_of("balanced accuracy") for harm in harms],
            auc_loss=[harm.loss_of("AUC") for harm in harms],
            loss_bound=np.array(bounds, dtype=float),
        )
        return table.assign(score=self.score(table))

    def order(self, trials: pd.DataFrame, best_on_average: Candidate | None) -> list[Candidate]:
        is_harmless = trials["loss_bound"] <= self.max_loss
        harmful = trials["loss_bound"][~is_harmless].sort_values(kind="stable")
        return [*self.goal.order(trials[is_harmless], best_on_average), *harmful.index]


@dataclass(frozen=True, kw_only=True)
class Harmless(PreferHarmless):
    """Only harmless candidates compete. If there is none, every case stays."""

    keeps_limits: ClassVar[bool] = True

    @property
    def description(self) -> str:
        limit = f"whose cautious loss is at most {self.max_loss:g}"
        return f"{self.goal.description}, among those {limit}"

    def past_scores(
        self, deleted: pd.DataFrame, accuracy: pd.DataFrame, loss: pd.DataFrame
    ) -> pd.DataFrame:
        return deleted.where(loss <= self.max_loss, self.max_loss - loss)

    def promise(self, predicted: pd.DataFrame, best_on_average: Candidate | None) -> pd.Series:
        return self.score(predicted) * predicted["chance"]

    def judged(self, table: pd.DataFrame, results: TrialResults) -> pd.DataFrame:
        table = super().judged(table, results)
        can_tell = [results.can_show_harm(candidate) for candidate in table.index]
        bounds = table["loss_bound"].where(np.array(can_tell, dtype=bool), np.inf)
        return table.assign(loss_bound=bounds, score=table["score"].where(bounds <= self.max_loss))

    def order(self, trials: pd.DataFrame, best_on_average: Candidate | None) -> list[Candidate]:
        # Where R squared is 0 so are all the scores, and the smaller set comes first.
        harmless = trials[trials["score"].notna()].sort_values("deleted", ascending=False)
        return self.goal.order(harmless, None)


def is_thin(cases: int, worth: float) -> bool:
    """Say whether so many held-out cases, each counting as ``worth``, say too little alone."""
    return cases * worth < _THIN


def loss_bound(harm: Harm, cases: int, worth: float = 1) -> float:
    """Return the least ``max_loss`` whose limits hold every loss, with a margin for its error.

    The harm was measured on so many ``cases``, each of which counts as ``worth``.
    """
    losses = np.array([each.loss / each.per_point for each in harm.means])
    errors = np.array([each.error / each.per_point for each in harm.means]) / np.sqrt(worth)
    margins = np.maximum(errors - _SMALL_ERROR, 0)
    if is_thin(cases, worth):
        margins[0] *= 2
    for_classes = [(each.loss - each.allowed) / each.per_point for each in harm.recalls]
    return float(max(*(losses + margins), *for_classes, -np.inf))
