"""What a user wants of an edit, and which of several edits gives it."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from cbr.errors import InputError
from maintenance.scoring import harmonic_mean
from maintenance.sizes import Size, count_of
from metacase.candidates import Candidate

# With fewer held-out cases than this, no estimate can tell one editor's loss from another's.
LEAST_EVIDENCE = 30
# How sure a trial alone must make us that a loss is within the budget, for one candidate.
_CONFIDENCE = 0.7
# Much of the spread of past losses is the noise of their own tests. This share of it is real.
_REAL_SPREAD = 0.8
_SHARED_NOISE = 0.5  # The correlation of two trials, which have the same cases and baseline.
_MARGIN = 0.3
_HEAD_START = 0.25  # In spreads, for the editor that is best on average.


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The harmonic mean, the smallest within ``max_loss``, or the most accurate at ``keep``."""

    max_loss: float | None = None
    keep: Size | None = None
    balanced: bool = False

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
        """The outcome that stands for accuracy."""
        return "balanced_accuracy" if self.balanced else "accuracy"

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
        """Score editors by their trials: higher is better, and NaN does not qualify."""
        if self.keep is not None:
            return figures["accuracy"]
        if self.max_loss is not None:
            return figures["deleted"].where(figures["loss_bound"] <= self.max_loss)
        return harmonic_mean(figures["deleted"], figures["accuracy"])


def loss_bound(trials: pd.DataFrame, predicted: pd.DataFrame | None, cases: int) -> pd.Series:
    """Return a cautious estimate of each editor's true loss, from its ``loss`` and ``error``.

    Picking the smallest of many that pass picks the luckiest too. So the trials update the
    meta-case base's predictions by Bayes's rule, editors of like size informing each other: a
    lone good result is discounted. An editor with no history gets a margin instead, which grows
    with the number of editors.
    """
    if cases < LEAST_EVIDENCE:
        return pd.Series(np.inf, index=trials.index)
    margin = ndtri(_CONFIDENCE ** (1 / max(len(trials), 1)))
    bounds = trials["loss"] + margin * trials["error"]
    if predicted is None:
        return bounds
    prior = predicted.reindex(trials.index)[["loss", "spread"]].dropna()
    if len(prior):
        known, alone = trials.loc[prior.index], np.eye(len(prior))
        sizes, errors = np.log(100.5 - known["deleted"].to_numpy()), known["error"].to_numpy()
        spreads = _REAL_SPREAD * prior["spread"].to_numpy()
        kinds = np.array([candidate.editor.name for candidate in prior.index])
        kinship = np.where(kinds[:, None] == kinds, 0.9, 0.6)
        alike = kinship * np.exp(-((sizes[:, None] - sizes) ** 2) / 8) + 0.1 * alone
        belief = alike * np.outer(spreads, spreads)
        noise = (_SHARED_NOISE + (1 - _SHARED_NOISE) * alone) * np.outer(errors, errors)
        gain = np.linalg.solve(belief + noise, belief).T
        doubt = np.sqrt(np.clip(np.diag(belief - gain @ belief), 0, 1))
        surprise = (known["loss"] - prior["loss"]).to_numpy()
        bounds[prior.index] = prior["loss"] + gain @ surprise + _MARGIN * doubt
    return bounds
