"""The minimum spanning tree, by Borůvka's algorithm on top of the neighbour lists."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.runtime.threads import kernel


class Tree(NamedTuple):
    """The n - 1 edges of a minimum spanning tree."""

    first: Ints
    second: Ints
    distances: Floats
    tied: bool  # False means that no other tree is as short.


def spanning_tree(
    indices: Ints, distances: Floats, nearest_outside: Callable[[Ints, Ints], tuple[Ints, Floats]]
) -> Tree:
    """Join each component to its nearest until one is left. Equal edges go to the lower rows.

    ``indices`` must be sorted by distance and then by row. It settles most edges; for the rest,
    ``nearest_outside(queries, components)`` gives the two nearest cases of other components.
    """
    size = len(indices)
    everyone = np.arange(size)
    component = np.arange(size)
    edges: list[tuple[Ints, Ints, Floats]] = [(everyone[:0], everyone[:0], np.zeros(0))]
    tied = False
    floor = distances[:, -1].copy() if size > 1 else np.zeros(size)  # No unlisted case is nearer.
    while component.any():
        other, length, level = _first_outside(indices, distances, component)
        # One component may sit a round out, and the largest would cost the most to search from.
        active = component != np.bincount(component).argmax()
        shortest = np.full(size, np.inf)
        np.minimum.at(shortest, component, length)
        unsure = np.flatnonzero(active & (other < 0) & (floor <= shortest[component]))
        found, apart = nearest_outside(unsure, component)
        other[unsure], length[unsure], floor[unsure] = found[:, 0], apart[:, 0], apart[:, 0]
        level[unsure] = apart[:, 0] == apart[:, 1]
        np.minimum.at(shortest, component[unsure], apart[:, 0])
        best = np.flatnonzero(active & (length == shortest[component]))
        low, high = np.minimum(best, other[best]), np.maximum(best, other[best])
        order = np.lexsort((high, low, component[best]))
        chosen = order[np.unique(component[best][order], return_index=True)[1]]
        tied = tied or len(chosen) < len(best) or bool(level[best].any())
        chosen = chosen[np.unique(low[chosen] * size + high[chosen], return_index=True)[1]]
        edges.append((low[chosen], high[chosen], length[best[chosen]]))
        join(component, low[chosen], high[chosen])
    first, second, spans = (np.concatenate(part) for part in zip(*edges, strict=True))
    return Tree(first, second, spans, tied)


@kernel
def _first_outside(indices: Ints, distances: Floats, component: Ints) -> tuple[Ints, Floats, Ints]:
    """Return each list's first case of another component, and whether one as near may follow."""
    size, width = indices.shape
    other, length = np.empty(size, np.int64), np.empty(size)
    level = np.zeros(size, np.int64)
    for case in range(size):
        other[case], length[case] = -1, np.inf
        for place in range(width):
            if component[indices[case, place]] != component[case]:
                other[case], length[case] = indices[case, place], distances[case, place]
                level[case] = place + 1 == width or distances[case, place + 1] == length[case]
                break
    return other, length, level


@kernel
def root(parent: Ints, case: int) -> int:
    """Return the lowest row of a case's component, shortening the path on the way."""
    while parent[case] != case:
        parent[case] = parent[parent[case]]
        case = parent[case]
    return case


@kernel
def join_marked(parent: Ints, rows: Ints, columns: Ints, marked: Mask) -> None:
    """Merge the components of each marked row and column. ``join`` then flattens ``parent``."""
    for i in range(len(rows)):
        a = root(parent, rows[i])
        for j in range(len(columns)):
            if marked[i, j] and parent[columns[j]] != a:
                b = root(parent, columns[j])
                parent[max(a, b)] = min(a, b)
                a = min(a, b)


@kernel
def join(component: Ints, first: Ints, second: Ints) -> None:
    """Merge the components at the ends of each edge. Each is named by its lowest row."""
    for edge in range(len(first)):
        a, b = root(component, first[edge]), root(component, second[edge])
        component[max(a, b)] = min(a, b)
    for case in range(len(component)):
        component[case] = component[component[case]]
