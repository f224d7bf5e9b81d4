"""Complexity measures of the newest cases, kept up to date as cases come and go.

Only a new case's distances are worked out. An old case's neighbours are looked for again only if
one of them has left. The values are those of ``describe`` on the same cases under the same metric.
"""

from typing import NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.runtime.threads import kernel
from cbr.search.space import Space
from complexity.neighbours import PROFILE_DEPTH
from metacase.lifelong.memory import Memory, is_among

MEASURED_CASES = 500
_FREE = -1
_FRIEND, _ENEMY = PROFILE_DEPTH, PROFILE_DEPTH + 1  # The places of a list after the nearest few.


class Estimate(NamedTuple):
    """A figure, and its standard error."""

    value: float
    error: float


def mean_of(terms: Floats, unit: float = 0) -> Estimate:
    """Return a mean. A ``unit`` adds the doubt of one more term that far from the others."""
    return Estimate(
        float(terms.mean()),
        float(np.hypot(terms.std(), unit / len(terms) ** 0.5) / len(terms) ** 0.5),
    )


class NewestCases:
    """The newest cases, each in a slot, with their distances and their nearest neighbours."""

    def __init__(self) -> None:
        self._positions = np.full(MEASURED_CASES, _FREE)
        self._targets = np.zeros(MEASURED_CASES)
        self._distances = np.zeros((MEASURED_CASES, MEASURED_CASES))
        self._near = np.full((MEASURED_CASES, _ENEMY + 1), _FREE)
        self._lengths = np.full(self._near.shape, np.inf)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._positions != _FREE))

    def follow(self, memory: Memory, space: Space) -> None:
        """Hold the memory's newest cases. Those held already must not have changed."""
        rows = memory.newest(MEASURED_CASES)
        positions = self._positions
        is_left = ~is_among(positions, memory.positions[rows]) & (positions != _FREE)
        positions[is_left] = _FREE
        new_rows = rows[~is_among(memory.positions[rows], np.sort(positions))]
        new = np.flatnonzero(positions == _FREE)[: len(new_rows)]
        positions[new], self._targets[new] = memory.positions[new_rows], memory.targets[new_rows]

        slots = self._slots()
        block = space.distances(new_rows, memory.positions.searchsorted(positions[slots]))
        _store(self._distances, new, slots, block)
        is_stale = (is_left[self._near] & (self._near != _FREE)).any(axis=1)
        is_stale[new] = True
        stale, intact = slots[is_stale[slots]], slots[~is_stale[slots]]
        self._near[stale], self._lengths[stale] = _FREE, np.inf
        for queries, others in ((stale, slots), (intact, new)):
            about = (self._distances, positions, self._targets)
            _meet(*about, queries, others, self._near, self._lengths)

    def targets(self) -> Floats:
        """Return the cases' targets, in order of arrival."""
        return self._targets[self._slots()]

    def squared_steps(self) -> Floats:
        """Return how far each numeric target is from that of the nearest case, squared."""
        return np.square(self.targets() - self._targets[self._near[self._slots(), 0]])

    def class_measures(self) -> dict[str, Estimate]:
        """Return N3, C1 and N2, of at least two cases. N2 is left out where it is undefined."""
        slots = self._slots()
        near, lengths = (
            self._near[slots, : min(PROFILE_DEPTH, len(slots) - 1)],
            self._lengths[slots],
        )
        strangers = (self._targets[near] != self._targets[slots, None]).astype(np.float64)
        profile = (strangers.cumsum(axis=1) / np.arange(1, near.shape[1] + 1)).mean(axis=1)
        measures = {"N3": mean_of(strangers[:, 0], 1), "C1": mean_of(profile, 1)}
        within, between = lengths[np.isfinite(lengths[:, _FRIEND])][:, [_FRIEND, _ENEMY]].T
        if 0 < between.sum() < np.inf:
            ratio = within.sum() / between.sum()
            error = mean_of(within - ratio * between).error / between.mean()  # The delta method.
            measures["N2"] = Estimate(float(ratio), float(error))
        return measures

    def _slots(self) -> Ints:
        """In order of arrival, so that sums do not depend on how the slots were given out."""
        return np.argsort(self._positions)[MEASURED_CASES - len(self) :]


@kernel
def _store(distances: Floats, rows: Ints, columns: Ints, block: Floats) -> None:
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            distances[row, column] = distances[column, row] = block[i, j]


@kernel
def _meet(
    distances: Floats,
    positions: Ints,
    targets: Floats,
    queries: Ints,
    others: Ints,
    near: Ints,
    lengths: Floats,
) -> None:
    """Offer others to each query's list. Equal distances go to the case that came first."""
    for query in queries:
        for other in others:
            if other == query:
                continue
            length = distances[query, other]
            place = _FRIEND + (targets[other] != targets[query])
            if length < lengths[query, place]:
                near[query, place], lengths[query, place] = other, length
            place = PROFILE_DEPTH
            while place > 0 and length <= lengths[query, place - 1]:
                is_tied = length == lengths[query, place - 1]
                if is_tied and positions[other] > positions[near[query, place - 1]]:
                    break
                place -= 1
                if place + 1 < PROFILE_DEPTH:
                    near[query, place + 1] = near[query, place]
                    lengths[query, place + 1] = lengths[query, place]
                near[query, place], lengths[query, place] = other, length
