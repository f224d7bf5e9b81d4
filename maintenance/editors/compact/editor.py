"""Our own editor, which optimises the kept set directly."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.cases.targets import REGRESSION
from cbr.errors import whole_number
from cbr.evaluation.ordering import class_turns, stratified_sample
from cbr.evaluation.scoring import ErrorCosts
from maintenance.context import Context
from maintenance.editor import Voting, input_positions, parameters
from maintenance.editors.compact.growth import Frontier
from maintenance.guards import Guards
from maintenance.sizes import Size, count_of

_LEAST_SEARCHED, _MOST_SEARCHED, _MOST_CELLS_SEARCHED = 20_000, 200_000, 2**25
_CASES_FOR_EACH_KEPT = 4


@parameters
class Compact(Voting):
    """Search for the few cases whose vote gets the others right, at any size.

    It adds and swaps cases to widen the margin by which each case wins its k-NN vote. ``keep``
    is a count or a share; with none, it takes the size with the best harmonic mean. ``balanced``
    weighs every class the same. Each place is offered to a few dozen candidates and, past 2,500
    cases, judged only by cases nearby: so it costs O(n s) for s kept cases. ``growth`` says how
    the sizes are explored, ``search`` how one set is improved, and ``margins`` what it scores.
    """

    source = "metacbr"
    concepts = ("noise", "redundancy", "vote", "optimisation", "iterated", "incremental")
    forbids = ("condensed",)

    keep: Size | None = None
    balanced: bool = False
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        return self.select_in(cases, Context(guards=Guards.none(cases)))[0]

    def select_in(
        self, cases: CaseBase, context: Context, size: int | None = None
    ) -> tuple[Mask, Mask]:
        """Search among the sets that obey the guards. Also say which cases only they hold in.

        Cases put back afterwards would upset the votes of so small and finely tuned a set. A
        ``size`` overrules the editor's own.
        """
        total = len(cases)
        if size is None and self.keep is not None:
            size = count_of(self.keep, total)
        if size is not None and size >= total:
            return np.ones(total, dtype=bool), np.zeros(total, dtype=bool)
        searched = _to_search(cases, context, size)
        frontier = self._frontier(cases, context, searched)
        if context.start is not None:
            kept = frontier.going_on_from(context.start[searched], size)
        elif size is None:
            kept = frontier.best()
        else:
            kept = frontier.best_of_size(size) if self.keep is None else frontier.of_size(size)
        members, guards = searched[kept.members], context.guards
        held = guards.pinned[members]
        at_floor = guards.spare(cases, members)[cases.codes[members]] <= 0
        if at_floor.any():
            held |= at_floor & (kept.worth <= 0)
        return mask_of(members, total), mask_of(members[held], total)

    def frontier(self, cases: CaseBase, sizes: Iterable[Size] | None = None) -> pd.DataFrame:
        """Return the ``kept`` positions at each ``size``, for about the price of the largest.

        The default sizes grow geometrically up to a third of the cases. ``training_accuracy`` is
        what the search optimised, so it flatters; ``maintain`` gives held-out figures.
        """
        total = len(cases)
        frontier = self._frontier(cases, Context(guards=Guards.none(cases)), np.arange(total))
        if sizes is None:
            sizes = [size for size in frontier.sizes() if size <= max(total / 3, self.k)]
        rows = []
        for size in sorted({count_of(size, total) for size in sizes}):
            kept = frontier.of_size(size)
            positions = input_positions(cases, mask_of(kept.members, total))
            rows.append((size, 100 - 100 * size / total, kept.accuracy, positions))
        return pd.DataFrame(rows, columns=["size", "deleted", "training_accuracy", "kept"])

    def _frontier(self, cases: CaseBase, context: Context, searched: Ints) -> Frontier:
        """Return the search for these settings, which goes on where the last one stopped."""
        seed = self.random_state
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        seed, k = whole_number("random_state", seed, 0), whole_number("k", self.k)
        context = replace(context, reasoning=replace(context.reasoning, k=min(k, len(searched))))
        if self.balanced and cases.task != REGRESSION and context.importance is None:
            context = replace(
                context, importance=ErrorCosts(balanced=True).importance(cases.labels)
            )
        key = (seed, len(searched), context.key)
        known, frontier = cases.memo.get(Frontier, (None, None))
        if known != key or context.start is not None:
            sample = cases if len(searched) == len(cases) else cases.take(searched)
            frontier = Frontier(sample, context.take(searched), seed, len(cases))
            if context.start is None:  # Or else nothing that it holds is of use again.
                cases.memo[Frontier] = key, frontier
        return frontier


def most_searched(cases: CaseBase, size: int) -> int:
    """Return how many cases the search for a set of some size works on, if it may take a sample."""
    affordable = _MOST_CELLS_SEARCHED // max(len(cases.table.names), 1)
    return max(min(affordable, _MOST_SEARCHED), _LEAST_SEARCHED, _CASES_FOR_EACH_KEPT * size)


def _to_search(cases: CaseBase, context: Context, size: int | None) -> Ints:
    """Return all the positions, or a sample with every class and the cases that must be in it."""
    most = most_searched(cases, size or 0)
    if not context.may_sample or len(cases) <= most:
        return np.arange(len(cases))
    required = context.guards.pinned | (class_turns(cases) < max(context.guards.floor, 1))
    if context.start is not None:
        required |= context.start
    return np.union1d(stratified_sample(cases, most), np.flatnonzero(required))
