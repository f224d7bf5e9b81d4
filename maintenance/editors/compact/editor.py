"""Our own editor, which optimises the kept set directly."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cbr.arrays import Mask, mask_of
from cbr.casebase import CaseBase
from cbr.errors import whole_number
from maintenance.editor import Voting, input_positions, parameters
from maintenance.editors.compact.growth import Frontier
from maintenance.guards import Guards
from maintenance.sizes import Size, count_of


@parameters
class Compact(Voting):
    """Search for the few cases whose vote gets the others right, at any size.

    It adds and swaps cases to widen the margin by which each case wins its k-NN vote. ``keep``
    is a count or a share; with none, it takes the size with the best harmonic mean. ``balanced``
    weighs every class the same. Each place is offered to a few dozen candidates and, past 2,500
    cases, judged only by cases nearby: so it costs one pass, and O(n s) for s kept cases.
    """

    source = "metacbr"
    concepts = ("noise", "redundancy", "vote", "optimisation", "iterated", "incremental")
    forbids = ("condensed",)

    keep: Size | None = None
    balanced: bool = False
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        return self.select_guarded(cases, Guards.none(cases))[0]

    def select_guarded(self, cases: CaseBase, guards: Guards) -> tuple[Mask, Mask]:
        """Search among the sets that obey the guards. Also say which cases only they hold in.

        Cases put back afterwards would upset the votes of so small and finely tuned a set.
        """
        total = len(cases)
        size = None if self.keep is None else count_of(self.keep, total)
        if size == total:
            return np.ones(total, dtype=bool), np.zeros(total, dtype=bool)
        frontier = self._frontier(cases, guards)
        members = frontier.best() if size is None else frontier.of_size(size)
        held = guards.pinned[members]
        at_floor = guards.spare(cases, members)[cases.codes[members]] <= 0
        if at_floor.any():
            held |= at_floor & (frontier.worth(members) <= 0)
        return mask_of(members, total), mask_of(members[held], total)

    def frontier(self, cases: CaseBase, sizes: Iterable[Size] | None = None) -> pd.DataFrame:
        """Return the ``kept`` positions at each ``size``, for about the price of the largest.

        The default sizes grow geometrically up to a third of the cases. ``training_accuracy`` is
        what the search optimised, so it flatters; ``maintain`` gives held-out figures.
        """
        frontier, total = self._frontier(cases, Guards.none(cases)), len(cases)
        if sizes is None:
            sizes = [size for size in frontier.sizes() if size <= max(total / 3, self.k)]
        rows = []
        for size in sorted({count_of(size, total) for size in sizes}):
            members = frontier.of_size(size)
            kept = input_positions(cases, mask_of(members, total))
            rows.append((size, 100 - 100 * size / total, frontier.accuracy(members), kept))
        return pd.DataFrame(rows, columns=["size", "deleted", "training_accuracy", "kept"])

    def _frontier(self, cases: CaseBase, guards: Guards) -> Frontier:
        seed = self.random_state
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        settings = (whole_number("k", self.k), self.balanced, whole_number("random_state", seed, 0))
        key = (*settings, guards.floor, guards.pinned.tobytes())
        known, frontier = cases.memo.get(Frontier, (None, None))
        if known != key:
            frontier = Frontier(cases, *settings, guards)
            cases.memo[Frontier] = key, frontier
        return frontier
