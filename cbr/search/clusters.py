"""Groups of cases that local sets hold together."""

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.search.neighbourhood import Neighbourhood
from cbr.search.spanning import join, join_marked

# Walks take this many cases at a time, and settle them among themselves on a small dense block.
BLOCK = 128


def first_come(block: Ints, excludes: Mask) -> Ints:
    """Return the cases of the block that no earlier chosen case excludes."""
    free = np.ones(len(block), dtype=bool)
    for at in range(len(block)):
        if free[at]:
            free[at + 1 :] &= ~excludes[at, at + 1 :]
    return block[free]


def cluster_centres(neighbourhood: Neighbourhood) -> Mask:
    """Visit the cases by falling local set; one in no earlier centre's set is a centre."""
    (sizes, _), (_, radius) = neighbourhood.local_set_counts(), neighbourhood.enemies()
    is_centre, covered = np.zeros((2, len(neighbourhood)), dtype=bool)
    waiting = np.argsort(-sizes, kind="stable")
    while len(waiting):
        block, waiting = waiting[:BLOCK], waiting[BLOCK:]
        centres = first_come(block, neighbourhood.distances(block, block) < radius[block, None])
        is_centre[centres] = True
        for _, others, inside in neighbourhood.local_sets(centres, waiting):
            covered[others] |= inside.any(axis=0)
        waiting = waiting[~covered[waiting]]
    return is_centre


def competence_groups(neighbourhood: Neighbourhood) -> Ints:
    """Join each case to all in its local set, and name each group by its lowest position."""
    groups = np.arange(len(neighbourhood))
    for queries, cases, inside in neighbourhood.local_sets():
        join_marked(groups, queries, cases, inside)
    join(groups, groups[:0].copy(), groups[:0].copy())
    return groups
