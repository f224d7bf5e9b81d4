"""What a user wants of an edit, and which of several edits gives it."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from cbr.errors import InputError
from maintenance.scoring import harmonic_mean
from maintenance.sizes import Size, count_of

# With fewer held-out cases than this, no estimate can tell one editor's loss from another's.
LEAST_EVIDENCE = 30
# How sure the evidence must be that a loss is within the budget, when there is one candidate.
_CONFIDENCE = 0.6


@dataclass(frozen=True)
class Objective:
    """The harmonic mean, the smallest within ``max_loss``, or the most accurate at ``keep``."""

    max_loss: float | None = None
    keep: Size | None = None
    balanced: bool = False

    def __post_init__(self) -> None:
        if self.max_loss is not None and self.keep is not None:
            raise InputError("Give either max_loss or keep: each settles the size in its own way.")
        if self.keep is not None:
            count_of(self.keep, 1)
        loss = self.max_loss
        if loss is not None and not (isinstance(loss, Real) and 0 <= loss <= 100):
            raise InputError(f"max_loss is in points of accuracy, from 0 to 100, not {loss!r}.")

    @property
    def figure(self) -> str:
        """The outcome that stands for accuracy."""
        return "balanced_accuracy" if self.balanced else "accuracy"

    def promise(self, predicted: pd.DataFrame) -> pd.Series:
        """Score editors by their predicted ``deleted``, ``accuracy``, ``loss`` and ``spread``."""
        if self.max_loss is not None:
            chance = ndtr((self.max_loss - predicted["loss"]) / predicted["spread"])
            return predicted["deleted"] * chance
        return self.score(predicted)

    def score(self, figures: pd.DataFrame) -> pd.Series:
        """Score editors by their trials: higher is better, and NaN does not qualify."""
        if self.keep is not None:
            return figures["accuracy"]
        if self.max_loss is not None:
            return figures["deleted"].where(figures["loss_bound"] <= self.max_loss)
        return harmonic_mean(figures["deleted"], figures["accuracy"])


def loss_bound(trials: pd.DataFrame, predicted: pd.DataFrame, cases: int) -> pd.Series:
    """Return a cautious estimate of each editor's true loss, from its ``loss`` and ``error``.

    Picking the best of many picks the luckiest too. So a trial's loss is pooled with the one that
    the meta-case base predicts, each weighed by its precision, and a margin is added that grows
    with the number of editors. History can raise an estimate, but never lower it.
    """
    if cases < LEAST_EVIDENCE:
        return pd.Series(np.inf, index=trials.index)
    prior = predicted.reindex(trials.index)
    trust = (trials["error"] ** 2 / (trials["error"] ** 2 + prior["spread"] ** 2)).fillna(0)
    pooled = trials["loss"] + trust * (prior["loss"] - trials["loss"]).fillna(0).clip(lower=0)
    margin = ndtri(_CONFIDENCE ** (1 / np.sqrt(len(trials))))
    return pooled + margin * trials["error"] * np.sqrt(1 - trust)
