"""Kernels for ``compact``: what one kept case is worth to the cases that it has to solve.

*Candidates* may be kept, and *queries* judge them. For classes, a query scores the margin by
which it wins its vote, squashed into (-1, 1). It wins when its ``depth``-th friend is nearer than
its ``depth``-th enemy, ``depth`` being half of k rounded up; or one level sooner, if those
enemies are not all of one class. That is the exact vote for k up to 3, and close to it beyond.
The margin one level sooner also earns partial credit. For numeric targets a query scores minus
its squared error.

Each query keeps its nearest kept cases in a column of ``lists``, so that one candidate is
scored against all of them in a loop without branches.
"""

from typing import Any, NamedTuple

import numpy as np

from cbr.arrays import Ints, Singles
from cbr.runtime.threads import approximate_kernel, inner_kernel, kernel

# Stand-ins for the distance of a missing neighbour. A vote with no friends is lost.
NO_ENEMY, NO_FRIEND = np.float32(1e4), np.float32(2e4)
FRIENDS, ENEMIES, LABELS = range(3)
PADDING = 2  # Each list starts with this many places that are nearer than anything.
_ZERO, _ONE, _HALF = np.float32(0), np.float32(1), np.float32(0.5)


class Subproblem(NamedTuple):
    """A search among some candidates, before some queries."""

    distances: Singles  # candidate, query; in units of margin, and NO_FRIEND to itself
    labels: Singles  # Of the candidates.
    classes: Ints
    truth: Singles  # Of the queries.
    weights: Singles
    background: Singles  # As ``lists``, for the kept cases that are not on this problem.
    credit: np.float32  # The weight of the margin one level sooner.
    numeric: bool
    plurality_wins: bool  # Whether a query wins one level sooner if its enemies are divided.
    softness: np.float32 = _ONE  # The margin that earns half of the most.


def side_by_side(problems: list[Subproblem]) -> Subproblem:
    """Return one problem with the queries of several that have the same candidates."""
    if len(problems) == 1:
        return problems[0]
    by_query = ("distances", "truth", "weights", "background")
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in problems], -1) for name in by_query
    }
    return problems[0]._replace(**joined)


@approximate_kernel
def _squash(margin: np.float32, softness: np.float32) -> np.float32:
    return margin / (softness + abs(margin))


@approximate_kernel
def _class_gain(problem: Subproblem, lists: Singles, summary: Singles, candidate: int) -> Any:
    label, last = problem.labels[candidate], lists.shape[1] - 1
    distances, truth, weights, credit = (
        problem.distances,
        problem.truth,
        problem.weights,
        problem.credit,
    )
    total, softness = _ZERO, problem.softness
    for i in range(len(truth)):
        d = distances[candidate, i]
        friend = label == truth[i]
        as_friend, as_enemy = (d if friend else NO_FRIEND), (NO_FRIEND if friend else d)
        f0, f1, f2 = lists[0, last - 2, i], lists[0, last - 1, i], lists[0, last, i]
        e0, e1, e2 = lists[1, last - 2, i], lists[1, last - 1, i], lists[1, last, i]
        majority = max(min(as_enemy, e2), e1) - max(min(as_friend, f2), f1)
        plurality = max(min(as_enemy, e1), e0) - max(min(as_friend, f1), f0)
        held = lists[2, last, i]
        rival = label if as_enemy < e2 else held
        divided = (rival != summary[1, i]) & problem.plurality_wins
        margin = max(majority, plurality) if divided else majority
        score = _squash(margin, softness) + credit * _squash(plurality, softness)
        total += weights[i] * (score - summary[0, i])
    return total


@approximate_kernel
def _numeric_gain(problem: Subproblem, lists: Singles, summary: Singles, candidate: int) -> Any:
    label, last, distances = problem.labels[candidate], lists.shape[1] - 1, problem.distances
    total = _ZERO
    for i in range(len(problem.truth)):
        share = min(max(_HALF + _HALF * (lists[1, last, i] - distances[candidate, i]), _ZERO), _ONE)
        error = summary[1, i] + summary[2, i] * label
        total += share * (-error * error - summary[0, i])
    return total


@inner_kernel
def _gain(problem: Subproblem, lists: Singles, summary: Singles, candidate: int) -> float:
    if problem.numeric:
        return _numeric_gain(problem, lists, summary, candidate)
    return _class_gain(problem, lists, summary, candidate)


@inner_kernel
def _summarise(problem: Subproblem, lists: Singles, summary: Singles, queries: Ints) -> None:
    """Note each query's score, and what the gain of a candidate needs to know of its lists."""
    last = lists.shape[1] - 1
    for i in queries:
        if problem.numeric:
            total, count = 0.0, 0
            for place in range(PADDING, last):
                total += lists[LABELS, place, i]
                count += lists[ENEMIES, place, i] < NO_ENEMY
            full = lists[ENEMIES, last, i] < NO_ENEMY
            error = (total + lists[LABELS, last, i]) / max(count + full, 1) - problem.truth[i]
            summary[0, i] = -error * error
            summary[1, i], summary[2, i] = total / (count + 1) - problem.truth[i], 1 / (count + 1)
            continue
        bloc = lists[
            LABELS, PADDING, i
        ]  # The class of the enemies but the last, if they share one.
        for place in range(PADDING, last):
            if lists[LABELS, place, i] != bloc or lists[ENEMIES, place, i] >= NO_ENEMY:
                bloc = np.float32(-1)
        margin = lists[ENEMIES, last, i] - lists[FRIENDS, last, i]
        plurality = lists[ENEMIES, last - 1, i] - lists[FRIENDS, last - 1, i]
        if problem.plurality_wins and lists[LABELS, last, i] != bloc:
            margin = max(margin, plurality)
        partial = problem.credit * _squash(plurality, problem.softness)
        summary[0, i], summary[1, i] = _squash(margin, problem.softness) + partial, bloc


@kernel
def _within_reach(problem: Subproblem, lists: Singles, candidate: int, found: Ints) -> Ints:
    """Return the queries in whose lists a candidate is, or would be."""
    count, last, label = 0, lists.shape[1] - 1, problem.labels[candidate]
    for i in range(len(problem.truth)):
        side = int(problem.numeric | (label != problem.truth[i]))
        found[count] = i
        count += problem.distances[candidate, i] <= lists[side, last, i]
    return found[:count]


@inner_kernel
def _enter(problem: Subproblem, lists: Singles, members: Ints, queries: Ints) -> None:
    """Put kept cases into the queries' lists. A member of -1 is an empty slot."""
    last = lists.shape[1] - 1
    for member in members:
        for at in range(len(queries) if member >= 0 else 0):
            i = queries[at]
            side = int(problem.numeric | (problem.labels[member] != problem.truth[i]))
            d, place = problem.distances[member, i], last
            if d >= lists[side, last, i]:
                continue
            while place > PADDING and d < lists[side, place - 1, i]:
                lists[side, place, i] = lists[side, place - 1, i]
                if side == ENEMIES:
                    lists[LABELS, place, i] = lists[LABELS, place - 1, i]
                place -= 1
            lists[side, place, i] = d
            if side == ENEMIES:
                lists[LABELS, place, i] = problem.labels[member]


@inner_kernel
def _relist(
    problem: Subproblem, lists: Singles, summary: Singles, members: Ints, queries: Ints
) -> None:
    for side in range(3):
        for place in range(lists.shape[1]):
            for i in queries:
                lists[side, place, i] = problem.background[side, place, i]
    _enter(problem, lists, members, queries)
    _summarise(problem, lists, summary, queries)


@kernel
def improve(
    problem: Subproblem, members: Ints, slots: Ints, pool: Ints, tries: int, spare: Ints
) -> None:
    """Give each slot of ``members`` in turn the best of its holder and ``tries`` of the pool.

    An empty slot holds -1. The pool is taken in order, round and round. ``spare`` counts the
    members that each class may still lose; a slot of a class with none stays in that class.
    """
    lists, summary = problem.background.copy(), np.zeros((3, len(problem.truth)), np.float32)
    scratch, kept = np.arange(len(problem.truth)), np.zeros(len(problem.labels), np.bool_)
    for member in members:
        kept[member] |= member >= 0
    _relist(problem, lists, summary, members, scratch)
    cursor = 0
    for slot in slots:
        best, most, bound_to = members[slot], -np.inf, -1
        if best >= 0:
            spare[problem.classes[best]] -= 1
            bound_to = problem.classes[best] if spare[problem.classes[best]] < 0 else -1
            members[slot], kept[best] = -1, False
            _relist(problem, lists, summary, members, _within_reach(problem, lists, best, scratch))
            most = _gain(problem, lists, summary, best) + 1e-4  # Rounding must not unseat it.
        left = tries
        for _ in range(len(pool)):
            if left == 0:
                break
            candidate, cursor = pool[cursor], (cursor + 1) % len(pool)
            if not kept[candidate] and (bound_to < 0 or problem.classes[candidate] == bound_to):
                left -= 1
                gain = _gain(problem, lists, summary, candidate)
                if gain > most:
                    best, most = candidate, gain
        if best >= 0:
            members[slot], kept[best] = best, True
            spare[problem.classes[best]] += 1
            reached = _within_reach(problem, lists, best, scratch)
            _enter(problem, lists, members[slot : slot + 1], reached)
            _summarise(problem, lists, summary, reached)
