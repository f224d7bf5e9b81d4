"""Kernels for the editors that decide one case at a time. They share one vote, so one file.

A walk over a shrinking set reads each case's neighbours from a list, passing over deleted ones.
When a list runs short it returns the step that it has reached, and ``shrinking``
refills the lists and calls it again.
"""

from typing import NamedTuple

import numpy as np

from cbr.arrays import Case, Floats, Ints, Mask, Singles
from cbr.runtime.threads import kernel

_TIE = 1e-6
_NOBODY = np.int64(-1)  # A plain -1 would compile each callee once more, for the literal.


class VoteRule(NamedTuple):
    """What it takes for k neighbours to get a case right."""

    targets: Floats
    tolerance: float
    numeric: bool
    similarities: Singles  # Between solutions that have one, by their targets. Otherwise empty.
    voters: Ints  # Room for k neighbours.


class Lists(NamedTuple):
    """Neighbour lists over a set that shrinks."""

    alive: Mask
    indices: Ints
    spare: Ints  # How many more deletions each list can bear.
    starts: Ints  # The cases whose list holds c are associates[starts[c]:starts[c + 1]].
    associates: Ints


@kernel
def _agree(rule: VoteRule, proposed: float, true: float) -> bool:
    if len(rule.similarities):
        return 1 - rule.similarities[int(proposed), int(true)] <= rule.tolerance
    return abs(proposed - true) <= rule.tolerance


@kernel
def _is_right(rule: VoteRule, count: int, case: int) -> bool:
    """Say whether the first ``count`` voters get the case right."""
    targets, voters = rule.targets, rule.voters
    answer, most = 0.0, -np.inf
    for i in range(count):
        if rule.numeric:
            answer += targets[voters[i]]
            continue
        votes = 0.0
        for j in range(count):
            if len(rule.similarities):
                votes += rule.similarities[int(targets[voters[i]]), int(targets[voters[j]])]
            else:
                votes += targets[voters[j]] == targets[voters[i]]
        if votes > most + _TIE:
            answer, most = targets[voters[i]], votes
    answer = answer / count if rule.numeric else answer
    return count > 0 and _agree(rule, answer, targets[case])


@kernel
def _gather(lists: Lists, rule: VoteRule, case: int, without: Case) -> int:
    count = 0
    for place in range(lists.indices.shape[1]):
        other = lists.indices[case, place]
        if other >= 0 and other != without and lists.alive[other]:
            rule.voters[count] = other
            count += 1
            if count == len(rule.voters):
                break
    return count


@kernel
def _is_solved(lists: Lists, rule: VoteRule, case: int, without: Case) -> bool:
    return _is_right(rule, _gather(lists, rule, case, without), case)


@kernel
def _delete(lists: Lists, case: int) -> bool:
    """Delete a case, and say whether some list has run short."""
    lists.alive[case] = False
    short = False
    for place in range(lists.starts[case], lists.starts[case + 1]):
        lists.spare[lists.associates[place]] -= 1
        short |= lists.spare[lists.associates[place]] < 0
    return short


@kernel
def index_associates(lists: Lists, tracked: Ints, length: int) -> None:
    """Fill ``starts`` and ``associates`` from the lists of the tracked cases."""
    for case in range(len(lists.starts)):
        lists.starts[case] = 0
    for case in tracked:
        for place in range(length):
            if lists.indices[case, place] >= 0:
                lists.starts[lists.indices[case, place]] += 1
    for case in range(1, len(lists.starts)):
        lists.starts[case] += lists.starts[case - 1]
    for case in tracked:
        for place in range(length):
            if lists.indices[case, place] >= 0:
                lists.starts[lists.indices[case, place]] -= 1
                lists.associates[lists.starts[lists.indices[case, place]]] = case


@kernel
def delete_the_wrong(lists: Lists, rule: VoteRule, order: Ints, start: int) -> int:
    """A pass of sequential RENN. The last case is never deleted."""
    for step in range(start, len(order)):
        case = order[step]
        voters = _gather(lists, rule, case, _NOBODY)
        if voters and not _is_right(rule, voters, case) and _delete(lists, case):
            return step + 1
    return len(order)


@kernel
def delete_the_harmless(
    lists: Lists, rule: VoteRule, order: Ints, start: int, starts: Ints, covered: Ints
) -> int:
    """BBNR: delete a case if all that it covers is still solved without it."""
    for step in range(start, len(order)):
        case = order[step]
        needed = False
        for place in range(starts[case], starts[case + 1]):
            needed = needed or not _is_solved(lists, rule, covered[place], case)
        if not needed and _delete(lists, case):
            return step + 1
    return len(order)


@kernel
def delete_the_unhelpful(lists: Lists, rule: VoteRule, order: Ints, start: int) -> int:
    """DROP3: delete a case if as many of its associates are solved without it as with it."""
    for step in range(start, len(order)):
        case = order[step]
        gain = 0
        for place in range(lists.starts[case], lists.starts[case + 1]):
            associate = lists.associates[place]
            gain += int(_is_solved(lists, rule, associate, case))
            gain -= int(_is_solved(lists, rule, associate, _NOBODY))
        if gain >= 0 and _delete(lists, case):
            return step + 1
    return len(order)


@kernel
def _share_credit(scores: Floats, solvers: Ints, case: int, sign: float) -> None:
    count = 0
    for place in range(solvers.shape[1]):
        count += solvers[case, place] >= 0
    for place in range(count):
        scores[solvers[case, place]] += sign / count


@kernel
def _update_solvers(lists: Lists, rule: VoteRule, scores: Floats, solvers: Ints, case: int) -> None:
    _share_credit(scores, solvers, case, -1.0)
    for place in range(solvers.shape[1]):
        solvers[case, place] = _NOBODY
    if lists.alive[case]:
        solvers[case, 0], filled = case, 1
        voters = _gather(lists, rule, case, _NOBODY)
        for place in range(voters if _is_right(rule, voters, case) else 0):
            voter = rule.voters[place]
            if _agree(rule, rule.targets[voter], rule.targets[case]):
                solvers[case, filled] = voter
                filled += 1
        _share_credit(scores, solvers, case, 1.0)


@kernel
def keep_the_best_covers(
    lists: Lists, rule: VoteRule, scores: Floats, solvers: Ints, stale: Mask, kept: Mask
) -> bool:
    """RC: keep the case of most relative coverage, and take what it covers out of the pool.

    ``solvers`` holds each case's reachability set, which is ``stale`` once a neighbour has left.
    Returns False if it stops for a refill before the pool is empty.
    """
    pool, leaving = np.empty(len(kept), np.int64), np.empty(len(kept), np.int64)
    size = 0
    for case in range(len(kept)):
        pool[size] = case
        size += lists.alive[case] or stale[case]
    while True:
        members, size = size, 0
        for place in range(members):
            case = pool[size] = pool[place]
            if stale[case]:
                _update_solvers(lists, rule, scores, solvers, case)
                stale[case] = False
            size += lists.alive[case]
        if size == 0:
            return True
        best = pool[0]
        for place in range(size):
            best = pool[place] if scores[pool[place]] > scores[best] + 1e-9 else best
        kept[best], leaving[0], count, short = True, best, 1, False
        for place in range(lists.starts[best], lists.starts[best + 1]):
            leaving[count] = associate = lists.associates[place]
            for slot in range(1, solvers.shape[1]):
                count += solvers[associate, slot] == best
        for case in leaving[:count]:
            short |= _delete(lists, case)
            stale[case], lists.spare[case] = True, 2 * len(kept)
            for place in range(lists.starts[case], lists.starts[case + 1]):
                stale[lists.associates[place]] |= lists.alive[lists.associates[place]]
        if short:
            return False


@kernel
def _gather_with(
    rule: VoteRule,
    indices: Ints,
    distances: Floats,
    at: int,
    without: Case,
    extra: Case,
    length: float,
) -> int:
    """Gather voters from list ``at``, as it would be with one case out and another in."""
    count = place = 0
    while count < len(rule.voters):
        listed = indices[at, place] if place < indices.shape[1] else _NOBODY
        if extra >= 0 and (
            listed < 0
            or length < distances[at, place]
            or (length == distances[at, place] and extra < listed)
        ):
            rule.voters[count], extra = extra, _NOBODY
            count += 1
        elif listed < 0:
            break
        else:
            rule.voters[count] = listed
            count += listed != without
            place += 1
    return count


@kernel
def store_the_wrong(
    rule: VoteRule, block: Ints, indices: Ints, distances: Floats, among: Floats, store: Mask
) -> None:
    """CNN on a block of cases, given their neighbours in the store and their mutual distances."""
    for at, case in enumerate(block):
        count = _gather_with(rule, indices, distances, at, _NOBODY, _NOBODY, 0.0)
        if _is_right(rule, count, case):
            continue
        store[case] = True
        for later in range(at + 1, len(block)):
            row, length = case, among[later, at]
            for place in range(indices.shape[1]):
                listed, other = indices[later, place], distances[later, place]
                if length < other or (length == other and row < listed):
                    indices[later, place], distances[later, place] = row, length
                    row, length = listed, other


@kernel
def solved_after_swap(
    rule: VoteRule, indices: Ints, distances: Floats, leaving: int, coming: int, to_coming: Floats
) -> int:
    """RMHC: count the cases that the subset would solve with one member swapped."""
    solved = 0
    for case in range(len(indices)):
        extra = _NOBODY if case == coming or to_coming[case] == np.inf else coming
        count = _gather_with(rule, indices, distances, case, leaving, extra, to_coming[case])
        solved += _is_right(rule, count, case)
    return solved
