"""The fitness of a subset, and SSMA's local search, which improves it.

Fitness is the number of cases that the subset solves, plus the number that it leaves out. That
orders subsets as the mean of accuracy and deletion does, and has no rounding.

Both read a table of *ranks*: ``ranks[member, case]`` holds the member's place among the case's
neighbours in its high bits, and the member itself in the low ones. So a case's nearest members are
the least entries of its column. No case is a neighbour of itself, or of another in its group.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import inner_kernel, kernel

Ranks = NDArray[np.int32]

_BITS = 15
_MEMBER = 2**_BITS - 1
_NOBODY = np.int32(2**31 - 1)
_BLOCK = 256


class Problem(NamedTuple):
    """A case base as the kernels take it."""

    ranks: Ranks
    codes: Ints
    k: int


def problem_of(cases: CaseBase, k: int) -> Problem:
    """Rank every case among the neighbours of every other. O(n² log n)."""
    everyone = np.arange(len(cases))
    ranks = np.empty((len(cases), len(cases)), dtype=np.int32)
    for start in range(0, len(cases), _BLOCK):
        block = everyone[start : start + _BLOCK]
        order = np.argsort(cases.distances(block, everyone), axis=1, kind="stable")
        ranks[order, block[:, None]] = everyone << _BITS | order
    groups = everyone if cases.group_codes is None else cases.group_codes
    ranks[groups[:, None] == groups] = _NOBODY
    return Problem(ranks=ranks, codes=np.array(cases.codes), k=min(int(k), len(cases)))


@kernel
def _nearest(ranks: Ranks, mask: Mask, depth: int) -> Ranks:
    """Return the ranks of each case's nearest members, in a column. Its loops are vectorised."""
    size = len(mask)
    indices, carried = np.empty((depth, size), np.int32), np.empty(size, np.int32)
    indices.fill(_NOBODY)
    for member in range(size):
        if mask[member]:
            for case in range(size):
                carried[case] = ranks[member, case]
            for place in range(depth):
                for case in range(size):
                    held, new = indices[place, case], carried[case]
                    indices[place, case], carried[case] = min(held, new), max(held, new)
    return indices


@inner_kernel
def _is_solved(codes: Ints, indices: Ranks, case: int, depth: int, absent: int) -> bool:
    """Say whether the first ``depth`` of a case's list, less the one at ``absent``, are right."""
    winner, most = -1, 0
    for place in range(depth):
        if place != absent and indices[place, case] != _NOBODY:
            code, votes = codes[indices[place, case] & _MEMBER], 1
            for later in range(place + 1, depth):
                if later != absent and indices[later, case] != _NOBODY:
                    votes += codes[indices[later, case] & _MEMBER] == code
            if votes > most:
                winner, most = code, votes
            if 2 * most >= depth:
                break
    return winner == codes[case]


@kernel
def count_solved(problem: Problem, mask: Mask) -> int:
    """Return how many cases a subset of m solves. O(n m k)."""
    indices, solved = _nearest(problem.ranks, mask, problem.k), 0
    for case in range(len(mask)):
        solved += _is_solved(problem.codes, indices, case, problem.k, problem.k)
    return solved


def fitness_of(problem: Problem, masks: Mask) -> Ints:
    """Return the fitness of each row."""
    solved = np.array([count_solved(problem, mask) for mask in masks], dtype=np.int64)
    return solved + (~masks).sum(axis=1)


@inner_kernel
def _tally(
    problem: Problem, indices: Ranks, case: int, sign: int, gains: Ints, polled: Ints
) -> None:
    """Add or take back a case's part in what deleting each of its voters would gain."""
    codes, k = problem.codes, problem.k
    before = _is_solved(codes, indices, case, k + 1, k)
    for place in range(k):
        if indices[place, case] != _NOBODY:
            voter = indices[place, case] & _MEMBER
            gains[voter] += sign * (_is_solved(codes, indices, case, k + 1, place) - before)
            polled[voter] += sign


@inner_kernel
def _replace(ranks: Ranks, indices: Ranks, case: int, place: int, members: Ints) -> None:
    """Take one member off a case's list, and put the next nearest at its end."""
    last, coming = indices[-1, case], _NOBODY
    for member in members:
        rank = ranks[member, case]
        coming = rank if last < rank < coming else coming
    for later in range(place + 1, len(indices)):
        indices[later - 1, case] = indices[later, case]
    indices[-1, case] = coming


@kernel
def search_locally(problem: Problem, mask: Mask, threshold: int, seed: int) -> tuple[int, float]:
    """Delete random members while one gains at least ``threshold`` solved cases. One is left.

    Returns the gain in fitness, and the evaluations spent: a try costs the share of the cases that
    poll that member. Each member's gain is kept up to date, so a try only looks it up.
    """
    size, indices = len(mask), _nearest(problem.ranks, mask, problem.k + 1)
    gains, polled = np.zeros(size, np.int64), np.zeros(size, np.int64)
    members, count = np.empty(size, np.int64), 0
    for case in range(size):
        _tally(problem, indices, case, 1, gains, polled)
        members[count] = case
        count += mask[case]
    gained = effort = tried = 0
    while tried < count and count > 1:
        seed = seed * 48271 % (2**31 - 1)  # Park and Miller's generator.
        at = tried + seed % (count - tried)
        member = members[at]
        members[at], members[tried] = members[tried], member
        effort += polled[member]
        if gains[member] < threshold:
            tried += 1
            continue
        gained += gains[member] + 1
        count -= 1
        mask[member], members[tried], tried = False, members[count], 0
        for case in range(size):
            rank = problem.ranks[member, case]
            if rank <= indices[-1, case] and rank != _NOBODY:
                place = 0
                while indices[place, case] != rank:
                    place += 1
                _tally(problem, indices, case, -1, gains, polled)
                _replace(problem.ranks, indices, case, place, members[:count])
                _tally(problem, indices, case, 1, gains, polled)
    return gained, effort / size
