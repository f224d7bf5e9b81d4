"""The search of ``compact``: one problem for a small case base, local ones for a large."""

from functools import partial

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles, mask_of
from cbr.casebase import CaseBase
from cbr.search.space import Space
from cbr.targets import REGRESSION
from cbr.threads import in_threads
from maintenance.editors.compact.margins import (
    ENEMIES,
    FRIENDS,
    LABELS,
    NO_ENEMY,
    NO_FRIEND,
    PADDING,
    Subproblem,
    improve,
)
from maintenance.guards import Guards

# Up to this many cases (75 MB of distances), every case is a candidate and a query at once.
MOST_FOR_ONE_PROBLEM = 2500
_SOFTNESS = 0.15  # A unit of margin, in standard deviations of a query's distances.
_NUMERIC_SOFTNESS = 0.03  # Softer, and a case is valued for votes that it would never get.
_CREDIT = np.float32(0.45)
_TRIES, _TRIES_IN_A_PASS = 48, 1500  # A small set can afford more tries for each place.
# Soft margins find the right region, and sharp ones the right cases in it.
_PASSES, _LOCAL_PASSES = (1.2, 0.85), (1.0,)
_MEMBERS, _CANDIDATES, _QUERIES, _MOST_NEW = 32, 192, 2000, 1000
_AT_ONCE = (
    4  # Subproblems that see the same kept set. Fixed, so that threads do not change results.
)


class Search:
    """Improves sets of kept cases. ``weights`` says how much each case counts as a query."""

    def __init__(self, cases: CaseBase, k: int, weights: Floats, guards: Guards) -> None:
        self._cases, self._k, self._weights, self._guards = cases, k, weights, guards
        self._numeric = cases.task == REGRESSION
        labels = cases.targets
        if self._numeric:
            labels = (labels - labels.mean()) / (labels.std() or 1)
        self._labels: Singles = labels.astype(np.float32)
        everyone = np.arange(len(cases))
        self.is_small = len(cases) <= MOST_FOR_ONE_PROBLEM
        self._whole: Subproblem | None = None
        self._matrix: Space | None = None
        self._last_asked: tuple[bytes | None, Ints] = None, everyone
        if self.is_small:
            distances = cases.neighbourhood.distances(everyone, everyone)
            self._matrix = Space.of_matrix(distances.copy())
            self._whole = self._subproblem(distances, everyone, everyone, everyone[:0])

    def nearest(self, members: Ints) -> Ints:
        """Return each case's k voters among the members, and the one that is next in line."""
        if (key := members.tobytes()) != self._last_asked[0]:
            find = self._matrix.nearest if self._matrix else self._cases.neighbourhood.search
            self._last_asked = key, find(np.arange(len(self._cases)), members, self._k + 1)[0]
        return self._last_asked[1]

    def improved(self, members: Ints, size: int, random: np.random.Generator) -> Ints:
        """Add the best cases up to ``size``, then offer each member's place to others."""
        if self._whole is not None:
            free, spare = ~self._guards.pinned[members], self._guards.spare(self._cases, members)
            return _optimised(
                self._whole, members, size - len(members), free, spare, _PASSES, random
            )
        while len(members) < size:
            members = self._round(members, size - len(members), random)
        return self._round(members, 0, random)

    def _round(self, members: Ints, new: int, random: np.random.Generator) -> Ints:
        """Play one problem for each cluster of members, before the cases that they reach."""
        cases, total = self._cases, len(self._cases)
        kept, groups = mask_of(members, total), self._clusters(members, random)
        near = self.nearest(members)
        group_of = np.full(total + 1, -1)
        for at, group in enumerate(groups):
            group_of[group] = at
        reached, home = group_of[near], np.where(kept, -1, group_of[near[:, 0]])
        wrong = ~cases.agree(cases.predictions(near[:, : self._k]), cases.targets)
        # New places go where cases are still wrong: they are drawn by lot, those cases first.
        draws = random.exponential(size=total) / (self._weights * (wrong + 0.05))
        drawn = np.flatnonzero(~kept)[np.argsort(draws[~kept])[:new]]
        places = np.minimum(np.bincount(home[drawn], minlength=len(groups)), _MOST_NEW)
        seeds = random.integers(2**63, size=len(groups))

        def solve(others: Ints, at: int) -> Ints:
            own = np.random.default_rng(seeds[at])
            offered = own.permutation(np.flatnonzero(home == at))[: _CANDIDATES + 2 * places[at]]
            queries = np.unique(np.flatnonzero(reached.ravel() == at) // reached.shape[1])
            candidates = np.concatenate([groups[at], offered])
            if len(queries) == 0:
                return groups[at]
            queries = own.permutation(queries)[:_QUERIES]
            distances = cases.neighbourhood.distances(queries, candidates)
            outside = np.setdiff1d(others, groups[at], True)
            problem = self._subproblem(distances, candidates, queries, outside)
            free, spare = ~self._guards.pinned[groups[at]], self._guards.spare(cases, others)
            spare //= _AT_ONCE  # The other subproblems in solve have their share too.
            start = np.arange(len(groups[at]))
            return candidates[
                _optimised(problem, start, places[at], free, spare, _LOCAL_PASSES, own)
            ]

        for first in range(0, len(groups), _AT_ONCE):
            batch = range(first, min(first + _AT_ONCE, len(groups)))
            job = partial(solve, np.concatenate(groups))
            groups[first : batch.stop] = list(
                in_threads(job, batch, np.inf if len(batch) > 1 else 0)
            )
        return np.concatenate(groups)

    def _clusters(self, members: Ints, random: np.random.Generator) -> list[Ints]:
        """Halve the members between two far-apart ones, which needs only their distances."""
        if len(members) <= _MEMBERS:
            return [members]
        distances = partial(self._cases.neighbourhood.distances, stored=members)
        from_one = distances(random.choice(members, 1))[0]
        from_other = distances(members[from_one.argmax(), None])[0]
        halves = np.array_split(members[np.argsort(from_one - from_other, kind="stable")], 2)
        return [cluster for half in halves for cluster in self._clusters(half, random)]

    def _subproblem(
        self, distances: Floats, candidates: Ints, queries: Ints, others: Ints
    ) -> Subproblem:
        """Turn the distances from queries to candidates, in place, into a problem."""
        centre, spread = distances.mean(axis=1)[:, None], distances.std(axis=1)[:, None]
        unit = (_NUMERIC_SOFTNESS if self._numeric else _SOFTNESS) * np.maximum(
            spread, 1e-3 * centre + 1e-100
        )
        step = _step_between_ties(distances) / len(self._cases) if self._cases.order_is_final else 0
        distances += step * candidates
        distances -= centre
        distances /= unit
        margins = np.ascontiguousarray(distances.T, dtype=np.float32)
        _, as_candidate, as_query = np.intersect1d(candidates, queries, return_indices=True)
        margins[as_candidate, as_query] = NO_FRIEND
        near, lengths = self._cases.neighbourhood.search(queries, others, 2 * self._k + 4)
        lengths = np.minimum((lengths + step * near - centre) / unit, NO_FRIEND)
        background = self._lists(queries, near, lengths)
        labels, truth = self._labels[candidates], self._labels[queries]
        weights = self._weights[queries].astype(np.float32)
        classes = self._cases.codes[candidates]
        return Subproblem(
            margins, labels, classes, truth, weights, background, _CREDIT, self._numeric
        )

    def _lists(self, queries: Ints, near: Ints, lengths: Floats) -> Singles:
        """Return each query's nearest friends and enemies, in the form that the kernels take."""
        depth = self._k if self._numeric else (self._k + 1) // 2
        lists = np.full((3, PADDING + depth, len(queries)), -NO_FRIEND, dtype=np.float32)
        friendly = (self._labels[near] == self._labels[queries, None]) & (not self._numeric)
        rows = np.arange(len(queries))[:, None]
        for side, wanted, absent in (
            (FRIENDS, friendly, NO_FRIEND),
            (ENEMIES, ~friendly, NO_ENEMY),
        ):
            wanted = wanted & (near >= 0)
            first = np.argsort(~wanted, axis=1, kind="stable")[:, :depth]
            found = wanted[rows, first]
            # One that is not listed is at least as far away as the last that is.
            beyond = np.minimum(lengths[:, -1:], absent)
            lists[side, PADDING:] = np.where(found, lengths[rows, first], beyond).T
            if side == ENEMIES:
                unknown = 0 if self._numeric else -2
                lists[LABELS, PADDING:] = np.where(
                    found, self._labels[near[rows, first]], unknown
                ).T
        return lists


def _step_between_ties(distances: Floats) -> float:
    """Return a small gap between distinct distances if most of them tie, or else 0.

    Ties go to the lower row. Spreading the rows over such a gap lets the search see that.
    """
    gaps = np.diff(np.sort(distances[:32], axis=1)[:, : distances.shape[1] // 2 + 2], axis=1)
    real = gaps[gaps > 1e-9]
    return float(np.quantile(real, 0.25)) if 0 < 2 * real.size < gaps.size else 0.0


def _optimised(
    problem: Subproblem,
    members: Ints,
    new: int,
    free: Mask,
    spare: Ints,
    passes: tuple[float, ...],
    random: np.random.Generator,
) -> Ints:
    """Fill ``new`` empty slots, then offer them and the ``free`` members' places in each pass."""
    slots, empty = np.append(members, np.full(new, -1)), np.arange(new) + len(members)
    movable, tries = np.append(np.flatnonzero(free), empty), _TRIES_IN_A_PASS // len(slots)
    # Few queries are easily overfitted, so their margins are softer.
    caution = np.clip((500 / len(problem.truth)) ** 0.3, 0.9, 2)
    for softness in passes:
        turns = np.append(empty, random.permutation(movable))
        softened = problem._replace(softness=np.float32(caution * softness))
        pool = random.permutation(len(problem.labels))
        improve(softened, slots, turns, pool, max(tries, _TRIES), spare)
        empty = empty[:0]
    return slots
