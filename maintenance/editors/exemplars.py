"""Backward deletion for cases that answer with one stored solution, or that have none."""

import numpy as np

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import stop_if_abandoned
from cbr.search.neighbourhood import LIST_LENGTH
from cbr.solutions import EVERY_TASK
from maintenance.context import Context
from maintenance.editor import BuiltIn, parameters
from maintenance.sized import KeptSets, SizedEditor
from maintenance.sizes import Size

# These were set on the two case bases with solutions in docs/results/embeddings.md.
_DECAY = 0.5  # What a query's next nearest case counts for, against the one before it.
_OWN_DISTANCE = 0.5  # With no solutions, a query like a case is this far on the way to the next.
_PLACES = 6  # So many of a query's nearest kept cases count.
_DELETED_AT_ONCE, _LEFT_BY_A_STAGE = 0.05, 0.65  # Shares of the kept cases.


@parameters
class Exemplars(SizedEditor, BuiltIn):
    """Delete the cases that the problems near them need least.

    Each case serves as a query, whose loss is that of its nearest kept case: how unlike their
    solutions are or, with no solutions, how far apart they are. The case whose deletion adds least
    to the losses goes first. A query's next few cases count too, since the nearest alone is chosen
    by luck. ``keep`` is a count or a share; with none, it keeps half. One pass gives every size,
    for the price of about three neighbour graphs.
    """

    source = "metacbr"
    tasks = EVERY_TASK
    concepts = ("noise", "redundancy", "neighbours", "optimisation", "iterated", "decremental")

    keep: Size | None = None

    def kept_sets(self, cases: CaseBase, context: Context) -> KeptSets:
        order: list[int] = []  # Of deletion. It is worked out only as far as it is needed.

        def kept(size: int | None) -> Mask:
            going = len(cases) - (size or -(-len(cases) // 2))
            while len(order) < going and (deleted := _stage(cases, context, order)):
                order.extend(deleted)
            return ~mask_of(order[:going], len(cases))

        return kept


def _stage(cases: CaseBase, context: Context, gone: list[int]) -> list[int]:
    """List each query's nearest kept cases afresh, and return the next cases to go, in order."""
    stop_if_abandoned()
    kept, deleted = ~mask_of(gone, len(cases)), list[int]()
    size = max(int(_LEFT_BY_A_STAGE * kept.sum()), context.guards.floor, 1)
    indices, losses, weights = _lists(cases, np.flatnonzero(kept))
    while kept.sum() > size and len(free := np.flatnonzero(kept & ~context.guards.pinned)):
        is_kept = (indices >= 0) & kept[indices]
        places = np.argsort(~is_kept, axis=1, kind="stable")[:, :_PLACES]
        listed = np.take_along_axis(np.where(is_kept, indices, -1), places, axis=1)
        worth = _worth(listed, np.take_along_axis(losses, places, axis=1), weights)
        count = min(int(_DELETED_AT_ONCE * kept.sum()) + 1, kept.sum() - size)
        spared = set()
        for case in free[np.argsort(worth[free], kind="stable")[:count]].tolist():
            if case not in spared:  # A case that takes over from another is now worth more.
                deleted.append(case)
                spared.update(listed[case, :3].tolist())
        kept[deleted] = False
    return deleted


def _lists(cases: CaseBase, members: Ints) -> tuple[Ints, Floats, Floats]:
    """Return each query's nearest members, the loss if each answered, and each place's weight."""
    everyone, search = np.arange(len(cases)), cases.neighbourhood.search
    if cases.solutions.are_present:
        indices, _ = search(everyone, members, LIST_LENGTH, cases.group_codes)
        losses = cases.solutions.losses(cases.targets[indices], cases.targets[:, None])
        return indices, losses, np.power(_DECAY, np.arange(_PLACES - 1.0))
    indices, distances = search(everyone, members, LIST_LENGTH)
    own = _OWN_DISTANCE * cases.nearest(1)[1]
    distances = np.where(indices >= 0, distances, 0)
    return np.c_[everyone, indices], np.c_[own, distances], np.eye(_PLACES - 1)[0]


def _worth(listed: Ints, losses: Floats, weights: Floats) -> Floats:
    """Return what each case's deletion would add, as the later ones of each list move up."""
    steps = np.where(listed[:, 1:] >= 0, np.diff(losses, axis=1), 0) * weights
    added, holders = np.cumsum(steps[:, ::-1], axis=1)[:, ::-1], listed[:, :-1]
    return np.bincount(holders[holders >= 0], added[holders >= 0], len(listed)).astype(np.float64)
