"""The selector of Bridge's talk: a k-NN vote on features that a wrapper chose. Tables only."""

import heapq
from collections.abc import Callable

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints
from cbr.search import lists
from metacase.retrieve.retrieval import Retriever

VOTERS = 3
_PATIENCE = 5


def best_first_search(
    count: int, merit: Callable[[frozenset[int]], float], start: frozenset[int] = frozenset()
) -> frozenset[int]:
    """Return the best subset found by adding one feature at a time (Kohavi & John 1997).

    The best open subset is expanded, until five expansions in a row bring no gain.
    """
    best, most, stale = start, merit(start) if start else -np.inf, 0
    waiting, seen = [(0.0, 0, best)], {best}
    while waiting and stale < _PATIENCE:
        subset, stale = heapq.heappop(waiting)[2], stale + 1
        for larger in (subset | {feature} for feature in range(count)):
            if larger not in seen:
                seen.add(larger)
                value = merit(larger)
                heapq.heappush(waiting, (-value, len(seen), larger))
                if value > most + 1e-9:
                    best, most, stale = larger, value, 0
    return best


class NeighbourVote:
    """Names the choice that won on most of the three nearest meta-cases.

    Distance is Euclidean over range-scaled features. A subset of features is worth the share of
    meta-cases whose winner it names from other families alone.
    """

    def __init__(self, features: pd.DataFrame, winners: Array, families: Array) -> None:
        self._retriever = Retriever(features.to_numpy(float), "range")
        self._codes, self._choices = pd.factorize(np.asarray(winners))
        scaled, groups = self._retriever.scaled, pd.factorize(families)[0]
        step = -(-len(scaled) // 1000)  # At most a thousand of them judge a subset.
        differences = [_squared(each[::step, None] - each).astype(np.float32) for each in scaled.T]
        related = np.where(groups[::step, None] == groups, np.float32(np.inf), np.float32(0))

        def merit(subset: frozenset[int]) -> float:
            distances = related.copy()
            for feature in sorted(subset):
                distances += differences[feature]
            return float(
                np.mean(lists.vote(_nearest(distances), self._codes) == self._codes[::step])
            )

        self._chosen = sorted(best_first_search(features.shape[1], merit))
        self.features: list[str] = list(features.columns[self._chosen])

    def distances(self, query: Floats) -> Floats:
        """Return the distance from a row of all the features to each meta-case."""
        apart = self._retriever.scale(query) - self._retriever.scaled
        return np.sqrt(_squared(apart[:, self._chosen]).sum(axis=1))

    def voters(self, query: Floats) -> Ints:
        """Return the meta-cases that vote, nearest first."""
        return np.argsort(self.distances(query), kind="stable")[:VOTERS]

    def choose(self, query: Floats) -> str:
        """Return the winner of the vote. A tie goes to the nearest."""
        return str(self._choices[lists.vote(self.voters(query)[None], self._codes)[0]])


def _squared(differences: Floats) -> Floats:
    return np.nan_to_num(differences**2, nan=1)


def _nearest(distances: Array) -> Ints:
    rows, indices = np.arange(len(distances)), []
    for _ in range(VOTERS):
        found = distances.argmin(axis=1)
        indices.append(np.where(np.isfinite(distances[rows, found]), found, -1))
        distances[rows, found] = np.inf
    return np.column_stack(indices)
