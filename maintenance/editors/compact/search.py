"""Improving a kept set by swaps: all at once in a small case base, by clusters in a large one."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles, mask_of
from cbr.cases.casebase import CaseBase
from cbr.cases.targets import REGRESSION
from cbr.evaluation import scoring
from cbr.reasoners.reasoning import MAJORITY, PLAIN, vote_weights
from cbr.runtime.threads import in_threads, stop_if_abandoned
from maintenance.context import Context
from maintenance.editors.compact.distances import Distances
from maintenance.editors.compact.margins import (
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
_MOST_VOTERS_TO_TIE = 4  # With more, a class seldom needs a majority or a tie to win.
_NEXT_IN_LINE_BY_LOT = 3  # More than one, to see the ties for the last place.
_LEAST_TO_SCALE_BY = 4
_MOST_PLACES_TRIED = 8  # In a longer list of voters, these stand for all when one is left out.


class _Lists(NamedTuple):
    near: Ints
    lengths: Floats
    weights: Floats


class KeptSet:
    """Some members, and how they answer all the cases. No case votes for itself or its group."""

    def __init__(self, search: "Search", members: Ints) -> None:
        self._search, self.members = search, members

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def distances(self) -> list[Distances]:
        """Each way in which the reasoner may measure, when it has these members."""
        return self._search.distances_for(self.members)

    @cached_property
    def lists(self) -> list[_Lists]:
        """For each of ``distances``: each case's voters, and some that are next in line."""
        return list(map(self._lists_by, self.distances))

    @cached_property
    def losses(self) -> Floats:
        """Each case's loss."""
        return np.mean([self._losses(each) for each in self.lists], axis=0)

    @cached_property
    def accuracy(self) -> float:
        """The accuracy on the cases that the members were chosen for, so it flatters."""
        return scoring.accuracy(self._search.weights, self.losses)

    @cached_property
    def worth(self) -> Floats:
        """The points of accuracy that the set would lose without each member."""
        worth = np.zeros(len(self._search.cases) + 1)  # The last place is for nobody.
        for lists in self.lists:
            now, width = self._losses(lists), lists.near.shape[1]
            k = self._search.reasoning.k
            for place in range(0, k, -(-k // _MOST_PLACES_TRIED)):
                others = np.delete(np.arange(width), place)
                without = self._losses(_Lists._make(each.take(others, axis=1) for each in lists))
                harm = self._search.weights * (without - now)
                worth += np.bincount(lists.near[:, place] % len(worth), harm, len(worth))
        return worth[self.members] / len(self.lists)

    def _lists_by(self, distances: Distances) -> _Lists:
        cases, reasoning = self._search.cases, self._search.reasoning
        count = reasoning.k + (_NEXT_IN_LINE_BY_LOT if reasoning.reasoner == PLAIN else 1)
        near, lengths = distances.nearest(np.arange(len(cases)), self.members, count)
        return _Lists(near, lengths, vote_weights(reasoning.vote, cases, lengths))

    def _losses(self, lists: _Lists) -> Floats:
        cases = self._search.cases
        return self._search.reasoning.losses(cases, *lists, cases.targets)


class Search:
    """Improves sets of kept cases, for the reasoner and under the guards of a context."""

    def __init__(self, cases: CaseBase, context: Context) -> None:
        self.cases, self.reasoning, self.guards = cases, context.reasoning, context.guards
        self.weights = scoring.weights_of(cases.task, cases.targets, context.importance)
        self.is_small = len(cases) <= MOST_FOR_ONE_PROBLEM
        self.whole = Distances(cases, cases.neighbourhood)
        is_plain = self.reasoning.reasoner == PLAIN
        self._rescales = is_plain and cases.scaling_depends_on_cases
        self._has_gaps = is_plain and cases.has_gaps
        is_by_lot = is_plain and self.reasoning.vote == MAJORITY
        self._needs_majority = is_by_lot and self.reasoning.k <= _MOST_VOTERS_TO_TIE
        self._numeric = cases.task == REGRESSION
        labels = cases.targets
        if self._numeric:
            labels = (labels - labels.mean()) / (labels.std() or 1)
        self._labels: Singles = labels.astype(np.float32)
        self._query_weights: Singles = (self.weights / self.weights.mean()).astype(np.float32)
        self._everyone = np.arange(len(cases))

    def distances_for(self, members: Ints) -> list[Distances]:
        """Return each way in which the reasoner may measure, when it has these members.

        A plain one scales by the members. It may also fill gaps, as most programs have to.
        """
        if not (self._rescales or self._has_gaps):
            return [self.whole]
        stored = self.cases.take(members)
        metrics = [stored.fitted_metric]
        if self._has_gaps:
            metrics.append(stored.fitted_metric.filling_gaps(stored.table))
        return list(map(self.whole.under, metrics))

    def kept_set(self, members: Ints) -> KeptSet:
        """Return a set of these members."""
        return KeptSet(self, members)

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
        members, new = kept.members, size - len(kept)
        movable, spare = ~self.guards.pinned[members], self.guards.spare(self.cases, members)
        return self.kept_set(_optimised(problem, members, new, movable, spare, _PASSES, random))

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
        reached = cluster_of[kept.lists[0].near[:, : self.reasoning.k + 1]]
        home = np.where(is_kept, -1, np.maximum(reached[:, 0], 0))
        # New places go where cases are still wrong: they are drawn at random, those cases first.
        wrong = kept.losses > cases.tolerance**2
        draws = random.exponential(size=total) / (self._query_weights * (wrong + _SOLVED_CHANCE))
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
            movable = ~self.guards.pinned[cluster]
            spare = self.guards.spare(cases, members) // _AT_ONCE  # Each cluster has its share.
            start = np.arange(len(cluster))
            best = _optimised(problem, start, places[at], movable, spare, _LOCAL_PASSES, own)
            return candidates[best]

        for first in range(0, len(clusters), _AT_ONCE):
            batch = range(first, min(first + _AT_ONCE, len(clusters)))
            job = partial(solve, np.concatenate(clusters))
            clusters[first : batch.stop] = in_threads(job, batch, np.inf if len(batch) > 1 else 0)
        return self.kept_set(np.concatenate(clusters))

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
        depth = self.reasoning.k if self._numeric else (self.reasoning.k + 1) // 2
        background = np.full((3, PADDING + depth, len(queries)), -NO_FRIEND, dtype=np.float32)
        background[FRIENDS, PADDING:], background[ENEMIES, PADDING:] = NO_FRIEND, NO_ENEMY
        background[LABELS, PADDING:] = 0 if self._numeric else -2
        if others is not None and len(others):
            near, lengths = distances.nearest(queries, others, 2 * self.reasoning.k + 4)
            lengths += distances.step_between_ties * near
            lengths = np.minimum((lengths - centres[:, None]) / units[:, None], NO_FRIEND)
            self._enter(background[:, PADDING:], queries, near, lengths)
        return Subproblem(
            distances=margins,
            labels=self._labels[candidates],
            classes=self.cases.codes[candidates],
            truth=self._labels[queries],
            weights=self._query_weights[queries],
            background=background,
            credit=_CREDIT,
            numeric=self._numeric,
            plurality_wins=depth > 1 and not self._needs_majority,
        )

    def _enter(self, lists: Singles, queries: Ints, near: Ints, lengths: Floats) -> None:
        """Put each query's nearest friends and enemies into the lists that the kernels take."""
        is_friend = (self._labels[near] == self._labels[queries, None]) & (not self._numeric)
        rows = np.arange(len(queries))[:, None]
        for side, is_of_side in ((FRIENDS, is_friend), (ENEMIES, ~is_friend)):
            wanted = is_of_side & (near >= 0)
            first = np.argsort(~wanted, axis=1, kind="stable")[:, : lists.shape[1]]
            found = wanted[rows, first].T
            # One that is not listed is at least as far away as the last that is.
            beyond = np.minimum(lengths[:, -1], lists[side])
            lists[side] = np.where(found, lengths[rows, first].T, beyond)
            if side == ENEMIES:
                lists[LABELS] = np.where(found, self._labels[near[rows, first]].T, lists[LABELS])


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
