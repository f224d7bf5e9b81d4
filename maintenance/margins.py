"""Kernels for ``compact``: what one kept case is worth to the cases that it has to solve.

*Candidates* may be kept, and *witnesses* judge them. For classes, a witness scores the margin by
which it wins its vote, squashed into (-1, 1). It wins when its ``depth``-th friend is nearer than
its ``depth``-th enemy, ``depth`` being half of k rounded up; or one level sooner, if those
enemies are not all of one class. That is the exact vote for k up to 3, and close to it beyond.
For numeric targets a witness scores minus its squared error.

Each witness keeps its nearest kept cases in a column of ``near``, so that one candidate is
scored against all of them in a loop without branches.
"""

from typing import NamedTuple

import numpy as np

from cbr.arrays import Ints, Mask, Singles
from cbr.threads import approximate_kernel, kernel

# Stand-ins for the distance of a missing neighbour. A vote with no friends is lost.
NO_ENEMY, NO_FRIEND = np.float32(1e4), np.float32(2e4)
FRIENDS, ENEMIES, LABELS = range(3)
PADDING = 2  # Each list starts with this many places that are nearer than anything.
_ZERO, _ONE, _HALF = np.float32(0), np.float32(1), np.float32(0.5)


class Board(NamedTuple):
    """A search among some candidates, before some witnesses."""

    distances: Singles  # candidate, witness; in units of margin, and NO_FRIEND to itself
    labels: Singles  # Of the candidates.
    bonus: Singles  # What a candidate is worth before any witness speaks.
    kept: Mask
    truth: Singles  # Of the witnesses.
    weights: Singles
    near: Singles  # list, place, witness; numeric targets use ENEMIES and LABELS alone
    summary: Singles  # Three rows, which ``_summarise`` fills.
    numeric: bool


@approximate_kernel
def _squash(margin: np.float32) -> np.float32:
    return margin / (_ONE + abs(margin))


@approximate_kernel
def _class_gain(board: Board, candidate: int) -> float:
    near, label, last = board.near, board.labels[candidate], board.near.shape[1] - 1
    total = _ZERO
    for i in range(len(board.truth)):
        d = board.distances[candidate, i]
        friend = label == board.truth[i]
        as_friend, as_enemy = (d if friend else NO_FRIEND), (NO_FRIEND if friend else d)
        f0, f1, f2 = near[0, last - 2, i], near[0, last - 1, i], near[0, last, i]
        e0, e1, e2 = near[1, last - 2, i], near[1, last - 1, i], near[1, last, i]
        majority = max(min(as_enemy, e2), e1) - max(min(as_friend, f2), f1)
        plurality = max(min(as_enemy, e1), e0) - max(min(as_friend, f1), f0)
        bloc = board.summary[1, i]
        rival = label if as_enemy < e2 else near[2, last, i]
        divided = (rival != bloc) & (last > PADDING)
        margin = max(majority, plurality) if divided else majority
        total += board.weights[i] * (_squash(margin) - board.summary[0, i])
    return total


@approximate_kernel
def _numeric_gain(board: Board, candidate: int) -> float:
    label, last = board.labels[candidate], board.near.shape[1] - 1
    total = _ZERO
    for i in range(len(board.truth)):
        ahead = board.near[1, last, i] - board.distances[candidate, i]
        share = min(max(_HALF + _HALF * ahead, _ZERO), _ONE)
        error = board.summary[1, i] + board.summary[2, i] * label
        total += board.weights[i] * share * (-error * error - board.summary[0, i])
    return total


@kernel
def _gain(board: Board, candidate: int) -> float:
    gain = _numeric_gain(board, candidate) if board.numeric else _class_gain(board, candidate)
    return gain + board.bonus[candidate]


@kernel
def _summarise(board: Board, i: int) -> None:
    """Note the witness's score, and what the gain of a candidate needs to know of its lists."""
    near, last = board.near, board.near.shape[1] - 1
    if board.numeric:
        total, count = 0.0, 0
        for place in range(PADDING, last):
            total += near[LABELS, place, i]
            count += near[ENEMIES, place, i] < NO_ENEMY
        full = near[ENEMIES, last, i] < NO_ENEMY
        error = (total + near[LABELS, last, i]) / max(count + full, 1) - board.truth[i]
        board.summary[0, i] = -error * error
        board.summary[1, i] = total / (count + 1) - board.truth[i]
        board.summary[2, i] = 1 / (count + 1)
        return
    bloc = near[LABELS, PADDING, i]  # The class of all the enemies but the last, if they share one.
    for place in range(PADDING, last):
        if near[LABELS, place, i] != bloc or near[ENEMIES, place, i] >= NO_ENEMY:
            bloc = np.float32(-1)
    margin = near[ENEMIES, last, i] - near[FRIENDS, last, i]
    if last > PADDING and near[LABELS, last, i] != bloc:
        margin = max(margin, near[ENEMIES, last - 1, i] - near[FRIENDS, last - 1, i])
    board.summary[0, i], board.summary[1, i] = _squash(margin), bloc


@kernel
def _side(board: Board, candidate: int, i: int) -> int:
    return int(board.numeric or board.labels[candidate] != board.truth[i])


@kernel
def _enter(board: Board, candidate: int, i: int) -> bool:
    """Put a kept case into the witness's lists, and say whether it is near enough to stay."""
    near, side, d = board.near, _side(board, candidate, i), board.distances[candidate, i]
    place = near.shape[1] - 1
    if d >= near[side, place, i]:
        return False
    while d < near[side, place - 1, i]:
        near[side, place, i] = near[side, place - 1, i]
        if side == ENEMIES:
            near[LABELS, place, i] = near[LABELS, place - 1, i]
        place -= 1
    near[side, place, i] = d
    if side == ENEMIES:
        near[LABELS, place, i] = board.labels[candidate]
    return True


@kernel
def _relist(board: Board, members: Ints, without: int, i: int) -> None:
    for place in range(board.near.shape[1]):
        board.near[FRIENDS, place, i] = NO_FRIEND if place >= PADDING else -NO_FRIEND
        board.near[ENEMIES, place, i] = NO_ENEMY if place >= PADDING else -NO_FRIEND
        board.near[LABELS, place, i] = 0 if board.numeric else -2
    for member in members:
        if member != without and member >= 0:
            _enter(board, member, i)
    _summarise(board, i)


@kernel
def _add(board: Board, candidate: int) -> None:
    board.kept[candidate] = True
    for i in range(len(board.truth)):
        if _enter(board, candidate, i):
            _summarise(board, i)


@kernel
def _remove(board: Board, members: Ints, member: int) -> None:
    board.kept[member] = False
    last = board.near.shape[1] - 1
    for i in range(len(board.truth)):
        if board.distances[member, i] <= board.near[_side(board, member, i), last, i]:
            _relist(board, members, member, i)


@kernel
def set_up(board: Board, members: Ints) -> None:
    """Fill the witnesses' lists from the kept cases."""
    for i in range(len(board.truth)):
        _relist(board, members, len(board.kept), i)


@kernel
def improve(
    board: Board, members: Ints, slots: Ints, pool: Ints, tries: int, worth: Singles
) -> int:
    """Give each slot of ``members`` the best of its holder and ``tries`` of the pool.

    An empty slot holds -1. The pool is taken in turn, round and round. Notes what each slot's
    case is worth, and returns how many slots changed hands.
    """
    cursor = changes = 0
    for slot in slots:
        holder = best = members[slot]
        most = -np.inf
        if holder >= 0:
            _remove(board, members, holder)
            most = _gain(board, holder) + 1e-4  # Rounding must not unseat it.
        left = tries
        for _ in range(len(pool)):
            if left == 0:
                break
            candidate, cursor = pool[cursor], (cursor + 1) % len(pool)
            if not board.kept[candidate]:
                left -= 1
                gain = _gain(board, candidate)
                if gain > most:
                    best, most = candidate, gain
        if best >= 0:
            _add(board, best)
        members[slot], worth[slot] = best, most
        changes += best != holder
    return changes
