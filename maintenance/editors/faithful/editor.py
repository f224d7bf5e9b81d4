"""Backward deletion that keeps the votes as they are."""

import numpy as np
from scipy.sparse import csr_array

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.reasoners.reasoning import vote_weights
from cbr.runtime.threads import stop_if_abandoned
from cbr.similarity.fitted import FittedMetric
from cbr.similarity.scaling import spread
from maintenance.context import Context
from maintenance.editor import parameters
from maintenance.editors.faithful.costs import Votes, delete_cheap, place_all_stakes
from maintenance.editors.shares import ClassShares, holds_shares
from maintenance.search.queries import Queries
from maintenance.sized import KeptSets, Optimiser

# These were set on half of the families of the classification sets.
_COPIES = 3  # Made-up queries for each case.
_LEFT_BY_A_STAGE = 0.7
_NEXT_IN_LINE = 8
_OFFERED_AT_ONCE = 0.02  # Of the kept cases.
_MOST_FOR_EXTREMES = 0.15  # Of the places.
_BRIER = 0.5  # The weight of the Brier score, against 1 for a wrong winner.
_RARITY_POWER = 0.4  # In that score a rare class weighs more, as it does in the AUC.
_LEAST_VOTE = 1e-6  # Behind an exact match a vote weighs nothing, until that match is deleted.


@parameters
class Faithful(Optimiser):
    """Delete, one at a time, the case whose loss changes the votes least.

    It keeps the vote shares as well as the winners, and so the order of ``predict_proba``. ``keep``
    is a count or a share; with none, it keeps half. ``balanced`` weighs every class the same.
    ``queries`` says what judges a set, and ``costs`` by what. One pass gives every size, for the
    price of three searches for all the queries' neighbours. The cheapest 2% are deleted between
    two sortings, so the order is only nearly greedy.
    """

    concepts = ("noise", "redundancy", "vote", "optimisation", "iterated", "decremental")
    forbids = ("condensed",)

    def kept_sets(self, cases: CaseBase, context: Context) -> KeptSets:
        return _Deletions(cases, self.own_context(cases, context), self.seed()).kept


class _Deletions:
    """The order of deletion, worked out a stage at a time and only as far as it is needed."""

    def __init__(self, cases: CaseBase, context: Context, seed: int) -> None:
        self._cases, self._context, self._k = cases, context, context.reasoner.k
        random = np.random.default_rng(seed)
        self._queries = Queries(cases, _COPIES, random)
        self._turns = random.permutation(len(cases))  # Equal worth must not favour early rows.
        self._order = np.zeros(0, dtype=np.int64)
        self._shares: ClassShares | None = None
        self._class_weights = np.ones(len(cases.classes))
        if (importance := context.importance) is not None:
            self._class_weights[cases.codes] = importance / importance.mean()

    def kept(self, size: int | None) -> Mask:
        """Return the cases that are left at some size, or as near it as the guards allow."""
        total = len(self._cases)
        going = total - (size or -(-total // 2))
        while len(self._order) < going and len(deleted := self._stage()):
            self._order = np.append(self._order, deleted)
        return ~mask_of(self._order[:going], total)

    def _stage(self) -> Ints:
        """List the queries' neighbours afresh, and return the next cases to go, in order."""
        stop_if_abandoned()
        cases, guards = self._cases, self._context.guards
        gone = mask_of(self._order, len(cases))
        members = self._turns[~gone[self._turns]]
        size = max(int(_LEFT_BY_A_STAGE * len(members)), 1)
        spare = guards.spare(cases, members)
        free = members[~guards.pinned[members] & (spare[cases.codes[members]] > 0)]
        metrics = self._context.reasoner.own_metrics(cases, members)
        if len(inner := free[~np.isin(free, self._extremes(members, size, metrics))]):
            free = inner

        votes = self._votes(members, metrics)
        place_all_stakes(votes)
        starts, askers = askers_of(votes.indices, len(cases))
        deleted, left = [members[:0]], len(members)
        while left > size and len(free := free[~gone[free] & (spare[cases.codes[free]] > 0)]):
            count = min(int(_OFFERED_AT_ONCE * left) + 1, left - size)
            cheapest = free[np.argsort(votes.worth[free], kind="stable")[: count + 1]]
            offered, most = cheapest[:count], votes.worth[cheapest[-1]]
            delete_cheap(votes, starts, askers, offered, most, spare, gone)
            deleted.append(offered[gone[offered]])
            left -= len(deleted[-1])
        return np.concatenate(deleted)

    def _votes(self, members: Ints, metrics: list[FittedMetric]) -> Votes:
        """List each query's neighbours, once for each way in which the reasoner may measure."""
        cases, queries, reasoner = self._cases, self._queries, self._context.reasoner
        ways = list(map(queries.under, metrics)) or [queries.distances]
        everyone = np.arange(len(queries))
        found = [each.nearest(everyone, members, self._k + _NEXT_IN_LINE) for each in ways]
        indices, distances = (np.vstack(parts) for parts in zip(*found, strict=True))
        self._reweigh(indices[:, : self._k])
        weights = self._class_weights
        for_scores = weights * np.maximum(cases.class_sizes, 1) ** -_RARITY_POWER
        listed = np.column_stack([cases.targets[indices], np.full(len(indices), self._no_answer())])
        merits, importance = self._merits(listed, weights)
        truths, score_importance = self._merits(listed, for_scores)
        score_importance = _BRIER * score_importance
        if cases.solutions.is_averaged:
            if_turned_away = score_importance * truths[:, -1] ** 2
        else:
            if_turned_away = score_importance * (1 - 2 * truths[:, -1]) - importance * merits[:, -1]
        return Votes(
            indices=indices,
            weights=np.fmax(vote_weights(reasoner.vote, cases, distances), _LEAST_VOTE),
            merits=merits[:, :-1].copy(),
            truths=truths[:, :-1].copy(),
            stakes=np.zeros((len(indices), self._k)),
            importance=importance,
            score_importance=score_importance,
            in_reach=self._in_reach(distances),
            if_turned_away=if_turned_away,
            classes=np.array(cases.codes),
            worth=np.zeros(len(cases)),
            tally=np.zeros(len(cases.classes)),
            numeric=cases.solutions.is_averaged,
        )

    def _in_reach(self, distances: Floats) -> Ints:
        """Count each query's listed cases that are within the threshold."""
        threshold = self._context.reasoner.threshold
        if threshold is None or not threshold.is_given:
            return np.full(len(distances), len(self._cases) + distances.shape[1])
        return np.sum(1 - self._cases.match_losses(distances) >= threshold.value, axis=1)

    def _no_answer(self) -> float:
        """Return the target that turning a query away amounts to: the strays', or a mere guess."""
        cases, threshold = self._cases, self._context.reasoner.threshold
        if cases.solutions.is_averaged:
            return float(cases.targets.mean())
        if threshold is None or not (are_strays := threshold.are_strays(cases.classes)).any():
            return -1.0
        return float(are_strays.argmax())

    def _merits(self, listed: Floats, class_weights: Floats) -> tuple[Floats, Floats]:
        """Return how right each listed target would be for its query, and each query's weight."""
        cases, solutions = self._cases, self._cases.solutions
        asked = np.arange(len(listed)) % len(self._queries)
        truths, shares = self._queries.solutions[asked], self._queries.shares[asked]
        if solutions.is_averaged:
            errors = listed - np.average(truths, axis=1, weights=shares)[:, None]
            return errors / (solutions.targets.std() or 1), shares.sum(axis=1)
        if solutions.has_classes:
            mean_weight = np.average(class_weights, weights=cases.class_sizes)
            shares = shares * class_weights[truths.astype(np.int64)] / mean_weight
        merits, importance = np.zeros(listed.shape), shares.sum(axis=1)
        for truth, share in zip(truths.T, shares.T, strict=True):
            merits += (share / importance)[:, None] * solutions.similarity(listed, truth[:, None])
        return merits, importance

    def _reweigh(self, voters: Ints) -> None:
        """Hold the classes' shares of the answers. The first voters are among all the cases."""
        if self._shares is not None:
            asked = voters[self._shares.asked]
            self._class_weights = self._shares.adjusted(self._class_weights, asked)
        elif holds_shares(self._cases, self._context):
            self._shares = ClassShares(self._cases, voters.__getitem__)
            self._class_weights = self._shares.first_weights()

    def _extremes(self, members: Ints, size: int, metrics: list[FittedMetric]) -> Ints:
        """Return the members that hold up the attributes' ranges, if the reasoner scales by those.

        In wide, sparse data that is most of them. Then only those stay that hold up the most.
        """
        cases = self._cases
        if not metrics or len(members) < 2:
            return members[:0]
        values = cases.values[members][:, ~cases.table.nominal]
        spans = spread(values)
        values, spans = values[:, spans > 0], spans[spans > 0]
        held = np.zeros(len(members))
        for signed in (values, -values):
            signed = np.where(np.isnan(signed), -np.inf, signed)
            runner_up, top = np.partition(signed, -2, axis=0)[-2:]
            np.add.at(held, signed.argmax(axis=0), (top - runner_up) / spans + _LEAST_VOTE)
        most = np.argsort(-held, kind="stable")[: int(_MOST_FOR_EXTREMES * size)]
        return members[most[held[most] > 0]]


def askers_of(indices: Ints, total: int) -> tuple[Ints, Ints]:
    """Return, for each case in turn, where its queries start, and the queries that list it."""
    is_listed = indices >= 0
    rows = np.append(0, np.cumsum(is_listed.sum(axis=1)))
    listed = indices[is_listed]
    by_case = csr_array((np.ones(len(listed), bool), listed, rows), (len(indices), total)).tocsc()
    return by_case.indptr.astype(np.int64), by_case.indices.astype(np.int64)
