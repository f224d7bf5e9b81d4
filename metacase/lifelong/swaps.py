"""Kernels that improve a kept set by swaps. They call each other, so they share a file.

Every remembered case is a *query*, with a list of its nearest kept friends and one of its nearest
kept enemies. It wins its k-NN vote when its ``depth``-th friend is nearer than its ``depth``-th
enemy, ``depth`` being half of k rounded up; or one level sooner, if its two nearest enemies differ
in class. It scores that margin, squashed into (-1, 1), and some credit for the margin one level
sooner. With a numeric target every case is an enemy, ``depth`` is k, and the score is minus the
squared error.

Only the queries in whose lists a candidate would stand can change their scores. So one pass over
those prices the swap of a candidate with every member at once, as in FasterPAM (Schubert and
Rousseeuw 2021).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cbr.arrays import Floats, Ints, Mask, Singles
from cbr.runtime.threads import inlined_kernel, inner_kernel, kernel

ENEMIES, FRIENDS = range(2)
NOBODY = -1
# The distances of neighbours that do not exist. A vote with no friends is lost.
NO_ENEMY, NO_FRIEND = np.float32(1e30), np.float32(2e30)
CREDIT = 0.45  # The weight of the margin one level sooner.
_NOWHERE = 1 << 20  # A place past the end of any list.


class Lists(NamedTuple):
    """Each query's nearest members, by query, side and place. No case lists itself.

    When a member leaves, NOBODY stands in at the end of the list, at the least distance that the
    next member could have. So a list that is all NOBODY at distance 0 is simply not known yet.
    """

    near: NDArray[np.int32]
    lengths: Singles


class Problem(NamedTuple):
    """What the queries want."""

    queries: Ints  # The cases that have any weight. The lists of the others are not kept up.
    targets: Floats
    weights: Floats
    softness: Floats  # For each query, the margin that earns half of the most.
    depth: int
    numeric: bool


class Ledger(NamedTuple):
    """The kept set, and what its members are worth."""

    members: Ints
    scores: Floats  # By query.
    falls: Floats  # By query, side and place: how far the score falls without that member.
    worth: Floats  # By case: the weighted sum of its falls.
    pinned: Mask
    classes: Ints  # By case.
    spare: Ints  # By class: how many members it may still lose.


@inlined_kernel
def _side(targets: Floats, numeric: bool, query: int, case: int) -> int:
    return int((targets[query] == targets[case]) & (not numeric))


@inlined_kernel
def _nth(lengths: Singles, query: int, side: int, n: int, leaving: int, entering: float) -> float:
    """Return a list's n-th distance, once the place ``leaving`` goes and another distance comes."""
    before = lengths[query, side, n - 1 + (n > leaving)] if n > 0 else 0.0
    return max(min(entering, lengths[query, side, n + (n >= leaving)]), before)


@inlined_kernel
def _class_score(
    problem: Problem, lists: Lists, query: int, case: int, length: float, side: int, place: int
) -> float:
    targets, lengths, last = problem.targets, lists.lengths, problem.depth - 1
    is_friend = targets[query] == targets[case]
    friend_in, enemy_in = (length, np.inf) if is_friend else (np.inf, length)
    friend_out, enemy_out = (place, _NOWHERE) if side == FRIENDS else (_NOWHERE, place)
    softness = problem.softness[query]
    margin = _nth(lengths, query, ENEMIES, last, enemy_out, enemy_in)
    margin -= _nth(lengths, query, FRIENDS, last, friend_out, friend_in)
    if last == 0:
        return margin / (softness + abs(margin))
    sooner = _nth(lengths, query, ENEMIES, last - 1, enemy_out, enemy_in)
    sooner -= _nth(lengths, query, FRIENDS, last - 1, friend_out, friend_in)
    first, second = int(enemy_out == 0), 1 + int(enemy_out <= 1)
    nearest, rival = lists.near[query, ENEMIES, first], lists.near[query, ENEMIES, second]
    rival = case if enemy_in < lengths[query, ENEMIES, second] else rival
    is_divided = (nearest != NOBODY) & (rival != NOBODY) & (targets[nearest] != targets[rival])
    margin = max(margin, sooner) if is_divided else margin
    return margin / (softness + abs(margin)) + CREDIT * sooner / (softness + abs(sooner))


@inlined_kernel
def _numeric_score(
    problem: Problem, lists: Lists, query: int, case: int, length: float, place: int
) -> float:
    last = problem.depth - 1
    enters = length < lists.lengths[query, ENEMIES, last + (last >= place)]
    total, voters = (problem.targets[case], 1) if enters else (0.0, 0)
    for n in range(problem.depth - voters):
        voter = lists.near[query, ENEMIES, n + (n >= place)]
        if voter != NOBODY:
            total, voters = total + problem.targets[voter], voters + 1
    return -((total / voters - problem.targets[query]) ** 2) if voters else 0.0


@inlined_kernel
def _score(
    problem: Problem, lists: Lists, query: int, case: int, length: float, side: int, place: int
) -> float:
    """Return a query's score if ``case`` came at that length, and the one at that place left."""
    if problem.numeric:
        return _numeric_score(problem, lists, query, case, length, place)
    return _class_score(problem, lists, query, case, length, side, place)


@inlined_kernel
def _insert(lists: Lists, query: int, side: int, case: int, length: float) -> None:
    place = lists.near.shape[2] - 1
    while place > 0 and length < lists.lengths[query, side, place - 1]:
        lists.near[query, side, place] = lists.near[query, side, place - 1]
        lists.lengths[query, side, place] = lists.lengths[query, side, place - 1]
        place -= 1
    lists.near[query, side, place], lists.lengths[query, side, place] = case, length


@inlined_kernel
def _remove(lists: Lists, query: int, side: int, place: int) -> None:
    last = lists.near.shape[2] - 1
    for at in range(place, last):
        lists.near[query, side, at] = lists.near[query, side, at + 1]
        lists.lengths[query, side, at] = lists.lengths[query, side, at + 1]
    lists.near[query, side, last] = NOBODY


@kernel
def enter(
    lists: Lists, targets: Floats, numeric: bool, cases: Ints, queries: Ints, distances: Singles
) -> None:
    """Put cases into the queries' lists. ``distances`` has a row for each case."""
    last = lists.near.shape[2] - 1
    for row, case in enumerate(cases):
        for column, query in enumerate(queries):
            side, length = _side(targets, numeric, query, case), distances[row, column]
            if length < lists.lengths[query, side, last] and query != case:
                _insert(lists, query, side, case, length)


@kernel
def enter_as_enemies(lists: Lists, cases: Ints, distances: Singles) -> None:
    """As ``enter``, for lists of one side, with a column of ``distances`` for each list."""
    last = lists.near.shape[2] - 1
    for row, case in enumerate(cases):
        for query in range(len(lists.near)):
            if distances[row, query] < lists.lengths[query, ENEMIES, last]:
                _insert(lists, query, ENEMIES, case, distances[row, query])


@kernel
def rename(lists: Lists, names: Ints) -> None:
    """Give each listed case its new name, and take out those whose name is NOBODY."""
    for query in range(len(lists.near)):
        for side in range(2):
            for place in range(lists.near.shape[2] - 1, -1, -1):
                case = lists.near[query, side, place]
                if case != NOBODY and names[case] == NOBODY:
                    _remove(lists, query, side, place)
                elif case != NOBODY:
                    lists.near[query, side, place] = names[case]


@inner_kernel
def _book(problem: Problem, lists: Lists, ledger: Ledger, query: int) -> None:
    """Work out a query's score, and add its part to the worth of its neighbours."""
    score = ledger.scores[query] = _score(problem, lists, query, 0, np.inf, 0, _NOWHERE)
    for side in range(2):
        for place in range(problem.depth):
            member = lists.near[query, side, place]
            if member != NOBODY:
                fall = score - _score(problem, lists, query, 0, np.inf, side, place)
                ledger.falls[query, side, place] = fall
                ledger.worth[member] += problem.weights[query] * fall


@inlined_kernel
def _unbook(problem: Problem, lists: Lists, ledger: Ledger, query: int) -> None:
    for side in range(2):
        for place in range(problem.depth):
            member = lists.near[query, side, place]
            if member != NOBODY:
                ledger.worth[member] -= problem.weights[query] * ledger.falls[query, side, place]


@kernel
def book_all(problem: Problem, lists: Lists, ledger: Ledger) -> None:
    """Fill a ledger of zeros."""
    for query in problem.queries:
        _book(problem, lists, ledger, query)


@inner_kernel
def _reach(problem: Problem, lists: Lists, case: int, lengths: Singles, found: Ints) -> int:
    """Find the columns of the queries whose votes a case could change, and count them."""
    count = 0
    for column, query in enumerate(problem.queries):
        side = _side(problem.targets, problem.numeric, query, case)
        found[count] = column
        count += (lengths[column] < lists.lengths[query, side, problem.depth]) & (query != case)
    return count


@inner_kernel
def _gain(
    problem: Problem, lists: Lists, ledger: Ledger, case: int, lengths: Singles, columns: Ints
) -> float:
    """Return what adding a case would gain."""
    gain = 0.0
    for column in columns:
        query = problem.queries[column]
        score = _score(problem, lists, query, case, lengths[column], 0, _NOWHERE)
        gain += problem.weights[query] * (score - ledger.scores[query])
    return gain


@inner_kernel
def _worth_beside(
    problem: Problem,
    lists: Lists,
    ledger: Ledger,
    case: int,
    lengths: Singles,
    columns: Ints,
    worth: Floats,
) -> None:
    """Fill in what each member would be worth if a case were added."""
    for member in ledger.members:
        worth[member] = ledger.worth[member]
    for column in columns:
        query, length = problem.queries[column], lengths[column]
        score = _score(problem, lists, query, case, length, 0, _NOWHERE)
        for side in range(2):
            for place in range(problem.depth):
                member = lists.near[query, side, place]
                if member != NOBODY:
                    fall = score - _score(problem, lists, query, case, length, side, place)
                    change = fall - ledger.falls[query, side, place]
                    worth[member] += problem.weights[query] * change


@inner_kernel
def _least_worth(ledger: Ledger, worth: Floats, entering_class: int) -> tuple[int, float]:
    """Return the slot and the worth of the cheapest member that the guards let go."""
    cheapest, least = NOBODY, np.inf
    for slot, member in enumerate(ledger.members):
        if worth[member] < least and not ledger.pinned[member]:
            own_class = ledger.classes[member]
            if ledger.spare[own_class] + (own_class == entering_class) > 0:
                cheapest, least = slot, worth[member]
    return cheapest, least


@inner_kernel
def _replace(
    problem: Problem, lists: Lists, ledger: Ledger, slot: int, case: int, lengths: Singles
) -> None:
    leaving, last = ledger.members[slot], lists.near.shape[2] - 1
    for column, query in enumerate(problem.queries):
        side_in = _side(problem.targets, problem.numeric, query, case)
        side_out = _side(problem.targets, problem.numeric, query, leaving)
        place_out = NOBODY
        for place in range(last + 1):
            place_out = place if lists.near[query, side_out, place] == leaving else place_out
        enters = (lengths[column] < lists.lengths[query, side_in, last]) & (query != case)
        if not enters and place_out == NOBODY:
            continue
        _unbook(problem, lists, ledger, query)
        if place_out != NOBODY:
            _remove(lists, query, side_out, place_out)
        if enters:
            _insert(lists, query, side_in, case, lengths[column])
        _book(problem, lists, ledger, query)
    ledger.members[slot] = case
    ledger.spare[ledger.classes[leaving]] -= 1
    ledger.spare[ledger.classes[case]] += 1


@kernel
def offer(
    problem: Problem, lists: Lists, ledger: Ledger, cases: Ints, distances: Singles, toll: float
) -> None:
    """Swap each case in turn for the member that suits it best, if that gains more than the toll.

    None of the cases is a member. ``distances`` has a row for each, and a column for each query.
    """
    found, worth = np.empty(len(problem.targets), np.int64), np.empty(len(problem.targets))
    for row, case in enumerate(cases):
        lengths, own_class = distances[row], ledger.classes[case]
        columns = found[: _reach(problem, lists, case, lengths, found)]
        gain = _gain(problem, lists, ledger, case, lengths, columns)
        # A member that does no harm now seldom does any beside the case, so a swap gains no more.
        if gain - min(_least_worth(ledger, ledger.worth, own_class)[1], 0.0) <= toll:
            continue
        _worth_beside(problem, lists, ledger, case, lengths, columns, worth)
        slot, least = _least_worth(ledger, worth, own_class)
        if slot != NOBODY and gain - least > toll:
            _replace(problem, lists, ledger, slot, case, lengths)
