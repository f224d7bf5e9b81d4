"""The interface of an objective, and the two that look at size and accuracy alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from cbr.evaluation.scoring import ErrorCosts, harmonic_mean
from metacase.candidates import Candidate
from metacase.trial_results import TrialResults

_HEAD_START = 0.25  # In spreads, for the editor that is best on average.


@dataclass(frozen=True, kw_only=True)
class Objective(ABC):
    """Scores candidates, by their trials or by what is predicted of them.

    Attributes
    ----------
    max_loss
        The points of accuracy past which a loss counts as harm. The other limits follow from it.
    avoids_harm
        Whether harm counts against a candidate, so that careful editors are worth trying.
    keeps_limits
        Whether the limits outrank deleting. Trials then choose the size, and may keep every case.
    """

    avoids_harm: ClassVar[bool] = False
    keeps_limits: ClassVar[bool] = False

    costs: ErrorCosts = field(default_factory=ErrorCosts)
    max_loss: float = 1

    @property
    def figure(self) -> str:
        """The past outcome that stands best for the accuracy that is sought."""
        return "accuracy" if self.costs.are_equal else "balanced_accuracy"

    @property
    @abstractmethod
    def description(self) -> str:
        """Completes "The choice is ..."."""

    @abstractmethod
    def merit(self, deleted: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
        """Return the score of some outcomes. Higher is better."""

    def past_scores(
        self, deleted: pd.DataFrame, accuracy: pd.DataFrame, loss: pd.DataFrame
    ) -> pd.DataFrame:
        """Return how well some stored outcomes met the objective."""
        return self.merit(deleted, accuracy)

    def promise(self, predicted: pd.DataFrame, best_on_average: Candidate | None) -> pd.Series:
        """Score candidates by their predicted ``deleted``, ``accuracy``, ``loss`` and ``spread``.

        The best on average keeps its place against a rival whose lead is within the spread.
        """
        has_head_start = predicted.index.isin([best_on_average])
        return self.score(predicted) + _HEAD_START * predicted["spread"] * has_head_start

    def judged(self, table: pd.DataFrame, results: TrialResults) -> pd.DataFrame:
        """Return a table of trials with each one's ``score``. NaN does not qualify."""
        return table.assign(score=self.score(table))

    def order(self, trials: pd.DataFrame, best_on_average: Candidate | None) -> list[Candidate]:
        """Return the judged candidates that qualify, best first.

        To displace the best on average, another must lead it by a standard error of accuracy.
        """
        if best_on_average in trials.index:
            handicap = trials["error"] * ~trials.index.isin([best_on_average])
            trials = trials.assign(accuracy=(trials["accuracy"] - handicap).clip(lower=0))
        return list(self.score(trials).sort_values(ascending=False, kind="stable").index)

    def score(self, figures: pd.DataFrame) -> pd.Series:
        """Return the ``merit`` of each row. An ``expected`` accuracy stands for the measured."""
        accuracy = figures["expected" if "expected" in figures else "accuracy"]
        return self.merit(figures["deleted"].to_frame(0), accuracy.to_frame(0))[0]


class Aggressive(Objective):
    """The harmonic mean of the share deleted and the accuracy, as in Bridge's talk."""

    @property
    def description(self) -> str:
        return "the one with the best harmonic mean of deletion and accuracy"

    def merit(self, deleted: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
        return harmonic_mean(deleted, accuracy)


class MostAccurate(Objective):
    """Accuracy alone, where the size is settled."""

    @property
    def description(self) -> str:
        return "the most accurate at the size asked for"

    def merit(self, deleted: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
        return accuracy
