"""What a user wants of an edit, and which of several edits gives it."""

from dataclasses import dataclass, field
from numbers import Real

import pandas as pd
from scipy.special import ndtr

from cbr.errors import InputError
from cbr.evaluation.scoring import ErrorCosts, harmonic_mean
from maintenance.sizes import Size, count_of
from metacase.candidates import Candidate

_HEAD_START = 0.25  # In spreads, for the editor that is best on average.


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The harmonic mean, the smallest within ``max_loss``, or the most accurate at ``keep``."""

    max_loss: float | None = None
    keep: Size | None = None
    only_tunes: bool = False
    costs: ErrorCosts = field(default_factory=ErrorCosts)

    def check(self) -> None:
        """Refuse an objective that makes no sense."""
        if self.max_loss is not None and self.keep is not None:
            raise InputError("Give either max_loss or keep: each settles the size in its own way.")
        if self.keep is not None:
            count_of(self.keep, 1)
        loss = self.max_loss
        if loss is not None and not (isinstance(loss, Real) and 0 <= loss <= 100):
            raise InputError(f"max_loss is in points of accuracy, from 0 to 100, not {loss!r}.")

    @property
    def figure(self) -> str:
        """The past outcome that stands best for the accuracy that is sought."""
        return "accuracy" if self.costs.are_equal else "balanced_accuracy"

    @property
    def size_is_settled(self) -> bool:
        """Whether only accuracy is left to seek."""
        return self.keep is not None or self.only_tunes

    def promise(self, predicted: pd.DataFrame, best_on_average: Candidate | None) -> pd.Series:
        """Score editors by their predicted ``deleted``, ``accuracy``, ``loss`` and ``spread``.

        The best on average keeps its place against a rival whose lead is within the doubt.
        """
        if self.max_loss is not None:
            chance = ndtr((self.max_loss - predicted["loss"]) / predicted["spread"])
            return predicted["deleted"] * chance
        has_head_start = predicted.index.isin([best_on_average])
        return self.score(predicted) + _HEAD_START * predicted["spread"] * has_head_start

    def order(self, trials: pd.DataFrame, best_on_average: Candidate | None) -> list[Candidate]:
        """Return the editors that qualify, best first.

        To displace the best on average, another must lead it by a standard error of accuracy.
        """
        if best_on_average in trials.index:
            doubt = trials["error"] * ~trials.index.isin([best_on_average])
            trials = trials.assign(accuracy=(trials["accuracy"] - doubt).clip(lower=0))
        return list(self.score(trials).dropna().sort_values(ascending=False, kind="stable").index)

    def score(self, figures: pd.DataFrame) -> pd.Series:
        """Score editors by their trials: higher is better, and NaN does not qualify.

        An ``expected`` accuracy, which has weighed the trial against the past, comes first.
        """
        accuracy = figures["expected" if "expected" in figures else "accuracy"]
        if self.size_is_settled:
            return accuracy
        if self.max_loss is not None:
            return figures["deleted"].where(figures["loss_bound"] <= self.max_loss)
        return harmonic_mean(figures["deleted"], accuracy)
