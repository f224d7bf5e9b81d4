"""How kept cases will answer queries, and so what their mistakes are."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase, Split
from cbr.cases.targets import REGRESSION
from cbr.runtime.threads import inner_kernel, kernel

PLAIN, SAVED = REASONERS = ("plain", "saved")
MAJORITY, SIMILARITY, DISTANCE = VOTES = ("majority", "similarity", "distance")

_ROOM_FOR_TIES = 13  # So many more neighbours stand for all that tie with the k-th.
_TIE = 1e-6  # Another program may order distances this close either way.


@dataclass(frozen=True, kw_only=True)
class Reasoning:
    """A k-NN rule.

    The ``saved`` reasoner has the scaling of the whole case base, and our rules for ties. The
    ``plain`` one has only the kept cases to scale by, and settles ties by lot.
    """

    k: int = 3
    vote: str = MAJORITY
    reasoner: str = SAVED

    @property
    def list_length(self) -> int:
        """How many neighbours ``losses`` needs."""
        return self.k + (_ROOM_FOR_TIES if self.reasoner == PLAIN else 0)

    def stored(self, cases: CaseBase, kept: Mask) -> CaseBase:
        """Return the kept cases as the reasoner holds them."""
        return cases.take(np.flatnonzero(kept)) if self.reasoner == PLAIN else cases.subset(kept)

    def handed_over(self, cases: CaseBase, positions: Ints) -> CaseBase:
        """As ``stored``, in the order given and with nothing of the other cases."""
        if self.reasoner == PLAIN or not cases.measures_values:
            return cases.detached(positions)
        metric = cases.fitted_metric
        if self.vote == SIMILARITY:
            metric = replace(metric, bound=cases.largest_distance)
        return cases.detached(positions, metric)

    def held_out_losses(self, split: Split, kept: Mask) -> Floats:
        """Return each held-out case's loss when the kept cases answer it."""
        stored = split.base if kept.all() else self.stored(split.base, kept)
        near, lengths = stored.retrieve_values(split.queries, self.list_length)
        weights = vote_weights(self.vote, stored, lengths)
        return self.losses(split.base, np.flatnonzero(kept)[near], lengths, weights, split.truth)

    def losses(
        self, cases: CaseBase, near: Ints, lengths: Floats, weights: Floats, truth: Floats
    ) -> Floats:
        """Return each list's chance of a wrong class, or its expected squared error."""
        if self.reasoner == PLAIN:
            about = (np.array(cases.targets), np.array(truth), cases.task == REGRESSION)
            return _losses_by_lot(near, lengths, weights, self.k, *about)
        predicted = cases.predictions(near[:, : self.k], weights[:, : self.k])
        if cases.task == REGRESSION:
            return (np.where(np.isnan(predicted), cases.targets.mean(), predicted) - truth) ** 2
        return ((predicted != truth) | (predicted < 0)).astype(np.float64)


class Similarities(Protocol):
    """What turns distances into similarities, as a case base does."""

    def similarity(self, distances: Floats) -> Floats: ...


def vote_weights(vote: str, stored: Similarities, lengths: Floats) -> Floats:
    """Return how much each neighbour counts. Under ``distance``, exact matches outweigh all."""
    if vote == MAJORITY:
        return np.ones(lengths.shape)
    if vote == SIMILARITY:
        weights = stored.similarity(lengths)
        return np.where(weights[:, :1] > 0, weights, 1.0)  # Neighbours that are all 0 count alike.
    nearest = lengths[:, :1]
    with np.errstate(invalid="ignore"):
        return np.where(lengths == nearest, 1.0, nearest / lengths)


@kernel
def _losses_by_lot(
    near: Ints,
    lengths: Floats,
    weights: Floats,
    k: int,
    targets: Floats,
    truth: Floats,
    numeric: bool,
) -> Floats:
    """Let the neighbours that tie for the last places take turns, and average the losses."""
    losses, places = np.empty(len(near)), np.empty(near.shape[1], np.int64)
    for query in range(len(near)):
        listed = near.shape[1]
        while listed and near[query, listed - 1] < 0:
            listed -= 1
        voters = first = stop = min(k, listed)
        if voters == 0:
            losses[query] = (targets.mean() - truth[query]) ** 2 if numeric else 1.0
            continue
        last = lengths[query, voters - 1]
        while first and lengths[query, first - 1] >= last * (1 - _TIE):
            first -= 1
        while stop < listed and lengths[query, stop] <= last * (1 + _TIE):
            stop += 1
        turns, total = (stop - first if stop > voters else 1), 0.0
        for turn in range(turns):
            for at in range(voters):
                places[at] = at if at < first else first + (at - first + turn) % (stop - first)
            total += _loss(near, weights, query, places, voters, targets, truth[query], numeric)
        losses[query] = total / turns
    return losses


@inner_kernel
def _loss(
    near: Ints,
    weights: Floats,
    query: int,
    places: Ints,
    voters: int,
    targets: Floats,
    truth: float,
    numeric: bool,
) -> float:
    """Return one vote's squared error, or its chance of missing if tied classes draw lots."""
    if numeric:
        total = weight = 0.0
        for at in range(voters):
            total += weights[query, places[at]] * targets[near[query, places[at]]]
            weight += weights[query, places[at]]
        return (total / weight - truth) ** 2
    most, winners, is_among_them = 0.0, 0.0, False
    for at in range(voters):
        label, votes, members = targets[near[query, places[at]]], 0.0, 0
        for other in range(voters):
            if targets[near[query, places[other]]] == label:
                votes, members = votes + weights[query, places[other]], members + 1
        if votes > most * (1 + _TIE):
            most, winners, is_among_them = votes, 0.0, False
        if votes >= most * (1 - _TIE):
            winners += 1 / members  # Each class comes up once for each of its members.
            is_among_them |= label == truth
    return 1 - 1 / np.rint(winners) if is_among_them else 1.0
