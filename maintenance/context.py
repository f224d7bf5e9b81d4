"""What ``maintain`` knows of a run that a bare editor does not."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.reasoners.reasoning import Reasoner
from cbr.reasoners.saved import SavedReasoner
from maintenance.guards import Guards


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """How the kept cases will be used and judged. Each array has an entry for each case.

    Attributes
    ----------
    guards
        ``guards.pinned`` marks the cases that must stay, and each class keeps ``guards.floor``.
    reasoner
        What will answer from the kept cases: its ``k``, its ``vote``, and ``answers(split, kept)``.
    importance
        What an error on each case costs, or None if all cost the same.
    size
        How many cases the run asks for, whatever the editor's own ``keep`` says; or None.
    many_sizes
        Whether the run will ask for other sizes too, so that none is worth a special effort.
    start
        What was kept of most of these cases, for a search to go on from; or None.
    may_sample
        Whether a search may work on a sample of very many cases.
    """

    guards: Guards
    reasoner: Reasoner = field(default_factory=SavedReasoner)
    importance: Floats | None = None
    size: int | None = None
    many_sizes: bool = False
    start: Mask | None = None
    may_sample: bool = False
    # Searches that were begun on these same cases in this run, to be gone on with.
    searches: dict[object, Any] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> tuple[object, ...]:
        """What two contexts share if a search from nothing would go the same way in both."""
        importance = None if self.importance is None else self.importance.tobytes()
        return (self.reasoner, self.guards.floor, self.guards.pinned.tobytes(), importance)

    def take(self, which: Mask | Ints) -> "Context":
        """Return the context of some of the cases."""
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        taken: dict[str, Any] = {name: each[which] for name, each in arrays.items()}
        guards = self.guards.take(which)
        are_the_same = len(guards.pinned) == len(self.guards.pinned)
        return replace(self, guards=guards, searches=self.searches if are_the_same else {}, **taken)
