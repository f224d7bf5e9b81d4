"""How good an edit is: the share deleted, the accuracy on held-out cases, and their mean."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, Mask
from cbr.casebase import Split
from cbr.targets import REGRESSION

_Figures = TypeVar("_Figures", float, Floats, pd.Series, pd.DataFrame)


def harmonic_mean(deleted: _Figures, accuracy: _Figures) -> _Figures:
    """Return 2DA / (D + A), or 0 when both are 0. Average these; never average D and A first."""
    return 2 * deleted * accuracy / (deleted + accuracy + 1e-300)


def percent_deleted(kept: Mask) -> float:
    """Return the share of cases that a mask leaves out."""
    return 100 * (1 - float(kept.mean()))


def losses(split: Split, kept: Mask, k: int) -> Floats:
    """Return each held-out case's loss when the kept cases answer it."""
    return losses_of(split.base.task, split.predict(kept, min(k, len(kept))), split.truth)


def losses_of(task: str, predicted: Floats, truth: Floats) -> Floats:
    """Return 1 for each wrong class, or each squared error."""
    if task == REGRESSION:
        return (predicted - truth) ** 2
    return (predicted != truth).astype(np.float64)


def case_weights(task: str, truth: Floats, classes: Ints, balanced: bool = False) -> Floats:
    """Return the weights for which ``100 - weights @ losses`` is the accuracy.

    For balanced accuracy each class weighs the same. For regression the accuracy is R squared.
    """
    if task == REGRESSION:
        return np.full(len(truth), 100 / max(float(((truth - truth.mean()) ** 2).sum()), 1e-200))
    if balanced:
        sizes = np.bincount(classes)
        return 100 / (sizes[classes] * np.count_nonzero(sizes))
    return np.full(len(truth), 100 / len(truth))


def pooled_weights(splits: Sequence[Split], balanced: bool) -> Floats:
    """Return the ``case_weights`` of the held-out cases of some splits, end to end."""
    task = splits[0].base.task
    labels = np.concatenate([split.held_out.labels for split in splits])
    return case_weights(task, labels, pd.factorize(labels)[0], balanced)


def accuracy(weights: Floats, case_losses: Floats) -> float:
    """Return the accuracy in percent. R squared is floored at 0."""
    # Rounded, so that equal counts of errors tie whichever cases they fall on.
    return max(0.0, round(100 - float(weights @ case_losses), 9))


def paired_error(weights: Floats, differences: Floats) -> float:
    """Return the standard error of a weighted sum of differences in loss, in points.

    It is never less than one case's share, since seeing no difference does not show there is none.
    """
    terms = weights * differences
    return float(np.sqrt(len(terms) * terms.var() + (100 / len(terms)) ** 2))


def score(split: Split, kept: Mask, k: int) -> dict[str, float]:
    """Return the percentage deleted, and the plain and balanced accuracy of what is kept."""
    lost = losses(split, kept, k)
    about = (split.base.task, split.truth, split.held_out.codes)
    return {
        "deleted": percent_deleted(kept),
        "accuracy": accuracy(case_weights(*about), lost),
        "balanced_accuracy": accuracy(case_weights(*about, balanced=True), lost),
    }
