"""Our own editor, which optimises the kept set directly."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.evaluation.ordering import class_turns, stratified_sample
from maintenance.context import Context
from maintenance.editor import input_positions, parameters
from maintenance.editors.compact.growth import Frontier
from maintenance.editors.compact.search import Search
from maintenance.sized import KeptSets, Optimiser
from maintenance.sizes import LADDER, Size, count_of

_LEAST_SEARCHED, _MOST_SEARCHED, _MOST_CELLS_SEARCHED = 20_000, 200_000, 2**25
_CASES_FOR_EACH_KEPT = 4


@parameters
class Compact(Optimiser):
    """Search for the few cases whose vote gets the others right, at any size.

    It adds and swaps cases to widen the margin by which each case wins its k-NN vote. ``keep``
    is a count or a share; with none, it takes the size with the best harmonic mean. ``balanced``
    weighs every class the same, and ``fair`` weighs each so that it stays the answer about as often
    as it is now. Each place is offered to a few dozen candidates and, past 2,500 cases, judged only
    by cases nearby: so it costs O(n s) for s kept cases. ``growth`` says how the sizes are
    explored, ``search`` how one set is improved, and ``margins`` what it scores.
    """

    concepts = ("noise", "redundancy", "vote", "optimisation", "iterated", "incremental")
    forbids = ("condensed",)

    fair: bool = False

    def most_searched(self, cases: CaseBase, size: int) -> int:
        return _most_searched(cases, size)

    def kept_sets(self, cases: CaseBase, context: Context) -> "_Searches":
        return _Searches(cases, self.own_context(cases, context), self.seed(), self.fair)

    def select_in(self, cases: CaseBase, context: Context) -> Mask:
        """If the run wants only one size, that gets more effort."""
        is_one_of_many = context.many_sizes or self.keep is not None
        if context.size is None or context.size >= len(cases) or is_one_of_many:
            return super().select_in(cases, context)
        sets: KeptSets = self.search(cases, context)
        return sets(context.size, True) if isinstance(sets, _Searches) else sets(context.size)

    def frontier(self, cases: CaseBase, sizes: Iterable[Size] | None = None) -> pd.DataFrame:
        """Return the ``kept`` positions at each ``size``, for about the price of the largest.

        The default sizes grow geometrically up to a third of the cases. ``training_accuracy`` is
        what the search optimised, so it is optimistic; ``maintain`` gives held-out figures.
        """
        total = len(cases)
        frontier = self.kept_sets(cases, self.bare_context(cases)).frontier(np.arange(total))
        if sizes is None:
            sizes = [size for size in frontier.sizes() if size <= max(total / 3, self.k)]
        rows = []
        for size in sorted({count_of(size, total) for size in sizes}):
            kept = frontier.of_size(size)
            positions = input_positions(cases, mask_of(kept.members, total))
            rows.append((size, 100 - 100 * size / total, kept.accuracy, positions))
        return pd.DataFrame(rows, columns=["size", "deleted", "training_accuracy", "kept"])


class _Searches:
    """The kept sets of one case base. A large one has a frontier for each sample of it."""

    def __init__(self, cases: CaseBase, context: Context, seed: int, fair: bool) -> None:
        self._cases, self._context, self._seed, self._fair = cases, context, seed, fair
        self._frontier: Frontier | None = None
        self._searched = 0  # How many cases it has.

    def __call__(self, size: int | None, thoroughly: bool = False) -> Mask:
        searched, start = _to_search(self._cases, self._context, size), self._context.start
        frontier = self.frontier(searched)
        if start is not None:
            kept = frontier.warm_start(start[searched], size)
        elif size is None:
            kept = frontier.best()
        else:
            kept = frontier.best_of_size(size) if thoroughly else frontier.of_size(size)
        return mask_of(searched[kept.members], len(self._cases))

    def frontier(self, searched: Ints) -> Frontier:
        """Return the search among some of the cases, which goes on where it last stopped."""
        if self._frontier is None or self._searched != len(searched):
            cases, context = self._cases, self._context
            search = _search_among(cases, context, searched, self._fair)
            shares = LADDER if context.many_sizes else ()
            wanted = [round(share * len(cases)) for share in shares]
            self._frontier = Frontier(search, self._seed, len(cases), wanted)
            self._searched = len(searched)
        return self._frontier


def idle_at_floor(cases: CaseBase, context: Context, kept: Mask) -> Mask:
    """Return the kept cases that win no vote, and whose class could not spare them."""
    members = np.flatnonzero(kept)
    at_floor = context.guards.spare(cases, members)[cases.codes[members]] <= 0
    if not at_floor.any():
        return np.zeros(len(cases), dtype=bool)
    searched = _to_search(cases, replace(context, start=kept), None)
    worth = _search_among(cases, context, searched).kept_set(searched.searchsorted(members)).worth
    return mask_of(members[at_floor & (worth <= 0)], len(cases))


def _search_among(cases: CaseBase, context: Context, searched: Ints, fair: bool = False) -> Search:
    sample = cases if len(searched) == len(cases) else cases.take(searched)
    return Search(sample, context.take(searched), fair)


def _most_searched(cases: CaseBase, size: int) -> int:
    """Return how many cases the search for a set of some size works on, if it may take a sample."""
    affordable = _MOST_CELLS_SEARCHED // max(len(cases.table.names), 1)
    return max(min(affordable, _MOST_SEARCHED), _LEAST_SEARCHED, _CASES_FOR_EACH_KEPT * size)


def _to_search(cases: CaseBase, context: Context, size: int | None) -> Ints:
    """Return all the positions, or a sample with every class and the cases that must be in it."""
    most = _most_searched(cases, size or 0)
    if not context.may_sample or len(cases) <= most:
        return np.arange(len(cases))
    required = context.guards.pinned | (class_turns(cases.codes) < max(context.guards.floor, 1))
    if context.start is not None:
        required |= context.start
    return np.union1d(stratified_sample(cases, most), np.flatnonzero(required))
