"""How far each past batch is still to be believed."""

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.search.space import Space
from metacase.lifelong.memory import Memory

_LEAST_NEW_CASES, _MOST_NEW_CASES = 20, 400  # To compare the past with.
_CELLS_AT_ONCE = 2**22
_DOUBT = 1.0  # Standard errors of contradiction that are put down to chance.
_TOLERATED = 0.015  # Each such share of a batch that is contradicted divides its trust by e.


def trust_in(memory: Memory, space: Space, numeric: bool) -> Floats:
    """Return a weight from 0 to 1 for each case: low if its batch contradicts the newest.

    A past case *overlaps* the newest batch if some new case is at least as near to it as to any
    other new one. It should then agree with that case about as often as the other new one does.
    The shortfall is summed over each past step, and taken as a share of all its cases. Nothing is
    carried over, so a batch is trusted again when its concept returns. It costs O(memory) distances
    for each of up to 400 new cases.
    """
    steps = memory.ages().astype(np.int64)
    newest = np.flatnonzero(steps == 0)
    past = np.arange(newest[0])
    if len(past) == 0 or len(newest) < _LEAST_NEW_CASES:
        return np.ones(len(memory))
    newest = memory.newest(min(len(newest), _MOST_NEW_CASES))
    among_new = space.rough_distances(newest, newest)
    np.fill_diagonal(among_new, np.inf)
    partners, radii = newest[among_new.argmin(axis=1)], among_new.min(axis=1)

    nearest, lengths = _nearest(space, newest, past)
    overlaps = lengths <= radii[nearest]
    past, nearest = past[overlaps], nearest[overlaps]
    truth = memory.targets[newest[nearest]]
    spread = memory.targets[newest].std() if numeric else 0.0
    excess = _disagreement(memory.targets[past], truth, spread)
    excess -= _disagreement(memory.targets[partners[nearest]], truth, spread)

    def by_step(terms: Floats) -> Floats:
        return np.bincount(steps[past], terms, steps[0] + 1).astype(np.float64)

    beyond_chance = by_step(excess) - _DOUBT * np.sqrt(by_step(excess**2) + 1)
    contradiction = np.maximum(beyond_chance, 0) / np.maximum(np.bincount(steps), 1)
    return np.exp(-contradiction / _TOLERATED)[steps]


def _nearest(space: Space, among: Ints, queries: Ints) -> tuple[Ints, Floats]:
    places, lengths = [], []
    for block in np.array_split(queries, 1 + len(queries) * len(among) // _CELLS_AT_ONCE):
        distances = space.rough_distances(block, among)
        places.append(distances.argmin(axis=1))
        lengths.append(distances[np.arange(len(block)), places[-1]])
    return np.concatenate(places), np.concatenate(lengths)


def _disagreement(first: Floats, second: Floats, spread: float) -> Floats:
    """Return 0 for the same target, and 1 for another class or a number two spreads away."""
    if spread == 0:
        return (first != second).astype(np.float64)
    return np.minimum(np.abs(first - second) / (2 * spread), 1)
