"""Improving a kept set by swaps: all at once in a small case base, by clusters in a large one."""

import copy
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles, mask_of
from cbr.cases.casebase import CaseBase
from cbr.evaluation import scoring
from cbr.reasoners.reasoning import vote_weights
from cbr.runtime.threads import in_threads, stop_if_abandoned
from maintenance.context import Context
from maintenance.editors.shares import ClassShares, holds_shares
from maintenance.search.distances import Distances
from maintenance.search.margins import (
    ENEMIES,
    FRIENDS,
    LABELS,
    NO_ENEMY,
    NO_FRIEND,
    PADDING,
    Subproblem,
    improve,
    side_by_side,
)

# Up to this many cases (25 MB of distances), every case is a candidate and a query at once.
MOST_FOR_ONE_PROBLEM = 2500
_SOFTNESS = 0.15  # A unit of margin, in standard deviations of a query's distances.
_NUMERIC_SOFTNESS = 0.03  # Softer, and a case is valued for votes that it would never get.
_CREDIT = np.float32(0.45)
_TRIES, _TRIES_IN_A_PASS = 48, 1500  # A small set can afford more tries for each place.
# Soft margins find the right region, and sharp ones the right cases in it.
_PASSES, _LOCAL_PASSES = (1.2, 0.85), (1.0,)
_MEMBERS, _CANDIDATES, _QUERIES, _MOST_NEW = 32, 192, 2000, 1000  # Of one cluster.
_AT_ONCE = 4  # Clusters that see the same kept set. Fixed, so that threads do not change results.
_SOLVED_CHANCE = 0.05  # Of drawing a new place, for a case that is solved against one that is not.
_MOST_TIED = 2  # So many more neighbours show the ties for the last place, if those matter.
_LEAST_TO_SCALE_BY = 4
_MOST_PLACES_TRIED = 8  # In a longer list of voters, these stand for all when one is left out.


class _Voters(NamedTuple):
    indices: Ints
    apart: Floats
    weights: Floats


class KeptSet:
    """Some members, and how they answer all the cases. No case votes for itself or its group."""

    def __init__(self, search: "Search", members: Ints, class_weights: Floats) -> None:
        self._search, self.members, self.class_weights = search, members, class_weights

    def __len__(self) -> int:
        return len(self.members)

    def with_members(self, members: Ints) -> "KeptSet":
        """Return another set, with the same class weights."""
        return KeptSet(self._search, members, self.class_weights)

    def with_class_weights(self, class_weights: Floats) -> "KeptSet":
        """Return the same set under other weights. Its voters need not be found again."""
        same = copy.copy(self)
        same.class_weights = class_weights
        for weighted in ("accuracy", "worth"):
            vars(same).pop(weighted, None)
        return same

    @property
    def weights(self) -> Floats:
        """How much each case counts when this set is improved."""
        return self._search.weights * self.class_weights[self._search.cases.codes]

    @cached_property
    def distances(self) -> list[Distances]:
        """Each way in which the reasoner may measure, when it has these members."""
        return self._search.distances_for(self.members)

    @cached_property
    def lists(self) -> list[_Voters]:
        """For each of ``distances``: each case's voters, and some that are next in line."""
        return list(map(self._lists_by, self.distances))

    @property
    def voters(self) -> Ints:
        """Each case's voters, by the first way of measuring."""
        return self.lists[0].indices[:, : self._search.reasoner.k]

    @cached_property
    def losses(self) -> Floats:
        """Each case's loss."""
        return np.mean([self._losses(each) for each in self.lists], axis=0)

    @cached_property
    def accuracy(self) -> float:
        """The accuracy on the cases that the members were chosen for, so it is optimistic."""
        return scoring.accuracy(self.weights, self.losses)

    @cached_property
    def worth(self) -> Floats:
        """The points of accuracy that the set would lose without each member."""
        worth = np.zeros(len(self._search.cases) + 1)  # The last place is for nobody.
        for lists in self.lists:
            now, width = self._losses(lists), lists.indices.shape[1]
            k = self._search.reasoner.k
            for place in range(0, k, -(-k // _MOST_PLACES_TRIED)):
                others = np.delete(np.arange(width), place)
                without = self._losses(_Voters._make(each.take(others, axis=1) for each in lists))
                harm = self.weights * (without - now)
                worth += np.bincount(lists.indices[:, place] % len(worth), harm, len(worth))
        return worth[self.members] / len(self.lists)

    def _lists_by(self, distances: Distances) -> _Voters:
        cases, reasoner = self._search.cases, self._search.reasoner
        count = reasoner.k + 1 + min(reasoner.room_for_ties, _MOST_TIED)
        indices, apart = distances.nearest(np.arange(len(cases)), self.members, count)
        return _Voters(indices, apart, vote_weights(reasoner.vote, cases, apart))

    def _losses(self, lists: _Voters) -> Floats:
        cases = self._search.cases
        return self._search.reasoner.losses(cases, *lists, cases.targets)


class Search:
    """Improves sets of kept cases, for the reasoner and under the guards of a context."""

    def __init__(self, cases: CaseBase, context: Context, fair: bool = False) -> None:
        self.cases, self.reasoner, self.guards = cases, context.reasoner, context.guards
        self.weights = cases.solutions.loss_weights(cases.targets, context.importance)
        self.is_small = len(cases) <= MOST_FOR_ONE_PROBLEM
        self.whole = Distances(cases, cases.neighbourhood)
        self._numeric = cases.solutions.is_averaged
        self._labels: Singles = cases.solutions.standardised().astype(np.float32)
        self._everyone = np.arange(len(cases))
        is_fair = fair and holds_shares(cases, context)
        self._shares = ClassShares(cases, self._voters_among_all) if is_fair else None

    def distances_for(self, members: Ints) -> list[Distances]:
        """Return each way in which the reasoner may measure, when it has these members."""
        metrics = self.reasoner.own_metrics(self.cases, members)
        return [Distances.under(self.cases, each) for each in metrics] or [self.whole]

    def kept_set(self, members: Ints) -> KeptSet:
        """Return a set of these members."""
        if self._shares is None:
            return KeptSet(self, members, np.ones(len(self.cases.classes)))
        return KeptSet(self, members, self._shares.first_weights())

    def reweighed(self, kept: KeptSet, step: float = 1) -> KeptSet:
        """Return the same set with weights that bring each class's share of the answers nearer."""
        if self._shares is None:
            return kept
        voters = kept.voters[self._shares.asked]
        return kept.with_class_weights(self._shares.adjusted(kept.class_weights, voters, step))

    def imbalance(self, kept: KeptSet) -> float:
        """As ``ClassShares.imbalance``, or 0 if the search holds no shares."""
        shares = self._shares
        return 0.0 if shares is None else shares.imbalance(kept.voters[shares.asked])

    def improved(self, kept: KeptSet, size: int, random: np.random.Generator) -> KeptSet:
        """Add the best cases up to ``size``, then offer each member's place to others."""
        stop_if_abandoned()
        if not self.is_small:
            while len(kept) < size:
                kept = self._round(kept, size - len(kept), random)
            return self._round(kept, 0, random)
        if kept.distances[0] is self.whole or len(kept) < _LEAST_TO_SCALE_BY:
            problem = self._whole_problem
        else:
            problem = self._subproblem(kept.distances, self._everyone, self._everyone)
        problem = _weighed(problem, _query_weights(kept))
        members, new = kept.members, size - len(kept)
        movable, spare = ~self.guards.pinned[members], self.guards.spare(self.cases, members)
        return kept.with_members(_optimised(problem, members, new, movable, spare, _PASSES, random))

    def _voters_among_all(self, queries: Ints) -> Ints:
        return self.whole.exactly_nearest(queries, self._everyone, self.reasoner.k)[0]

    @cached_property
    def _whole_problem(self) -> Subproblem:
        return self._subproblem([self.whole], self._everyone, self._everyone)

    def _round(self, kept: KeptSet, new: int, random: np.random.Generator) -> KeptSet:
        """Improve each cluster of members, for the queries that they answer or nearly do."""
        cases, total = self.cases, len(self.cases)
        is_kept, clusters = mask_of(kept.members, total), self._clusters(kept, kept.members, random)
        cluster_of = np.full(total + 1, -1)
        for at, cluster in enumerate(clusters):
            cluster_of[cluster] = at
        reached = cluster_of[kept.lists[0].indices[:, : self.reasoner.k + 1]]
        home = np.where(is_kept, -1, np.maximum(reached[:, 0], 0))
        # New places go where cases are still wrong: they are drawn at random, those cases first.
        wrong = kept.losses > cases.tolerance**2
        weights = _query_weights(kept)
        draws = random.exponential(size=total) / (weights * (wrong + _SOLVED_CHANCE))
        drawn = np.flatnonzero(~is_kept)[np.argsort(draws[~is_kept])[:new]]
        places = np.minimum(np.bincount(home[drawn], minlength=len(clusters)), _MOST_NEW)
        residents = _positions_by_value(home, len(clusters))
        askers = _positions_by_value(reached.ravel(), len(clusters))
        seeds = random.integers(2**63, size=len(clusters))

        def solve(members: Ints, at: int) -> Ints:
            own, cluster = np.random.default_rng(seeds[at]), clusters[at]
            offered = own.permutation(residents[at])[: _CANDIDATES + 2 * places[at]]
            queries = own.permutation(np.unique(askers[at] // reached.shape[1]))[:_QUERIES]
            if len(queries) == 0:
                return np.concatenate([cluster, offered[: places[at]]])
            candidates, outside = np.append(cluster, offered), np.setdiff1d(members, cluster, True)
            problem = self._subproblem(kept.distances, candidates, queries, outside)
            problem = _weighed(problem, weights[queries])
            movable = ~self.guards.pinned[cluster]
            spare = self.guards.spare(cases, members) // _AT_ONCE  # Each cluster has its share.
            start = np.arange(len(cluster))
            best = _optimised(problem, start, places[at], movable, spare, _LOCAL_PASSES, own)
            return candidates[best]

        for first in range(0, len(clusters), _AT_ONCE):
            batch = range(first, min(first + _AT_ONCE, len(clusters)))
            job = partial(solve, np.concatenate(clusters))
            clusters[first : batch.stop] = in_threads(job, batch, np.inf if len(batch) > 1 else 0)
        return kept.with_members(np.concatenate(clusters))

    def _clusters(self, kept: KeptSet, members: Ints, random: np.random.Generator) -> list[Ints]:
        """Halve the members between two far-apart ones, which needs only their distances."""
        if len(members) <= _MEMBERS:
            return [members]
        from_one = kept.distances[0].between(members, random.choice(members, 1))[:, 0]
        from_other = kept.distances[0].between(members, members[from_one.argmax(), None])[:, 0]
        halves = np.array_split(members[np.argsort(from_one - from_other, kind="stable")], 2)
        return [cluster for half in halves for cluster in self._clusters(kept, half, random)]

    def _subproblem(
        self, ways: list[Distances], candidates: Ints, queries: Ints, others: Ints | None = None
    ) -> Subproblem:
        """Return the search among some candidates, beside ``others`` that are kept anyway."""
        return side_by_side([self._measured(each, candidates, queries, others) for each in ways])

    def _measured(
        self, distances: Distances, candidates: Ints, queries: Ints, others: Ints | None
    ) -> Subproblem:
        softness = _NUMERIC_SOFTNESS if self._numeric else _SOFTNESS
        margins, centres, units = distances.as_margins(candidates, queries, softness)
        depth = self.reasoner.k if self._numeric else (self.reasoner.k + 1) // 2
        background = np.full((3, PADDING + depth, len(queries)), -NO_FRIEND, dtype=np.float32)
        background[FRIENDS, PADDING:], background[ENEMIES, PADDING:] = NO_FRIEND, NO_ENEMY
        background[LABELS, PADDING:] = 0 if self._numeric else -2
        if others is not None and len(others):
            indices, apart = distances.nearest(queries, others, 2 * self.reasoner.k + 4)
            apart += distances.step_between_ties * indices
            apart = np.minimum((apart - centres[:, None]) / units[:, None], NO_FRIEND)
            self._enter(background[:, PADDING:], queries, indices, apart)
        return Subproblem(
            distances=margins,
            labels=self._labels[candidates],
            classes=self.cases.codes[candidates],
            truth=self._labels[queries],
            weights=np.ones(len(queries), np.float32),
            background=background,
            credit=_CREDIT,
            numeric=self._numeric,
            plurality_wins=depth > 1 and not self.reasoner.needs_majority,
        )

    def _enter(self, lists: Singles, queries: Ints, indices: Ints, apart: Floats) -> None:
        """Put each query's nearest friends and enemies into the lists that the kernels take."""
        is_friend = (self._labels[indices] == self._labels[queries, None]) & (not self._numeric)
        rows = np.arange(len(queries))[:, None]
        for side, is_of_side in ((FRIENDS, is_friend), (ENEMIES, ~is_friend)):
            wanted = is_of_side & (indices >= 0)
            first = np.argsort(~wanted, axis=1, kind="stable")[:, : lists.shape[1]]
            found = wanted[rows, first].T
            # One that is not listed is at least as far away as the last that is.
            beyond = np.minimum(apart[:, -1], lists[side])
            lists[side] = np.where(found, apart[rows, first].T, beyond)
            if side == ENEMIES:
                lists[LABELS] = np.where(found, self._labels[indices[rows, first]].T, lists[LABELS])


def _query_weights(kept: KeptSet) -> Singles:
    weights = kept.weights
    return (weights / weights.mean()).astype(np.float32)


def _weighed(problem: Subproblem, weights: Singles) -> Subproblem:
    """Give the weights to the queries, which a problem repeats for each way of measuring."""
    return problem._replace(weights=np.resize(weights, len(problem.truth)))


def _positions_by_value(values: Ints, count: int) -> list[Ints]:
    """Return where each of ``range(count)`` occurs."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.searchsorted(values[order], np.arange(count)))[1:]


def _optimised(
    problem: Subproblem,
    members: Ints,
    new: int,
    movable: Mask,
    spare: Ints,
    passes: tuple[float, ...],
    random: np.random.Generator,
) -> Ints:
    """Fill ``new`` empty slots, then offer them and the movable members' places in each pass."""
    slots, empty = np.append(members, np.full(new, -1)), np.arange(new) + len(members)
    offered = np.append(np.flatnonzero(movable), empty)
    tries = max(_TRIES_IN_A_PASS // len(slots), _TRIES)
    # Few queries are easily overfitted, so their margins are softer.
    caution = np.clip((500 / len(problem.truth)) ** 0.3, 0.9, 2)
    for softness in passes:
        turns = np.append(empty, random.permutation(offered))
        softened = problem._replace(softness=np.float32(caution * softness))
        improve(softened, slots, turns, random.permutation(len(problem.labels)), tries, spare)
        empty = empty[:0]
    return slots
