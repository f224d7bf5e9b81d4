"""How far each past batch is still to be believed."""

import numpy as np

from cbr.arrays import Floats, Ints
from maintenance.online.memory import Memory
from maintenance.search.distances import Distances

_LEAST_NEW_CASES, _MOST_NEW_CASES = 20, 400  # To compare the past with.
_DOUBT = 1.0  # Standard errors of contradiction that are put down to chance.
# Where cases repeat, one new case may meet most of a step. It counts for so many even shares.
_MOST_TESTIMONY = 2
_TOLERATED = 0.015  # Each such share of a batch that is contradicted divides its trust by e.


def trust_in(memory: Memory, distances: Distances) -> Floats:
    """Return a weight from 0 to 1 for each case: low if its batch contradicts the newest.

    A past case *overlaps* the newest batch if some new case is at least as near to it as to any
    other new one. It should then agree with that case about as often as the other new one does.
    The shortfall is summed over each past step, and taken as a share of all its cases. A class
    that a step lacks is news, and no contradiction. Nothing is carried over, so a batch is trusted
    again when its concept returns. It costs O(memory) distances for each of up to 400 new cases.
    """
    steps, cases = memory.ages.astype(np.int64), memory.cases
    past = np.flatnonzero(steps)
    if len(past) == 0 or len(memory) - len(past) < _LEAST_NEW_CASES:
        return np.ones(len(memory))
    newest = memory.newest(min(len(memory) - len(past), _MOST_NEW_CASES))
    indices, found = distances.nearest(np.arange(len(cases)), newest, 1)
    nearest, apart = indices[:, 0], found[:, 0]
    has_class = np.zeros((steps.max() + 1, len(cases.classes)), dtype=bool)
    has_class[steps, cases.codes] = True
    overlaps = (apart <= apart[nearest]) & (nearest[nearest] >= 0) & (nearest >= 0)
    past = past[(overlaps & has_class[steps, cases.codes[nearest]])[past]]
    new = nearest[past]
    spread = cases.targets[newest].std() if cases.solutions.is_averaged else 0.0

    def disagreement(others: Ints) -> Floats:
        """0 for the same target, and 1 for another class or a number two spreads away."""
        difference = np.abs(cases.targets[others] - cases.targets[new])
        return np.minimum(difference / (2 * spread), 1) if spread else np.sign(difference)

    excess = disagreement(past) - disagreement(nearest[new])
    # The past cases that meet one new case all hang on its label, so they count as one witness.
    witnesses, which = np.unique(steps[past] * len(cases) + new, return_inverse=True)
    step_of, sizes = witnesses // len(cases), np.bincount(steps)
    most = _MOST_TESTIMONY * np.maximum(sizes[step_of] / len(newest), 1)
    testimony = np.bincount(which, excess).clip(-most, most)
    total, squares = (np.bincount(step_of, x, len(has_class)) for x in (testimony, testimony**2))
    beyond_chance = np.maximum(total - _DOUBT * np.sqrt(squares + 1), 0)
    return np.exp(-beyond_chance / np.maximum(sizes, 1) / _TOLERATED)[steps]
