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
_ENOUGH_WITH_NO_PRIOR = 200  # Half as many cases add a point to the margin.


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
        unknown = np.full(len(table), np.nan)
        posteriors = zip(
            table.get("expected_loss", unknown), table.get("posterior_error", unknown), strict=True
        )
        bounds = [
            _with_posterior(harm, len(results.held_out), *posterior)
            for harm, posterior in zip(harms, posteriors, strict=True)
        ]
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


def loss_bound(harm: Harm) -> float:
    """Return the least ``max_loss`` whose limits hold every loss, with a margin for its error."""
    bounds = [
        each.loss / each.per_point + _margin(each.error / each.per_point) for each in harm.means
    ]
    return max(bounds + [(each.loss - each.allowed) / each.per_point for each in harm.recalls])


def _with_posterior(harm: Harm, cases: int, expected_loss: float, error: float) -> float:
    """As ``loss_bound``. Thin evidence goes by the posterior loss."""
    if cases >= _THIN or np.isnan(expected_loss):
        return loss_bound(harm) + max(_ENOUGH_WITH_NO_PRIOR / cases - 1, 0)
    accuracy = harm.means[0]._replace(loss=expected_loss + _margin(error), error=error)
    return loss_bound(replace(harm, means=[accuracy, *harm.means[1:]]))


def _margin(error: float) -> float:
    return max(error - _SMALL_ERROR, 0)
