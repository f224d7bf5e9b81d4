"""Kernels for sorted neighbour lists. A list that runs out ends in -1."""

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.runtime.threads import kernel


@kernel
def narrow(indices: Ints, distances: Floats, kept: Ints, renamed: Ints) -> tuple[Ints, Floats]:
    """Return the lists of the kept cases, renamed, without the cases renamed to -1."""
    shape = (len(kept), indices.shape[1])
    new_indices, new_distances = np.empty(shape, np.int64), np.empty(shape)
    for new, old in enumerate(kept):
        filled = 0
        for place in range(indices.shape[1]):
            if indices[old, place] >= 0 and renamed[indices[old, place]] >= 0:
                new_indices[new, filled] = renamed[indices[old, place]]
                new_distances[new, filled] = distances[old, place]
                filled += 1
        for place in range(filled, indices.shape[1]):
            new_indices[new, place], new_distances[new, place] = -1, np.inf
    return new_indices, new_distances


def merged(first: tuple[Ints, Floats], second: tuple[Ints, Floats]) -> tuple[Ints, Floats]:
    """Return the nearest of two sets of lists, as many as the first has."""
    indices, distances = np.hstack([first[0], second[0]]), np.hstack([first[1], second[1]])
    order = np.lexsort((indices, distances))[:, : first[0].shape[1]]
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(distances, order, axis=1)


@kernel
def _winners(classes: Ints, weights: Floats) -> Ints:
    winners = np.empty(len(classes), np.int64)
    for query in range(len(classes)):
        winners[query], most = -1, -1.0
        for candidate in classes[query]:
            total = 0.0
            for place in range(classes.shape[1]):
                total += weights[query, place] if classes[query, place] == candidate else 0.0
            if candidate >= 0 and total > most:
                winners[query], most = candidate, total
    return winners


def vote(indices: Ints, codes: Ints, weights: Floats | None = None) -> Ints:
    """Return the class that each list elects, or -1. A tie goes to the class that is nearest."""
    weights = np.ones(indices.shape) if weights is None else np.array(weights, order="C")
    return _winners(np.ascontiguousarray(np.where(indices >= 0, codes[indices], -1)), weights)


def average(indices: Ints, targets: Floats, weights: Floats | None = None) -> Floats:
    """Return the mean target of each list, or NaN for an empty one."""
    shares = (indices >= 0) * (1.0 if weights is None else weights)
    with np.errstate(invalid="ignore"):
        return (shares * targets[indices]).sum(axis=1) / shares.sum(axis=1)


@kernel
def tally(inside: Mask) -> tuple[Ints, Ints]:
    """Return the sums of the rows and of the columns, many times faster than numpy does."""
    across, down = np.zeros(inside.shape[0], np.int64), np.zeros(inside.shape[1], np.int64)
    for row in range(inside.shape[0]):
        total = 0
        for column in range(inside.shape[1]):
            total += inside[row, column]
            down[column] += inside[row, column]
        across[row] = total
    return across, down
