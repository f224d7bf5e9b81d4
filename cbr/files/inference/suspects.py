"""Attributes that were read as they stand, but may not be what they seem."""

import re
from collections.abc import Sequence

import numpy as np

from cbr.arrays import Floats
from cbr.cases.cells.column import NUMERIC, Column, as_text
from cbr.checks.ids import counts_up
from cbr.errors import listed
from cbr.files.grid import Grid
from cbr.files.inference.columns import ColumnReader

# What surveys and instruments write for "no value": nines, -1, and the limits of number types.
_SENTINEL = re.compile(
    r"-?(9+(\.9+)?|9{2,}[78]|8{3,}|7{3,}|3276[78]|65535|214748364[78]|4294967295|.*e\+[2-9]\d)|-1"
)
_MOST_NAMED = 10
_FEWEST_OTHERS = 5  # Different values, beside which one can be said to stand far out.


def caution_about(
    grid: Grid,
    reader: ColumnReader,
    columns: Sequence[Column],
    kinds: Sequence[str],
    values: Floats,
) -> None:
    """Warn of constants, counters and stand-ins for missing values among the attributes."""
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    constant = []
    for at, (column, kind) in enumerate(zip(columns, kinds, strict=True)):
        if lowest[at] < highest[at]:
            if kind == NUMERIC:
                _caution_if_counter(reader, column, values[:, at])
                _caution_if_sentinel(grid, reader, column, values[:, at], lowest[at], highest[at])
        elif np.isnan(lowest[at]) or not np.isnan(values[:, at]).any():
            constant += [] if grid.omits_zeros and lowest[at] == 0 else [column]
    if constant and len(values) > 1:
        names = listed((repr(column.name) for column in constant), _MOST_NAMED)
        reader.caution(constant, f"Constant, and so of no use in telling cases apart: {names}.")


def _caution_if_counter(reader: ColumnReader, column: Column, values: Floats) -> None:
    if values[0] < values[1] < values[-1] and counts_up(values[:100]) and counts_up(values):
        reader.caution(
            [column],
            f"Column {column.name!r} rises with every row, as a counter does. If it is one, the "
            f"order of the rows can pass for accuracy: give --id {column.name!r}.",
        )


def _caution_if_sentinel(
    grid: Grid, reader: ColumnReader, column: Column, values: Floats, low: float, high: float
) -> None:
    """Name a value like 9999 that is further from the others than they are from each other."""
    if not (_looks_like_sentinel(low) or _looks_like_sentinel(high)):
        return
    others = np.unique(values[~np.isnan(values)]).tolist()
    suspects = []
    while len(others) > 1 and others[-1] > 9 and _looks_like_sentinel(others[-1]):
        suspects.append(others.pop())
    while len(others) > 1 and others[0] < 0 and _looks_like_sentinel(others[0]):
        suspects.append(others.pop(0))
    spread = others[-1] - others[0]
    reach = spread * (1 if len(others) >= _FEWEST_OTHERS else 10)
    for value in suspects:
        if spread and not others[0] - reach <= value <= others[-1] + reach:
            where, text = np.flatnonzero(values == value), as_text(value)
            reader.caution(
                [column],
                f"Column {column.name!r} has {text} at {grid.place(where[0])} ({len(where):,} in "
                f"all), far from its other values ({others[0]:g} to {others[-1]:g}). If it stands "
                f"for no value, give --missing={text}.",
            )


def _looks_like_sentinel(value: float) -> bool:
    return _SENTINEL.fullmatch(as_text(float(value))) is not None
