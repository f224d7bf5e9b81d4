"""Which served cases came and went in one step, and why."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Ints, mask_of
from maintenance.guards import PINNED
from metacase.lifelong.memory import is_among
from metacase.lifelong.policies import Reasons
from metacase.lifelong.state import State

ADDED, RETIRED = "added", "retired"
COLUMNS = ("position", "id", "label", "change", "reason")


@dataclass(frozen=True, eq=False, kw_only=True)
class Changes:
    """The added cases, and then the retired ones."""

    positions: Ints
    ids: Array
    labels: Array
    reasons: Array
    added: int

    @classmethod
    def between(cls, before: State, after: State, reasons: Reasons) -> Self:
        """Compare two states. ``reasons`` are the served policy's, by the later state's rows."""
        old, new, memory = before.served, after.served, after.memory
        came = np.flatnonzero(~is_among(new.positions, old.positions))
        went = np.flatnonzero(~is_among(old.positions, new.positions))
        positions = np.append(new.positions[came], old.positions[went])
        rows = memory.positions.searchsorted(positions).clip(max=len(memory) - 1)
        if before.policy != after.policy:
            reasons = {f"the policy is now {after.policy!r}": ~mask_of([], len(memory))}
        explained = {
            "it was retracted": memory.positions[rows] != positions,
            f"it is {PINNED}": memory.pinned[rows],
            **{reason: fits[rows] for reason, fits in reasons.items()},
        }
        first_that_fits = np.argmax(list(explained.values()), axis=0)
        return cls(
            positions=positions,
            ids=np.append(new.ids[came], old.ids[went]),
            labels=after.coding.labels_of(np.append(new.targets[came], old.targets[went])),
            reasons=np.array(list(explained), dtype=object)[first_that_fits],
            added=len(came),
        )

    @property
    def retired(self) -> int:
        """How many cases are no longer served."""
        return len(self.positions) - self.added

    def table(self) -> pd.DataFrame:
        """Return a row for each case, with ``COLUMNS``."""
        kinds = [ADDED] * self.added + [RETIRED] * self.retired
        columns = (self.positions, self.ids, self.labels, kinds, self.reasons)
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
