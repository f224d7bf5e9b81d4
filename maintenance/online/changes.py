"""Which served cases came and went in one step, and why."""

from typing import TypeAlias

import numpy as np

from cbr.arrays import Array
from maintenance.guards import PINNED
from maintenance.online.memory import joined_labels
from maintenance.online.policies import Reasons
from maintenance.online.state import State

Changes: TypeAlias = dict[str, Array]  # The ``COLUMNS``: the added cases, and then the retired.

COLUMNS = ("position", "id", "label", "change", "reason")
ADDED, RETIRED, RETRACTED = "added", "retired", "it was retracted"


def changes_between(before: State, after: State, reasons: Reasons) -> Changes:
    """Compare two states. ``reasons`` are the served policy's, by the later state's rows."""
    old, new = before.memory, after.memory
    was_served, is_served = old.positions[before.kept], new.positions[after.kept]
    came = after.members[~np.isin(is_served, was_served, kind="table")]
    went = before.members[~np.isin(was_served, is_served, kind="table")]
    positions = np.append(new.positions[came], old.positions[went])
    rows = new.positions.searchsorted(positions).clip(max=len(new) - 1)
    if before.policy != after.policy:
        reasons = {f"the policy is now {after.policy!r}": np.ones(len(new), dtype=bool)}
    explained = {
        RETRACTED: new.positions[rows] != positions,
        f"it is {PINNED}": new.pinned[rows],
        **{reason: fits[rows] for reason, fits in reasons.items()},
    }
    labels = joined_labels(new.cases.labels[came], old.cases.labels[went])
    if explained[RETRACTED].any():  # Only the id is told, which the user gave.
        labels = labels.astype(object)
        labels[explained[RETRACTED]] = None
    return {
        "position": positions,
        "id": np.append(new.cases.ids[came], old.cases.ids[went]),
        "label": labels,
        "change": np.repeat(np.array([ADDED, RETIRED], dtype=object), [len(came), len(went)]),
        "reason": np.array(list(explained), dtype=object)[np.argmax(list(explained.values()), 0)],
    }
