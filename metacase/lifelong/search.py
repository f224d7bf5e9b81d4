"""A kept set that is improved in place. Only the lists that a change touches are redone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cbr.arrays import Array, Floats, Ints, Mask, mask_of
from cbr.search.space import Space
from metacase.lifelong import swaps
from metacase.lifelong.memory import Memory, turns
from metacase.lifelong.swaps import ENEMIES, FRIENDS, NO_ENEMY, NO_FRIEND, NOBODY, Lists
from metacase.lifelong.trust import trust_in

_SPARE_PLACES = 2  # In a list: one for the member next in line, and one to put off its repair.
_CELLS_AT_ONCE = 2**21
_OFFERS_BETWEEN_REPAIRS = 128
_SOFTNESS = 0.08  # Of a query's distance to the neighbour that decides its vote.
_LEAST_SOFTNESS = 1e-6
# What a swap must gain: about a third of one case set right, or of the mean squared error. Smaller
# gains are mostly luck, and would change the kept cases for nothing.
_TOLL = 0.7
_SOLVED_CHANCE = 0.3  # Of being offered a place, for a solved case against one that is not.
_FAVOUR_TO_NEW = 0.5  # The chances of all the new cases together, against those of all cases.
_SHRINKING = 0.05  # The most of its members that a set loses before they are appraised again.


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation:
    """What a policy has to go by, once a batch has joined the memory."""

    memory: Memory
    space: Space  # Of the memory's rows.
    arrivals: int  # So many of the last rows are new.
    news: int  # How many cases are new or changed, which decides the effort.
    keep: int
    k: int
    numeric: bool
    guards: bool
    random: np.random.Generator

    @cached_property
    def trust(self) -> Floats:
        """How far each case's batch is still to be believed."""
        return trust_in(self.memory, self.space, self.numeric)

    @cached_property
    def classes(self) -> Ints:
        """Each case's class. Numeric targets make one."""
        return (self.memory.targets * (not self.numeric)).astype(np.int64)

    @cached_property
    def floors(self) -> Ints:
        """How many members each class must have: enough to win a vote, if there is room."""
        sizes = np.bincount(self.classes)
        pinned = np.bincount(self.classes[self.memory.pinned], minlength=len(sizes))
        for floor in range(self.k // 2 + 1 if self.guards else 0, 0, -1):
            if np.maximum(np.minimum(floor, sizes), pinned).sum() <= self.keep:
                return np.minimum(floor, sizes)
        return np.zeros_like(sizes)

    def required(self, kept: Mask) -> Ints:
        """Return what the guards add to a kept set: pinned cases, and a short class's newest."""
        pins = np.flatnonzero(self.memory.pinned & ~kept)
        kept = kept | self.memory.pinned
        lacking = self.floors - np.bincount(self.classes[kept], minlength=len(self.floors))
        if lacking.max() <= 0:
            return pins
        others = np.flatnonzero(~kept & (lacking[self.classes] > 0))[::-1]
        own_classes = self.classes[others]
        return np.concatenate([pins, others[turns(own_classes) < lacking[own_classes]]])

    def dispensable(self, members: Ints, kept: Mask) -> Ints:
        """Return those of some members that the guards would let go together, in their order."""
        members = members[~self.memory.pinned[members]]
        spare = np.bincount(self.classes[kept], minlength=len(self.floors)) - self.floors
        own_classes = self.classes[members]
        return members[turns(own_classes) < spare[own_classes]]


@dataclass(frozen=True, eq=False)
class KeptSet:
    """Some rows of the memory, and every row's nearest among them if the set is searched."""

    kept: Mask
    lists: Lists | None = None

    def with_room_for(self, arrivals: int) -> Self:
        """Return the set in a memory that has grown. The new rows have no lists yet."""
        return type(self)(np.append(self.kept, np.zeros(arrivals, dtype=bool)), self.lists)

    def take(self, lasting: Mask) -> Self:
        """Return the set as it is once only these rows are remembered."""
        if self.lists is None:
            return type(self)(self.kept[lasting])
        rows = np.flatnonzero(lasting[: len(self.lists.near)])
        lists = Lists(self.lists.near.take(rows, axis=0), self.lists.lengths.take(rows, axis=0))
        swaps.rename(lists, np.where(lasting, np.cumsum(lasting) - 1, NOBODY))
        return type(self)(self.kept[lasting], lists)


def nearest_members(distances: Array, members: Ints, k: int) -> tuple[Ints, Floats]:
    """Return the k nearest members for each column of their distances. The earlier wins a tie."""
    shape = (distances.shape[1], 1, min(k, len(members)))
    lists = Lists(np.full(shape, NOBODY, np.int32), np.full(shape, np.inf, distances.dtype))
    swaps.enter_as_enemies(lists, members, distances)
    return lists.near[:, 0].astype(np.int64), lists.lengths[:, 0].astype(np.float64)


class Search:
    """The work on one kept set after one batch. The set that it starts from is left as it was."""

    def __init__(self, start: KeptSet, situation: Situation, weights: Floats) -> None:
        self._situation, self._weights = situation, weights
        self._depth = situation.k if situation.numeric else (situation.k + 1) // 2
        self._rows = np.arange(len(situation.memory))
        self._queries = np.flatnonzero(weights > 0)
        self.kept = start.kept.copy()
        shape = (len(self._rows), 2, self._depth + _SPARE_PLACES)
        self.lists = Lists(np.full(shape, NOBODY, np.int32), np.zeros(shape, np.float32))
        if start.lists is not None and start.lists.near.shape[1:] == shape[1:]:
            for mine, known in zip(self.lists, start.lists, strict=True):
                mine[: len(known)] = known
        idle = np.flatnonzero(weights == 0)
        self.lists.near[idle], self.lists.lengths[idle] = NOBODY, 0

    def retire(self, going: Mask) -> None:
        """Take out some members, whatever they are worth."""
        if (going & self.kept).any():
            self.kept &= ~going
            swaps.rename(self.lists, np.where(self.kept, self._rows, NOBODY))

    def shrink(self) -> Mask:
        """Take out the members of least worth until the set is within its size, and return them."""
        start = self.kept.copy()
        while (excess := np.count_nonzero(self.kept) - self._situation.keep) > 0:
            _, ledger = self._appraise()
            cheapest_first = ledger.members[np.argsort(ledger.worth[ledger.members], kind="stable")]
            count = min(excess, int(_SHRINKING * len(cheapest_first)) + 1)
            going = self._situation.dispensable(cheapest_first, self.kept)[:count]
            self.retire(mask_of(going, len(self._rows)))
        return start & ~self.kept

    def fill(self, eligible: Mask) -> Mask:
        """Meet the guards, give any other free places by weighted lot, and return who got one."""
        required = self._situation.required(self.kept)
        room = max(self._situation.keep - int(self.kept.sum()), 0)
        entering = required[:room]
        if room > len(entering):
            chances = self._weights * eligible * ~mask_of(entering, len(self._rows))
            entering = np.concatenate([entering, self._draw(chances, room - len(entering))])
        self._enter(entering, self._queries)
        self.kept[entering] = True
        if len(required) > room:
            self._offer(required[room:], *self._appraise(), toll=-np.inf)
        return mask_of(entering, len(self._rows))

    def improve(self, eligible: Mask, offers: int) -> None:
        """Offer places to so many cases, most of them new or wrongly answered."""
        arrivals = self._situation.arrivals
        is_new = self._rows >= len(self._rows) - arrivals
        for done in range(0, offers, _OFFERS_BETWEEN_REPAIRS):
            if not (eligible & ~self.kept).any():
                return
            problem, ledger = self._appraise()
            usual = np.average(ledger.scores, weights=self._weights) if problem.numeric else 0.0
            chances = self._weights * eligible * np.where(ledger.scores < usual, 1, _SOLVED_CHANCE)
            chances[is_new] *= max(_FAVOUR_TO_NEW * len(self._rows) / max(arrivals, 1), 1)
            cases = self._draw(chances, min(offers - done, _OFFERS_BETWEEN_REPAIRS))
            is_new[cases] = False
            self._offer(cases, problem, ledger, toll=_TOLL * (-usual if problem.numeric else 1))

    def _draw(self, chances: Floats, count: int) -> Ints:
        """Draw cases that are not members, without replacement (Efraimidis and Spirakis 2006)."""
        rows = np.flatnonzero((chances > 0) & ~self.kept)
        keys = self._situation.random.exponential(size=len(rows)) / chances[rows]
        drawn = np.argpartition(keys, count)[:count] if count < len(rows) else np.arange(len(rows))
        return rows[drawn[np.argsort(keys[drawn])]]

    def _appraise(self) -> tuple[swaps.Problem, swaps.Ledger]:
        self._repair()
        situation, members = self._situation, np.flatnonzero(self.kept)
        problem = swaps.Problem(
            queries=self._queries,
            targets=situation.memory.targets,
            weights=self._weights,
            softness=self._softness(),
            depth=self._depth,
            numeric=situation.numeric,
        )
        sizes = np.bincount(situation.classes[members], minlength=len(situation.floors))
        ledger = swaps.Ledger(
            members=members,
            scores=np.zeros(len(self._rows)),
            falls=np.zeros((len(self._rows), 2, self._depth)),
            worth=np.zeros(len(self._rows)),
            pinned=situation.memory.pinned,
            classes=situation.classes,
            spare=sizes - situation.floors,
        )
        swaps.book_all(problem, self.lists, ledger)
        return problem, ledger

    def _softness(self) -> Floats:
        deciding = self.lists.lengths[:, :, self._depth - 1]
        nearer = np.minimum(deciding[:, ENEMIES], deciding[:, FRIENDS], dtype=np.float64)
        return _SOFTNESS * nearer + _LEAST_SOFTNESS

    def _offer(
        self, cases: Ints, problem: swaps.Problem, ledger: swaps.Ledger, toll: float
    ) -> None:
        for block in blocks_of(cases, len(self._queries)):
            distances = self._situation.space.rough_distances(block, self._queries)
            swaps.offer(problem, self.lists, ledger, block, distances, toll)
        self.kept = mask_of(ledger.members, len(self._rows))

    def _repair(self) -> None:
        """Make afresh each list that has a stand-in at a place that a swap could bring to vote."""
        near, lengths = (each[:, :, self._depth] for each in self.lists)
        is_unknown = (near == NOBODY) & (lengths < NO_ENEMY)
        stale = self._queries[(is_unknown[:, ENEMIES] | is_unknown[:, FRIENDS])[self._queries]]
        self.lists.near[stale] = NOBODY
        self.lists.lengths[stale, ENEMIES], self.lists.lengths[stale, FRIENDS] = NO_ENEMY, NO_FRIEND
        self._enter(np.flatnonzero(self.kept), stale)

    def _enter(self, cases: Ints, queries: Ints) -> None:
        situation = self._situation
        for block in blocks_of(cases, len(queries)):
            distances = situation.space.rough_distances(block, queries)
            targets = situation.memory.targets
            swaps.enter(self.lists, targets, situation.numeric, block, queries, distances)


def blocks_of(cases: Ints, others: int) -> list[Array]:
    """Cut cases into blocks whose distances to so many others are few enough to hold."""
    if others == 0:
        return []
    step = max(1, _CELLS_AT_ONCE // others)
    return [cases[start : start + step] for start in range(0, len(cases), step)]
