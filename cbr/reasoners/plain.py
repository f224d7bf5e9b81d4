"""Any k-NN that is given only the kept cases."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.reasoners.classifier import reasoner_for
from cbr.reasoners.reasoning import MAJORITY, Reasoner
from cbr.runtime.threads import inner_kernel, kernel
from cbr.similarity.fitted import FittedMetric

_ROOM_FOR_TIES = 13  # So many more neighbours stand for all that tie with the k-th.
_TIE = 1e-6  # Another program may order distances this close either way.
_MOST_VOTERS_TO_TIE = 4  # With more, a class seldom needs a majority or a tie to win.


@dataclass(frozen=True, kw_only=True)
class PlainReasoner(Reasoner):
    """It scales each attribute by the kept cases alone, and may settle a tie either way."""

    key: ClassVar[str] = "plain"
    description: ClassVar[str] = "any k-NN that has only the kept cases"
    room_for_ties: ClassVar[int] = _ROOM_FOR_TIES

    @property
    def needs_majority(self) -> bool:
        return self.vote == MAJORITY and self.k <= _MOST_VOTERS_TO_TIE

    def stored(self, cases: CaseBase, kept: Mask) -> CaseBase:
        # Where the distance is itself the loss, it must keep its unit.
        return (
            cases.take(np.flatnonzero(kept)) if cases.solutions.are_present else cases.subset(kept)
        )

    def own_metrics(self, cases: CaseBase, members: Ints) -> list[FittedMetric]:
        """It scales by the members. It may also fill missing values, as most programs have to."""
        if not (cases.scaling_depends_on_cases or cases.has_missing_values):
            return []
        stored = cases.take(members)
        if cases.has_missing_values:
            return [stored.fitted_metric, stored.fitted_metric.filling_missing_values(stored.table)]
        return [stored.fitted_metric]

    def handed_over(self, cases: CaseBase, positions: Ints) -> CaseBase:
        return cases.detached(positions)

    def fitted(self, cases: CaseBase, positions: Ints) -> BaseEstimator:
        stored = self.handed_over(cases, np.sort(positions))
        return reasoner_for(stored, self.k, self.vote, self.threshold)

    def losses(
        self, cases: CaseBase, indices: Ints, distances: Floats, weights: Floats, truth: Floats
    ) -> Floats:
        if not cases.solutions.are_scalar:
            return super().losses(cases, indices, distances, weights, truth)
        targets, is_averaged = np.array(cases.targets), cases.solutions.is_averaged
        return _expected_losses(
            indices, distances, weights, self.k, targets, np.array(truth), is_averaged
        )


@kernel
def _expected_losses(
    indices: Ints,
    distances: Floats,
    weights: Floats,
    k: int,
    targets: Floats,
    truth: Floats,
    numeric: bool,
) -> Floats:
    """Let the neighbours that tie for the last places take turns, and average the losses."""
    losses, places = np.empty(len(indices)), np.empty(indices.shape[1], np.int64)
    for query in range(len(indices)):
        listed = indices.shape[1]
        while listed and indices[query, listed - 1] < 0:
            listed -= 1
        voters = first = stop = min(k, listed)
        if voters == 0:
            losses[query] = (targets.mean() - truth[query]) ** 2 if numeric else 1.0
            continue
        last = distances[query, voters - 1]
        while first and distances[query, first - 1] >= last * (1 - _TIE):
            first -= 1
        while stop < listed and distances[query, stop] <= last * (1 + _TIE):
            stop += 1
        turns, total = (stop - first if stop > voters else 1), 0.0
        for turn in range(turns):
            for at in range(voters):
                places[at] = at if at < first else first + (at - first + turn) % (stop - first)
            total += _loss(indices, weights, query, places, voters, targets, truth[query], numeric)
        losses[query] = total / turns
    return losses


@inner_kernel
def _loss(
    indices: Ints,
    weights: Floats,
    query: int,
    places: Ints,
    voters: int,
    targets: Floats,
    truth: float,
    numeric: bool,
) -> float:
    """Return one vote's squared error, or its chance of missing if a tie is settled at random."""
    if numeric:
        total = weight = 0.0
        for at in range(voters):
            total += weights[query, places[at]] * targets[indices[query, places[at]]]
            weight += weights[query, places[at]]
        return (total / weight - truth) ** 2
    most, winners, is_among_them = 0.0, 0.0, False
    for at in range(voters):
        label, votes, members = targets[indices[query, places[at]]], 0.0, 0
        for other in range(voters):
            if targets[indices[query, places[other]]] == label:
                votes, members = votes + weights[query, places[other]], members + 1
        if votes > most * (1 + _TIE):
            most, winners, is_among_them = votes, 0.0, False
        if votes >= most * (1 - _TIE):
            winners += 1 / members  # Each class comes up once for each of its members.
            is_among_them |= label == truth
    return 1 - 1 / np.rint(winners) if is_among_them else 1.0
