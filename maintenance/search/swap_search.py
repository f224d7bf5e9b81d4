"""A kept set that is improved in place. Only the lists that a change touches are redone."""

from collections.abc import Iterator

import numpy as np

from cbr.arrays import Floats, Ints, Mask, Singles, mask_of
from cbr.cases.casebase import CaseBase
from maintenance.context import Context
from maintenance.search import swaps
from maintenance.search.distances import Distances
from maintenance.search.swaps import ENEMIES, FRIENDS, NO_ENEMY, NO_FRIEND, NOBODY, Lists

_SPARE_PLACES = 2  # In a list: one for the member next in line, and one to put off its repair.
_CELLS_AT_ONCE, _LEAST_ROWS = 2**19, 50
_LEAST_SOFTNESS = 1e-6
_SHRINKING = 0.05  # The most of its members that a set loses before they are appraised again.

# These were set on half of the families of the classification sets, and on half of the streams.
SOFTNESS = 0.08  # Of a query's distance to the neighbour that decides its vote.
LEAD_CREDIT = 0.45
MINORITY_CREDIT = 0.6  # Without it, votes come out unanimous and no longer rank the queries.
UNSURE_PLURALITY = 0.6  # What a plurality is worth to a reasoner that may lose a tied vote.
# What a swap must gain: about a third of one case set right, or of the mean squared error. Smaller
# gains are mostly luck, and would change the kept cases for nothing.
_LEAST_GAIN = 0.7


class SwapSearch:
    """The work on one kept set. An offer of a place costs one distance to each weighted case.

    Attributes
    ----------
    kept
        The members.
    lists
        Each case's nearest members, from which a later search on the first of these cases goes on.
    """

    def __init__(
        self, cases: CaseBase, distances: Distances, context: Context, lists: Lists | None = None
    ) -> None:
        """Begin with ``context.start``. It and ``lists`` are left as they were."""
        assert context.start is not None
        self._cases, self._distances, self._guards = cases, distances, context.guards
        self.kept, self._rows = context.start.copy(), np.arange(len(cases))
        weights = np.ones(len(cases)) if context.importance is None else context.importance
        k, is_averaged = context.reasoner.k, cases.solutions.is_averaged
        half = (k + 1) // 2
        self._scoring = swaps.Scoring(
            queries=np.flatnonzero(weights),
            targets=np.array(cases.targets),
            groups=self._rows if cases.group_codes is None else cases.group_codes,
            weights=weights,
            softness=np.empty(0),
            half=half,
            depths=(k, 0) if is_averaged else (half + (half > 1), half),
            is_averaged=is_averaged,
            lead_credit=LEAD_CREDIT,
            minority_credit=MINORITY_CREDIT,
            plurality_credit=UNSURE_PLURALITY if context.reasoner.needs_majority else 1.0,
        )
        shape = (len(cases), 2, self._scoring.depths[ENEMIES] + _SPARE_PLACES)
        self.lists = Lists(np.full(shape, NOBODY, np.int32), np.zeros(shape, np.float32))
        if lists is not None and lists.indices.shape[1:] == shape[1:]:
            for mine, known in zip(self.lists, lists, strict=True):
                mine[: len(known)] = known
        idle = np.flatnonzero(weights == 0)
        self.lists.indices[idle], self.lists.distances[idle] = NOBODY, 0

    def reweigh(self, weights: Floats) -> None:
        """Change how much each case's score counts. No weight may change to or from 0."""
        self._scoring = self._scoring._replace(weights=weights)

    def add(self, cases: Ints) -> None:
        """Let in some cases, whatever they are worth."""
        self._enter(cases, self._scoring.queries)
        self.kept[cases] = True

    def retire(self, going: Mask) -> None:
        """Take out some members, whatever they are worth."""
        if (going & self.kept).any():
            self.kept &= ~going
            swaps.rename(self.lists, np.where(self.kept, self._rows, NOBODY))

    def shrink(self, size: int) -> Mask:
        """Take out the members of least worth until the set is within a size, and return them."""
        start = self.kept.copy()
        while (excess := np.count_nonzero(self.kept) - size) > 0:
            ledger = self.appraise()
            cheapest_first = ledger.members[np.argsort(ledger.worth[ledger.members], kind="stable")]
            count = min(excess, int(_SHRINKING * len(cheapest_first)) + 1)
            going = self._guards.dispensable(self._cases, cheapest_first)[:count]
            self.retire(mask_of(going, len(self._rows)))
        return start & ~self.kept

    def appraise(self) -> swaps.Ledger:
        """Return each case's score, and what each member is worth."""
        self._repair()
        deciding = self.lists.distances[:, :, self._scoring.half - 1]
        nearer = np.minimum(deciding[:, ENEMIES], deciding[:, FRIENDS], dtype=np.float64)
        softness = SOFTNESS * nearer + _LEAST_SOFTNESS
        self._scoring = self._scoring._replace(softness=softness)
        members = np.flatnonzero(self.kept)
        ledger = swaps.Ledger(
            members=members,
            scores=np.zeros(len(self._rows)),
            falls=np.zeros((len(self._rows), 2, self._scoring.depths[ENEMIES])),
            worth=np.zeros(len(self._rows)),
            pinned=np.array(self._guards.pinned),
            classes=np.array(self._cases.codes),
            spare=self._guards.spare(self._cases, members),
        )
        swaps.book_all(self._scoring, self.lists, ledger)
        return ledger

    def offer(self, cases: Ints, ledger: swaps.Ledger) -> int:
        """Offer each case a member's place, just after ``appraise``. Return how many got one."""
        unit = 1.0
        if self._scoring.is_averaged:
            unit = -np.average(ledger.scores, weights=self._scoring.weights)
        for block, distances in self._blocks(cases, self._scoring.queries):
            swaps.offer(self._scoring, self.lists, ledger, block, distances, _LEAST_GAIN * unit)
        self.kept = mask_of(ledger.members, len(self._rows))
        return int(np.count_nonzero(self.kept[cases]))

    def winners(self) -> Ints:
        """Return the class that the members give each case: exactly for k up to 3, else roughly."""
        self._repair()
        codes, last = self._cases.codes, self._scoring.half - 1
        enemies = codes[self.lists.indices[:, ENEMIES, :2]]
        friends, others = self.lists.distances[:, FRIENDS], self.lists.distances[:, ENEMIES]
        leads = (friends[:, 0] < others[:, 0]) & (enemies[:, 0] != enemies[:, 1])
        return np.where(leads | (friends[:, last] < others[:, last]), codes, enemies[:, 0])

    def _repair(self) -> None:
        """Make afresh each list that has a stand-in at a place that a swap could bring to count."""
        indices, distances = self.lists
        is_stale = np.zeros(len(indices), dtype=bool)
        for side, depth in enumerate(self._scoring.depths):
            is_stale |= (indices[:, side, depth] == NOBODY) & (distances[:, side, depth] < NO_ENEMY)
        stale = self._scoring.queries[is_stale[self._scoring.queries]]
        indices[stale] = NOBODY
        distances[stale, ENEMIES], distances[stale, FRIENDS] = NO_ENEMY, NO_FRIEND
        self._enter(np.flatnonzero(self.kept), stale)

    def _enter(self, cases: Ints, queries: Ints) -> None:
        for block, distances in self._blocks(queries, cases):
            swaps.enter(self._scoring, self.lists, cases, block, distances)

    def _blocks(self, rows: Ints, columns: Ints) -> Iterator[tuple[Ints, Singles]]:
        """Yield some cases with their distances to others, in blocks that stay in the cache."""
        if len(columns):
            step = max(_LEAST_ROWS, _CELLS_AT_ONCE // len(columns))
            for start in range(0, len(rows), step):
                block = rows[start : start + step]
                yield block, self._distances.between(block, columns)


def narrowed(lists: Lists, lasting: Mask) -> Lists:
    """Return the lists as they are once only some of the cases are left."""
    rows = np.flatnonzero(lasting[: len(lists.indices)])
    left = Lists(lists.indices.take(rows, axis=0), lists.distances.take(rows, axis=0))
    swaps.rename(left, np.where(lasting, np.cumsum(lasting) - 1, NOBODY))
    return left
