"""What ``maintain`` knows of a run that a bare editor does not."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.reasoners.reasoning import Reasoning
from maintenance.guards import Guards


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """How the kept cases will be used and judged. Each array has an entry for each case."""

    guards: Guards
    reasoning: Reasoning = field(default_factory=Reasoning)
    importance: Floats | None = None  # What an error on the case costs; None if all cost the same.
    start: Mask | None = None  # What was kept of fewer cases, for a search to go on from.
    may_sample: bool = False  # Whether a search may work on a sample of very many cases.

    @property
    def key(self) -> tuple[object, ...]:
        """What two contexts share if a search from nothing would go the same way in both."""
        importance = None if self.importance is None else self.importance.tobytes()
        return (self.reasoning, self.guards.floor, self.guards.pinned.tobytes(), importance)

    def take(self, which: Mask | Ints) -> "Context":
        """Return the context of some of the cases."""
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        taken: dict[str, Any] = {name: each[which] for name, each in arrays.items()}
        return replace(self, guards=self.guards.take(which), **taken)
