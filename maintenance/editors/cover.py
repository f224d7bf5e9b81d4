"""Keeping a stand-in for every case, whatever the solutions."""

import heapq

import numpy as np
from scipy.sparse import csc_array

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import check_within, default_within, identical
from cbr.solutions import EVERY_TASK
from maintenance.context import Context
from maintenance.editor import BuiltIn, parameters

_LISTED = 32  # The most stand-ins that one case lists in one round.
_LEFT_BY_A_ROUND = 0.9  # Another round may follow one that left less than this share.
_FINENESS = 10**6
_ROUNDING = 1e-12


@parameters
class Cover(BuiltIn):
    """Keep few cases, such that each deleted one has a kept one ``within`` some distance.

    This is greedy set cover. If there are solutions, a stand-in's must agree. The default distance
    takes in only copies and near copies. So that memory grows with the rows, each case lists only
    its 32 nearest; further rounds among those kept then thin the cover. It costs about one
    neighbour graph.
    """

    source = "greedy set cover"
    tasks = EVERY_TASK
    concepts = ("redundancy", "neighbours", "iterated", "incremental", "centre")

    within: float | None = None

    def select_in(self, cases: CaseBase, context: Context) -> Mask:
        within = default_within(cases) if self.within is None else check_within(self.within)
        pinned = context.guards.pinned
        kept = np.ones(len(cases), dtype=bool)
        while True:
            stand_ins, before = _stand_ins(cases, kept, within), kept.sum()
            if stand_ins.sum(axis=1).min() == 0:  # Cases that disagree hid some stand-in.
                return kept
            kept = _greedy_cover(stand_ins, pinned)
            is_crowded = stand_ins.sum(axis=1).max() > _LISTED
            if not is_crowded or kept.sum() >= _LEFT_BY_A_ROUND * before:
                return kept


def _stand_ins(cases: CaseBase, kept: Mask, within: float) -> csc_array:
    """Return which kept cases, by column, could stand in for each case, by row."""
    everyone, members = np.arange(len(cases)), np.flatnonzero(kept)
    if kept.all():
        indices, distances = cases.nearest(_LISTED)
    else:
        indices, distances = cases.neighbourhood.search(everyone, members, _LISTED)
    rows, places = np.nonzero(distances <= within + _ROUNDING)
    pairs = [(rows, indices[rows, places]), (members, members)]
    if cases.has_missing_values:  # Missing values put even copies apart.
        twins, kept_twin = identical(cases), np.full(len(cases), -1)
        kept_twin[twins[members[::-1]]] = members[::-1]
        copies = np.flatnonzero(kept_twin[twins] >= 0)
        pairs.append((copies, kept_twin[twins[copies]]))
    rows, columns = np.hstack(pairs)
    agrees = cases.agree(cases.targets[columns], cases.targets[rows])
    rows, columns = rows[agrees], columns[agrees]
    return csc_array((np.ones(len(rows), dtype=bool), (rows, columns)), (len(cases), len(cases)))


def _greedy_cover(stand_ins: csc_array, pinned: Mask) -> Mask:
    """Keep taking the column that covers most open rows. One with few stand-ins weighs more."""
    covered: list[Ints] = np.split(stand_ins.indices, stand_ins.indptr[1:-1])
    covers = stand_ins @ pinned.astype(np.int64)  # How many chosen cases stand in for each.
    rarity = np.ceil(_FINENESS / stand_ins.sum(axis=1)).astype(np.int64)  # Whole, so sums tie.

    def gain_of(case: int) -> int:
        return int(rarity[covered[case]] @ (covers[covered[case]] == 0))

    # A gain only falls, so one that is still the best when brought up to date is the best.
    waiting = [(-gain_of(case), case) for case, rows in enumerate(covered) if len(rows)]
    heapq.heapify(waiting)
    chosen = []
    while waiting:
        promised, case = heapq.heappop(waiting)
        if (gain := gain_of(case)) == -promised > 0:
            chosen.append(case)
            covers[covered[case]] += 1
        elif gain:
            heapq.heappush(waiting, (-gain, case))
    kept = pinned | mask_of(chosen, len(pinned))
    for case in reversed(chosen):  # Later choices may have made an early one needless.
        if covers[covered[case]].min() > 1:
            kept[case] = False
            covers[covered[case]] -= 1
    return kept
