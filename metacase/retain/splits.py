"""How ``learn`` and ``compare`` cut a data set in two."""

import numpy as np

from cbr.arrays import Array, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError

_TRAINING_SHARE = 0.6


def training_and_held_out(cases: CaseBase, rows: Ints, seed: int) -> tuple[Ints, Ints]:
    """Cut some shuffled rows. A group stays on one side, and the future is held out."""
    groups = None if cases.group_codes is None else cases.group_codes[rows]
    if cases.times is not None:
        trains = _comes_first(cases.times[rows], "times")
    elif groups is not None:
        turns = np.random.default_rng(seed).permutation(groups.max() + 1)
        trains = _comes_first(turns[groups], "groups")
    else:
        trains = np.arange(len(rows)) < int(_TRAINING_SHARE * len(rows))
    is_held_out = ~trains
    if groups is not None:  # A split by time can cut through a group.
        is_held_out &= ~np.isin(groups, groups[trains])
    if not is_held_out.any():
        raise InputError("No group begins in the last part of the time. Give only one of the two.")
    return rows[trains], rows[is_held_out]


def _comes_first(keys: Array, what: str) -> Mask:
    """Return the cases with the lowest keys: as near the training share as equal keys allow."""
    values, counts = np.unique(keys, return_counts=True)
    if len(values) < 2:
        raise InputError(f"A split needs two different {what}, and these cases have one.")
    misses = np.abs(counts.cumsum()[:-1] - _TRAINING_SHARE * len(keys))
    return keys <= values[misses.argmin()]
