"""Kernels for ``faithful``: what the loss of each kept case would cost the queries.

A query costs a wrong winner plus its Brier score or, for numbers, its squared error. Each one
lists more kept cases than vote, so that the next in line can take the place of a deleted one.
Under a threshold, a query is turned away once none of its cases is similar enough.
"""

from typing import NamedTuple

from cbr.arrays import Floats, Ints, Mask
from cbr.runtime.threads import inner_kernel, kernel

_TIE = 1e-9
_UNKNOWN = 1e4  # What a deletion is taken to cost a query that lists no successor.


class Votes(NamedTuple):
    """The queries' lists, nearest first, and what is at stake in them."""

    indices: Ints  # By query and place. A list that runs out ends in -1.
    weights: Floats  # Of the votes.
    merits: Floats  # How right the listed case's class would be as the winner.
    truths: Floats  # That class's true share, for the Brier score; for numbers, the case's error.
    stakes: Floats  # By query and voter: what the query would lose without that voter.
    importance: Floats  # By query: the weight of a wrong winner,
    score_importance: Floats  # and that of the Brier score or the squared error.
    in_reach: Ints  # By query: how many of the listed cases are within the threshold.
    if_turned_away: Floats  # By query: its cost then.
    classes: Ints  # By case.
    worth: Floats  # By case: the sum of the stakes on it.
    tally: Floats  # By class: scratch space, which is left at 0.
    numeric: bool


@inner_kernel
def _cost(votes: Votes, query: int, count: int, absent: int) -> float:
    """Return a query's cost when the first ``count`` on its list vote, but for one place."""
    total = error = 0.0
    for place in range(count):
        if place != absent:
            weight = votes.weights[query, place]
            total += weight
            error += weight * votes.truths[query, place]
            votes.tally[votes.classes[votes.indices[query, place]]] += weight
    most = winners = merit = squares = 0.0
    for place in range(count):
        label = votes.classes[votes.indices[query, place]]
        share, votes.tally[label] = votes.tally[label] / total, 0.0
        squares += share * share
        if share > most + _TIE:
            most, winners, merit = share, 0.0, 0.0
        if share > 0 and share > most - _TIE:
            winners, merit = winners + 1, merit + votes.merits[query, place]
    if votes.numeric:
        return votes.score_importance[query] * (error / total) ** 2
    brier = squares - 2 * error / total  # Less a constant.
    return votes.score_importance[query] * brier - votes.importance[query] * merit / winners


@inner_kernel
def _place_stakes(votes: Votes, query: int) -> None:
    """Work out what a query would lose without each voter, and add that to the voter's worth."""
    k, indices = votes.stakes.shape[1], votes.indices
    has_successor = indices[query, k] >= 0
    in_reach = votes.in_reach[query]
    hangs_on_one = in_reach == 1
    now = _cost(votes, query, k, k) if has_successor else 0.0
    for place in range(k):
        case = indices[query, place]
        stake = _UNKNOWN
        if has_successor and in_reach == 0:
            stake = 0.0
        elif has_successor and hangs_on_one and place == 0:
            stake = votes.if_turned_away[query] - now
        elif has_successor:
            twin = place - 1  # A voter with the same say has the same stake.
            while twin >= 0 and not _say_the_same(votes, query, place, twin):
                twin -= 1
            if twin > 0 or (twin == 0 and not hangs_on_one):
                stake = votes.stakes[query, twin]
            else:
                stake = _cost(votes, query, k + 1, place) - now
        if case >= 0:
            votes.stakes[query, place] = stake
            votes.worth[case] += stake


@inner_kernel
def _say_the_same(votes: Votes, query: int, place: int, other: int) -> bool:
    return (
        votes.truths[query, place] == votes.truths[query, other]
        and votes.weights[query, place] == votes.weights[query, other]
        and votes.classes[votes.indices[query, place]] == votes.classes[votes.indices[query, other]]
    )


@inner_kernel
def _strike(votes: Votes, query: int, case: int) -> None:
    """Take a case off a query's list."""
    k, indices, last = votes.stakes.shape[1], votes.indices, votes.indices.shape[1] - 1
    found = 0
    while indices[query, found] != case:
        found += 1
    for place in range(k if found <= k else 0):
        if indices[query, place] >= 0:
            votes.worth[indices[query, place]] -= votes.stakes[query, place]
    for place in range(found, last):
        indices[query, place] = indices[query, place + 1]
        votes.weights[query, place] = votes.weights[query, place + 1]
        votes.merits[query, place] = votes.merits[query, place + 1]
        votes.truths[query, place] = votes.truths[query, place + 1]
    indices[query, last] = -1
    if found < votes.in_reach[query]:
        votes.in_reach[query] -= 1
    if found <= k:
        _place_stakes(votes, query)


@kernel
def place_all_stakes(votes: Votes) -> None:
    """Fill ``stakes`` and ``worth``."""
    for query in range(len(votes.indices)):
        _place_stakes(votes, query)


@kernel
def delete_cheap(
    votes: Votes, starts: Ints, askers: Ints, offered: Ints, most: float, spare: Ints, gone: Mask
) -> None:
    """Delete each offered case in turn, unless it has come to be worth more than ``most``.

    ``askers[starts[case]:starts[case + 1]]`` are the queries that list a case. ``spare`` counts
    the cases that each class may still lose.
    """
    for case in offered:
        if votes.worth[case] <= most and spare[votes.classes[case]] > 0:
            spare[votes.classes[case]] -= 1
            gone[case] = True
            for at in range(starts[case], starts[case + 1]):
                _strike(votes, askers[at], case)
