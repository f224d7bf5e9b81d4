"""Measures of the graph that joins near cases of one class (Garcia, de Carvalho & Lorena 2015).

The graph is ECoL's. It has O(n²) edges, and counting triangles takes O(n³), so it is built on a
sample of at most ``MOST_CASES``.
"""

import numpy as np

from cbr.arrays import Floats, Mask
from complexity.registry import HIGHER, measure
from complexity.subject import Subject, Undefined, shared

MOST_CASES = 2000
_PERCENT_NEAR = 15
_TIED = 1e-9  # Eigenvalues that differ by less than this share.


@shared
def _graph(subject: Subject) -> tuple[Mask, Floats]:
    """Return which cases are joined, and their distances.

    Two of one class are, if either is among the other's nearest 15% of all the cases.
    """
    rows = subject.sample(np.arange(len(subject.cases)), MOST_CASES)
    distances = subject.cases.distances(rows, rows)
    to_others = np.where(np.eye(len(rows), dtype=bool), np.inf, distances)
    k = max(1, len(rows) * _PERCENT_NEAR // 100)
    is_near = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(is_near, np.argsort(to_others, axis=1, kind="stable")[:, :k], True, axis=1)
    codes = subject.codes[rows]
    joined = (is_near | is_near.T) & (codes[:, None] == codes)
    return joined, (distances + distances.T) / 2


@measure("density", "Sparseness of the graph of near friends", "[0, 1]", HIGHER)
def density(subject: Subject) -> float:
    """One minus the share of the pairs of cases that are joined."""
    joined, _ = _graph(subject)
    return float(1 - joined.sum() / (len(joined) * (len(joined) - 1)))


@measure("clustering", "Lack of clustering in that graph", "[0, 1]", HIGHER)
def clustering(subject: Subject) -> float:
    """One minus the share of the paths of two edges that a third edge closes."""
    joined, _ = _graph(subject)
    edges, degrees = joined.astype(np.float32), joined.sum(axis=1)
    closed = (edges @ edges)[joined].sum(dtype=np.float64)
    return float(1 - closed / max((degrees * (degrees - 1)).sum(), 1))


@measure("hubs", "Lack of hubs in that graph", "[0, 1]", HIGHER)
def hubs(subject: Subject) -> float:
    """One minus the mean of the leading eigenvector, scaled to a maximum of 1.

    An edge weighs its distance, as in ECoL. The vector is 0 outside one component.
    """
    from scipy.linalg import eigh

    joined, distances = _graph(subject)
    if not joined.any():
        return 1.0
    last_two = len(joined) - 2, len(joined) - 1
    (second, first), vectors = eigh(joined * distances, subset_by_index=last_two)
    if first - second <= _TIED * first:
        raise Undefined("two parts of the graph are equally strong")
    scores = np.abs(vectors[:, 1])
    return float(1 - scores.mean() / scores.max())
