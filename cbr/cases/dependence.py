"""What ties cases to each other: their group, and their time."""

from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Mask
from cbr.cases.frames import as_numbers
from cbr.cases.targets import as_labels
from cbr.errors import InputError


def as_groups(groups: Any, keys: Array | None, labelled: Mask) -> Array:
    """Return each case's group, in the user's own spelling."""
    return _one_each(groups, keys, labelled, "group")


def as_times(times: Any, keys: Array | None, labelled: Mask) -> Floats:
    """Return each case's time as a number. Text must be ISO 8601, which has only one reading."""
    column: pd.Series = pd.Series(_one_each(times, keys, labelled, "time"))
    if pd.api.types.infer_dtype(column, skipna=True) == "string":
        dates = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
        if len(unread := np.flatnonzero(dates.isna() & labelled)):
            raise InputError(
                f"The time of row {unread[0]} is {column[unread[0]]!r}. Give numbers, dates, or "
                "text such as 2024-03-31."
            )
        column = dates
    numbers = as_numbers(column, "times")
    if len(infinite := np.flatnonzero(np.isinf(numbers))):
        raise InputError(f"The time of row {infinite[0]} is infinite. Correct it.")
    return numbers


def _one_each(given: Any, keys: Array | None, labelled: Mask, what: str) -> Array:
    if isinstance(given, str):
        raise InputError(f"Give one {what} for each case, such as frame[{given!r}], not a name.")
    values = as_labels(given, keys)
    if len(values) != len(labelled):
        raise InputError(f"There are {len(values)} {what}s for {len(labelled)} cases.")
    if len(missing := np.flatnonzero(pd.isna(values) & labelled)):
        raise InputError(f"Row {missing[0]} has no {what}. Give one to every labelled case.")
    return values
