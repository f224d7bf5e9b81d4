"""Editors that offer kept sets of many sizes, all from one search."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import whole_number
from cbr.evaluation.scoring import ErrorCosts
from maintenance.context import Context
from maintenance.editor import Editor, Voting, parameters
from maintenance.sizes import Size, count_of

KeptSets: TypeAlias = Callable[[int | None], Mask]


class SizedEditor(Editor):
    """An editor with a parameter ``keep``. A subclass writes ``kept_sets``.

    ``maintain`` then tries it at a range of sizes, and calls ``kept_sets`` only once for them all.
    """

    keep: Size | None

    def __init_subclass__(cls, **others: Any) -> None:
        super().__init_subclass__(**others)
        # A subclass that writes its own ``select`` expects that to be called.
        if "select" in vars(cls) and not {"select_in", "kept_sets"} & vars(cls).keys():
            cls.select_in = Editor.select_in  # type: ignore[method-assign]

    def kept_sets(self, cases: CaseBase, context: Context) -> KeptSets:
        """Return a function from a number of cases to a mask of that many.

        Given None, the function chooses the number. It must not depend on ``keep``.
        """
        raise NotImplementedError("a sized editor must define kept_sets(self, cases, context)")

    def most_searched(self, cases: CaseBase, size: int) -> int:
        """Return how many cases the search for a set of some size works on, if it may sample."""
        return len(cases)

    def select(self, cases: CaseBase) -> Mask:
        return SizedEditor.select_in(self, cases, self.bare_context(cases))

    def select_in(self, cases: CaseBase, context: Context) -> Mask:
        size = context.size
        if size is None and self.keep is not None:
            size = count_of(self.keep, len(cases))
        if size is not None and size >= len(cases):
            return np.ones(len(cases), dtype=bool)
        return self.search(cases, context)(size)

    def search(self, cases: CaseBase, context: Context) -> KeptSets:
        """As ``kept_sets``, but only once in a run for the same cases and parameters."""
        if context.start is not None:
            return self.kept_sets(cases, context)
        settings = self.get_params(deep=False).items()
        others = [(name, repr(value)) for name, value in settings if name not in ("keep", "metric")]
        key = (type(self), *others, context.key)
        if key not in context.searches:
            context.searches[key] = self.kept_sets(cases, context)
        return context.searches[key]


@parameters
class Optimiser(SizedEditor, Voting):
    """One of our own editors, which optimise the kept set for the reasoner and the costs."""

    source = "metacbr"

    keep: Size | None = None
    balanced: bool = False
    random_state: int | None = 0

    def seed(self) -> int:
        """Return ``random_state``, or a fresh seed if that is None."""
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**31))
        return whole_number("random_state", self.random_state, 0)

    def own_context(self, cases: CaseBase, context: Context) -> Context:
        """Return the context with the editor's own ``k`` and ``balanced`` applied."""
        k = min(whole_number("k", self.k), len(cases))
        context = replace(context, reasoner=replace(context.reasoner, k=k))
        if self.balanced and cases.solutions.has_classes and context.importance is None:
            return replace(context, importance=ErrorCosts(balanced=True).importance(cases.labels))
        return context
