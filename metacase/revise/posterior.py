"""What to expect of a candidate, after its trial and the meta-case base's prediction.

Picking the best of many trials picks the luckiest too. So the trials update the predictions by
Bayes's rule, with candidates that have gone together in the past informing each other: a lone good
result is discounted.
"""

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from metacase.retrieve.advice import Advice

_REAL_SPREAD = 0.6  # Of the variance of past outcomes. The rest is the noise of their own tests.
_OWN_SPREAD = 0.1  # Of the real variance, the part that no other candidate shares.
_FRESH_EDIT = 0.5  # The variance that editing all the cases afresh adds, over the trial's own.


def posterior(trials: pd.DataFrame, covariance: Floats, advice: Advice | None) -> pd.DataFrame:
    """Return the ``expected_loss`` of each final edit, and its ``posterior_error``.

    ``covariance`` is that of the trials' losses. Both figures are NaN if there is no history.
    """
    losses, variances = np.full((2, len(trials)), np.nan)
    if advice is not None and (known := advice.knows(trials.index)).any():
        prior = advice.predicted["loss"][trials.index[known]].to_numpy()
        past = _REAL_SPREAD * advice.covariance(trials.index)[np.ix_(known, known)]
        past = (1 - _OWN_SPREAD) * past + _OWN_SPREAD * np.diag(np.diag(past))
        gain = np.linalg.solve(past + covariance[np.ix_(known, known)], past).T
        losses[known] = prior + gain @ (trials["loss"].to_numpy()[known] - prior)
        variances[known] = np.maximum(np.diag(past - gain @ past), 0)
    deviations = np.sqrt(variances + _FRESH_EDIT * trials["error"] ** 2)
    return pd.DataFrame({"expected_loss": losses, "posterior_error": deviations}, trials.index)


def expected_accuracy(trials: pd.DataFrame, covariance: Floats, advice: Advice | None) -> pd.Series:
    """Return the posterior accuracy. A candidate with no history must lead by a standard error."""
    losses = posterior(trials, covariance, advice)["expected_loss"]
    if losses.isna().all():
        return trials["accuracy"]
    losses = losses.fillna(trials["loss"] + trials["error"])
    return (trials["accuracy"] + trials["loss"] - losses).clip(0, 100)
