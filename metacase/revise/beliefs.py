"""What to believe of each candidate's loss, after its trial and the meta-case base's prediction.

Picking the best of many trials picks the luckiest too. So the trials update the predictions by
Bayes's rule, with candidates that have gone together in the past informing each other: a lone good
result is discounted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cbr.arrays import Floats
from metacase.retrieve.advice import Advice

# With fewer held-out cases than this, no estimate can tell one editor's loss from another's.
LEAST_EVIDENCE = 30
_REAL_SPREAD = 0.6  # Of the variance of past outcomes. The rest is the noise of their own tests.
_OWN_SPREAD = 0.1  # Of the real variance, the part that no other candidate shares.
_CONFIDENCE = 0.7  # That a trial alone must give, for one candidate with no history.
# How cautious a budget is. These were set on half of the families.
_FRESH_EDIT = 0.5  # The variance that editing all the cases afresh adds, over the trial's own.
_UNLUCKY = 2.0  # A loss of so many standard deviations more
_OVERRUN = 3.0  # may pass the budget by at most so many points.


@dataclass(frozen=True, kw_only=True, eq=False)
class Contest:
    """The trials of some candidates on the same held-out cases."""

    table: pd.DataFrame  # By candidate: deleted, accuracy, loss, and the loss's standard error.
    covariance: Floats  # Of the losses.
    cases: int


def beliefs(contest: Contest, advice: Advice | None) -> pd.DataFrame:
    """Return each candidate's expected ``loss``, its ``variance``, and whether it ``had_history``.

    With no history, the trial stands alone.
    """
    trials = contest.table
    losses, variances = trials["loss"].to_numpy(copy=True), np.diag(contest.covariance).copy()
    known = np.zeros(len(trials), dtype=bool) if advice is None else advice.knows(trials.index)
    if advice is not None and known.any():
        prior, past = advice.predicted["loss"][trials.index[known]], advice.covariance(trials.index)
        past = _REAL_SPREAD * past[np.ix_(known, known)]
        past = (1 - _OWN_SPREAD) * past + _OWN_SPREAD * np.diag(np.diag(past))
        gain = np.linalg.solve(past + contest.covariance[np.ix_(known, known)], past).T
        losses[known] = prior.to_numpy() + gain @ (losses[known] - prior.to_numpy())
        variances[known] = np.maximum(np.diag(past - gain @ past), 0)
    return pd.DataFrame({"loss": losses, "variance": variances, "had_history": known}, trials.index)


def expected_accuracy(contest: Contest, advice: Advice | None) -> pd.Series:
    """Return the accuracy to expect. A candidate with no history must lead by a standard error."""
    trials, believed = contest.table, beliefs(contest, advice)
    doubt = trials["error"] * (~believed["had_history"] & bool(believed["had_history"].any()))
    return (trials["accuracy"] + trials["loss"] - believed["loss"] - doubt).clip(0, 100)


def loss_bound(contest: Contest, advice: Advice | None) -> pd.Series:
    """Return a cautious estimate of the loss of each candidate's final edit.

    The margin grows without limit with the doubt, so thin evidence keeps more cases. With no
    history it also grows with the number of candidates.
    """
    trials, believed = contest.table, beliefs(contest, advice)
    if contest.cases < LEAST_EVIDENCE:
        return pd.Series(np.inf, index=trials.index)
    deviation = np.sqrt(believed["variance"] + _FRESH_EDIT * trials["error"] ** 2)
    margin = np.maximum(_UNLUCKY * deviation - _OVERRUN, 0)
    alone = ~believed["had_history"]
    for_luck = ndtri(_CONFIDENCE ** (1 / max(alone.sum(), 1))) * trials["error"] * alone
    return believed["loss"] + np.maximum(margin, for_luck)
