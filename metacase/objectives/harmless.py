"""Objectives under which an edit must keep the accuracy, each class and the order of the scores.

The smallest of many kept sets to pass a trial is also the luckiest. So each loss is raised by a
margin that grows with its standard error, and thin evidence keeps more cases.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cbr.evaluation.harm import Harm
from metacase.candidates import Candidate
from metacase.objectives.goals import Objective
from metacase.trial_results import TrialResults

# These were set on half of the families of the classification and regression sets.
_ERRORS, _SLACK = 1.0, 0.8  # The margin is so many standard errors, less so many points.
# With fewer held-out cases, a standard error may be small by luck. Half as many add a point.
_ENOUGH_CASES = 200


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
        table = table.assign(
            balanced_loss=[harm.loss_of("balanced accuracy") for harm in harms],
            auc_loss=[harm.loss_of("AUC") for harm in harms],
            loss_bound=np.array([loss_bound(harm, len(results.held_out)) for harm in harms]),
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
        chance = ndtr((self.max_loss - predicted["loss"]) / predicted["spread"])
        return self.score(predicted) * chance

    def judged(self, table: pd.DataFrame, results: TrialResults) -> pd.DataFrame:
        table = super().judged(table, results)
        can_tell = [results.can_show_harm(candidate) for candidate in table.index]
        bounds = table["loss_bound"].where(np.array(can_tell, dtype=bool), np.inf)
        return table.assign(loss_bound=bounds, score=table["score"].where(bounds <= self.max_loss))

    def order(self, trials: pd.DataFrame, best_on_average: Candidate | None) -> list[Candidate]:
        # Where R squared is 0 so are all the scores, and the smaller set comes first.
        harmless = trials[trials["score"].notna()].sort_values("deleted", ascending=False)
        return self.goal.order(harmless, None)


def loss_bound(harm: Harm, cases: int) -> float:
    """Return the least ``max_loss`` whose limits hold every loss, with a margin for doubt."""
    for_few_cases = max(_ENOUGH_CASES / cases - 1, 0)
    bounds = [
        each.loss / each.per_point
        + max(_ERRORS * each.error / each.per_point - _SLACK, 0)
        + for_few_cases
        for each in harm.means
    ]
    return max(bounds + [(each.loss - each.allowed) / each.per_point for each in harm.recalls])
