"""The accuracy to expect of a candidate, after its trial and the meta-case base's prediction.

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


def expected_accuracy(trials: pd.DataFrame, covariance: Floats, advice: Advice | None) -> pd.Series:
    """Return the posterior accuracy. A candidate with no history must lead by a standard error.

    ``covariance`` is that of the trials' losses.
    """
    losses = trials["loss"].to_numpy(copy=True)
    if advice is None or not (known := advice.knows(trials.index)).any():
        return trials["accuracy"]
    prior = advice.predicted["loss"][trials.index[known]].to_numpy()
    past = _REAL_SPREAD * advice.covariance(trials.index)[np.ix_(known, known)]
    past = (1 - _OWN_SPREAD) * past + _OWN_SPREAD * np.diag(np.diag(past))
    gain = np.linalg.solve(past + covariance[np.ix_(known, known)], past).T
    losses[known] = prior + gain @ (losses[known] - prior)
    doubt = trials["error"].where(~known, 0)
    return (trials["accuracy"] + trials["loss"] - losses - doubt).clip(0, 100)
