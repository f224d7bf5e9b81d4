"""Kernels that improve a kept set by swaps. They call each other, so they share a file.

Every case is a *query*, with a list of its nearest kept friends and one of its nearest kept
enemies. It wins its k-NN vote when its ``half``-th friend is nearer than its ``half``-th enemy,
``half`` being half of k rounded up. It scores that margin, squashed into (-1, 1), and some credit
for the margins of the friend before. With a numeric target every case is an enemy, and the score
is minus the squared error.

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
_NOWHERE = 1 << 20  # A place past the end of any list.


class Lists(NamedTuple):
    """Each query's nearest members, by query, side and place. None is of the query's own group.

    When a member leaves, NOBODY stands in at the end of the list, at the least distance that the
    next member could have. So a list that is all NOBODY at distance 0 is simply not known yet.
    """

    indices: NDArray[np.int32]
    distances: Singles


class Scoring(NamedTuple):
    """What the queries want."""

    queries: Ints  # The cases that have any weight. The lists of the others are not kept up.
    targets: Floats
    groups: Ints
    weights: Floats
    softness: Floats  # For each query, the margin that earns half of the most.
    half: int
    depths: tuple[int, int]  # By side: how many places of a list bear on the score.
    is_averaged: bool
    lead_credit: float  # For leading the vote before its last voters are counted.
    minority_credit: float  # For having all but one of the votes that a win takes.
    plurality_credit: float  # How far that lead counts as a win if the enemies are divided.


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
def _side(scoring: Scoring, query: int, case: int) -> int:
    return int((scoring.targets[query] == scoring.targets[case]) & (not scoring.is_averaged))


@inlined_kernel
def _nth(lists: Lists, query: int, side: int, n: int, leaving: int, entering: float) -> float:
    """Return a list's n-th distance, once the place ``leaving`` goes and another distance comes."""
    before = lists.distances[query, side, n - 1 + (n > leaving)] if n > 0 else 0.0
    return max(min(entering, lists.distances[query, side, n + (n >= leaving)]), before)


@inlined_kernel
def _squashed(margin: float, softness: float) -> float:
    return margin / (softness + abs(margin))


@inlined_kernel
def _class_score(
    scoring: Scoring, lists: Lists, query: int, case: int, distance: float, side: int, place: int
) -> float:
    targets, softness, last = scoring.targets, scoring.softness[query], scoring.half - 1
    is_friend = targets[query] == targets[case]
    friend_in, enemy_in = (distance, np.inf) if is_friend else (np.inf, distance)
    friend_out, enemy_out = (place, _NOWHERE) if side == FRIENDS else (_NOWHERE, place)
    enemy = _nth(lists, query, ENEMIES, last, enemy_out, enemy_in)
    win = _squashed(enemy - _nth(lists, query, FRIENDS, last, friend_out, friend_in), softness)
    if last == 0:
        return win
    friend = _nth(lists, query, FRIENDS, last - 1, friend_out, friend_in)
    lead = _squashed(_nth(lists, query, ENEMIES, last - 1, enemy_out, enemy_in) - friend, softness)
    minority = _nth(lists, query, ENEMIES, last + 1, enemy_out, enemy_in) - friend
    first, second = int(enemy_out == 0), 1 + int(enemy_out <= 1)
    nearest, rival = lists.indices[query, ENEMIES, first], lists.indices[query, ENEMIES, second]
    if enemy_in < lists.distances[query, ENEMIES, second]:
        rival = case
    if (nearest != NOBODY) & (rival != NOBODY) & (targets[nearest] != targets[rival]):
        win += scoring.plurality_credit * max(lead - win, 0.0)
    return (
        win + scoring.lead_credit * lead + scoring.minority_credit * _squashed(minority, softness)
    )


@inlined_kernel
def _numeric_score(
    scoring: Scoring, lists: Lists, query: int, case: int, distance: float, place: int
) -> float:
    k = scoring.depths[ENEMIES]
    enters = distance < lists.distances[query, ENEMIES, k - 1 + (k > place)]
    total, voters = (scoring.targets[case], 1) if enters else (0.0, 0)
    for n in range(k - voters):
        voter = lists.indices[query, ENEMIES, n + (n >= place)]
        if voter != NOBODY:
            total, voters = total + scoring.targets[voter], voters + 1
    return -((total / voters - scoring.targets[query]) ** 2) if voters else 0.0


@inlined_kernel
def _score(
    scoring: Scoring, lists: Lists, query: int, case: int, distance: float, side: int, place: int
) -> float:
    """Return a query's score if ``case`` came at that distance, and the one at that place left."""
    if scoring.is_averaged:
        return _numeric_score(scoring, lists, query, case, distance, place)
    return _class_score(scoring, lists, query, case, distance, side, place)


@inlined_kernel
def _insert(lists: Lists, query: int, side: int, case: int, distance: float) -> None:
    place = lists.indices.shape[2] - 1
    while place > 0 and distance < lists.distances[query, side, place - 1]:
        lists.indices[query, side, place] = lists.indices[query, side, place - 1]
        lists.distances[query, side, place] = lists.distances[query, side, place - 1]
        place -= 1
    lists.indices[query, side, place], lists.distances[query, side, place] = case, distance


@inlined_kernel
def _remove(lists: Lists, query: int, side: int, place: int) -> None:
    last = lists.indices.shape[2] - 1
    for at in range(place, last):
        lists.indices[query, side, at] = lists.indices[query, side, at + 1]
        lists.distances[query, side, at] = lists.distances[query, side, at + 1]
    lists.indices[query, side, last] = NOBODY


@inlined_kernel
def _enters(scoring: Scoring, lists: Lists, query: int, case: int, distance: float) -> bool:
    last = lists.distances[query, _side(scoring, query, case), lists.indices.shape[2] - 1]
    return distance < last and scoring.groups[query] != scoring.groups[case]


@inlined_kernel
def _horizon(scoring: Scoring, lists: Lists, query: int) -> float:
    """Return the distance past which no case enters a query's lists. It never grows."""
    last = lists.indices.shape[2] - 1
    to_enemy = lists.distances[query, ENEMIES, last]
    return to_enemy if scoring.is_averaged else max(to_enemy, lists.distances[query, FRIENDS, last])


@kernel
def enter(scoring: Scoring, lists: Lists, cases: Ints, queries: Ints, distances: Singles) -> None:
    """Put cases into the queries' lists. ``distances`` has a row for each query."""
    for row, query in enumerate(queries):
        horizon = _horizon(scoring, lists, query)
        for column, case in enumerate(cases):
            distance = distances[row, column]
            if distance < horizon and _enters(scoring, lists, query, case, distance):
                _insert(lists, query, _side(scoring, query, case), case, distance)
                horizon = _horizon(scoring, lists, query)


@kernel
def rename(lists: Lists, names: Ints) -> None:
    """Give each listed case its new name, and take out those whose name is NOBODY."""
    for query in range(len(lists.indices)):
        for side in range(2):
            for place in range(lists.indices.shape[2] - 1, -1, -1):
                case = lists.indices[query, side, place]
                if case != NOBODY and names[case] == NOBODY:
                    _remove(lists, query, side, place)
                elif case != NOBODY:
                    lists.indices[query, side, place] = names[case]


@inner_kernel
def _book(scoring: Scoring, lists: Lists, ledger: Ledger, query: int) -> None:
    """Work out a query's score, and add its part to the worth of its neighbours."""
    score = ledger.scores[query] = _score(scoring, lists, query, 0, np.inf, 0, _NOWHERE)
    for side in range(2):
        for place in range(scoring.depths[side]):
            member = lists.indices[query, side, place]
            if member != NOBODY:
                fall = score - _score(scoring, lists, query, 0, np.inf, side, place)
                ledger.falls[query, side, place] = fall
                ledger.worth[member] += scoring.weights[query] * fall


@inlined_kernel
def _unbook(scoring: Scoring, lists: Lists, ledger: Ledger, query: int) -> None:
    for side in range(2):
        for place in range(scoring.depths[side]):
            member = lists.indices[query, side, place]
            if member != NOBODY:
                ledger.worth[member] -= scoring.weights[query] * ledger.falls[query, side, place]


@kernel
def book_all(scoring: Scoring, lists: Lists, ledger: Ledger) -> None:
    """Fill a ledger of zeros."""
    for query in scoring.queries:
        _book(scoring, lists, ledger, query)


@inner_kernel
def _reach(
    scoring: Scoring, lists: Lists, case: int, distances: Singles, horizons: Singles, found: Ints
) -> int:
    """Find the columns of the queries whose scores a case could change, and count them."""
    within = 0
    for column in range(len(horizons)):  # This loop is over all, so it reads nothing else.
        found[within] = column
        within += distances[column] < horizons[column]
    count, (enemies, friends) = 0, scoring.depths
    for column in found[:within]:
        query = scoring.queries[column]
        side = _side(scoring, query, case)
        is_near = distances[column] < lists.distances[query, side, friends if side else enemies]
        found[count] = column
        count += is_near & (scoring.groups[query] != scoring.groups[case])
    return count


@inner_kernel
def _gain(
    scoring: Scoring, lists: Lists, ledger: Ledger, case: int, distances: Singles, columns: Ints
) -> float:
    """Return what adding a case would gain."""
    gain = 0.0
    for column in columns:
        query = scoring.queries[column]
        score = _score(scoring, lists, query, case, distances[column], 0, _NOWHERE)
        gain += scoring.weights[query] * (score - ledger.scores[query])
    return gain


@inner_kernel
def _worth_beside(
    scoring: Scoring,
    lists: Lists,
    ledger: Ledger,
    case: int,
    distances: Singles,
    columns: Ints,
    worth: Floats,
) -> None:
    """Fill in what each member would be worth if a case were added."""
    for member in ledger.members:
        worth[member] = ledger.worth[member]
    for column in columns:
        query, distance = scoring.queries[column], distances[column]
        score = _score(scoring, lists, query, case, distance, 0, _NOWHERE)
        for side in range(2):
            for place in range(scoring.depths[side]):
                member = lists.indices[query, side, place]
                if member != NOBODY:
                    fall = score - _score(scoring, lists, query, case, distance, side, place)
                    change = fall - ledger.falls[query, side, place]
                    worth[member] += scoring.weights[query] * change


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
    scoring: Scoring, lists: Lists, ledger: Ledger, slot: int, case: int, distances: Singles
) -> None:
    leaving = ledger.members[slot]
    for column, query in enumerate(scoring.queries):
        side_out, place_out = _side(scoring, query, leaving), NOBODY
        for place in range(lists.indices.shape[2]):
            place_out = place if lists.indices[query, side_out, place] == leaving else place_out
        enters = _enters(scoring, lists, query, case, distances[column])
        if not enters and place_out == NOBODY:
            continue
        _unbook(scoring, lists, ledger, query)
        if place_out != NOBODY:
            _remove(lists, query, side_out, place_out)
        if enters:
            _insert(lists, query, _side(scoring, query, case), case, distances[column])
        _book(scoring, lists, ledger, query)
    ledger.members[slot] = case
    ledger.spare[ledger.classes[leaving]] -= 1
    ledger.spare[ledger.classes[case]] += 1


@kernel
def offer(
    scoring: Scoring,
    lists: Lists,
    ledger: Ledger,
    cases: Ints,
    distances: Singles,
    least_gain: float,
) -> None:
    """Swap each case in turn for the member that suits it best, if that gains enough.

    None of the cases is a member. ``distances`` has a row for each, and a column for each query.
    """
    found, worth = np.empty(len(scoring.targets), np.int64), np.empty(len(scoring.targets))
    horizons = np.empty(len(scoring.queries), np.float32)
    for column, query in enumerate(scoring.queries):
        horizons[column] = _horizon(scoring, lists, query)
    for row, case in enumerate(cases):
        own, own_class = distances[row], ledger.classes[case]
        columns = found[: _reach(scoring, lists, case, own, horizons, found)]
        gain = _gain(scoring, lists, ledger, case, own, columns)
        # A member that does no harm now seldom does any beside the case, so a swap gains no more.
        if gain - min(_least_worth(ledger, ledger.worth, own_class)[1], 0.0) <= least_gain:
            continue
        _worth_beside(scoring, lists, ledger, case, own, columns, worth)
        slot, least = _least_worth(ledger, worth, own_class)
        if slot != NOBODY and gain - least > least_gain:
            _replace(scoring, lists, ledger, slot, case, own)
