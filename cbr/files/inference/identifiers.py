"""Which columns name the cases, and so say nothing about them."""

import re

import numpy as np
import pyarrow.compute as pc

from cbr.arrays import Floats
from cbr.cases.cells.column import Column
from cbr.cases.cells.numbers import has_fraction, plain_numbers
from cbr.files.grid import Grid
from cbr.files.rows import is_filled

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*)|.*[a-z](ID|Id)")
# What pandas and R call a row index that was saved, and read again.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d)*|\.\.\.1|level_0|__index_level_0__|(?i:row\.?names)")
_COUNTER_NAME = re.compile(
    r"(?i)index|idx|#|case|row|record|serial|obs|((case|row|record|serial)[\W_]?)?"
    r"(no\.?|nr\.?|number|num)"
)
_NUMBERED_NAME = re.compile(
    r"(?i:.*[\W_](no\.?|nr\.?|num|code|idx)|.*(number|nummer|#))|.*[a-z](No|Nr|Num|Code)\.?"
)
_FEWEST_COUNTED = 10  # With fewer cases, any measurement may differ in all of them.
_MANY_VALUES = 20
_LARGE_CODE = 1e5
_LONGEST_NAME = 60


def is_id(grid: Grid, column: Column) -> bool:
    """Say whether a column's name and values are those of an id, or of a counter of rows."""
    name, is_first = column.name[-100:], column is grid.columns[0]
    if name.lower() == "id":
        return True
    is_unnamed = is_first and not column.named
    is_index = _INDEX_NAME.fullmatch(name) or (is_unnamed and grid.columns[-1].named)
    is_r_index = is_first and name == "X" and all(each.name != "Y" for each in grid.columns)
    by_name, is_counter = _ID_NAME.fullmatch(name), _COUNTER_NAME.fullmatch(name)
    is_numbered = _NUMBERED_NAME.fullmatch(name)
    if not (by_name or is_counter or is_numbered or is_index or is_r_index or is_unnamed):
        return False
    cells = column.text()
    size, distinct, values = len(cells), len(pc.unique(cells)), plain_numbers(cells)
    if by_name:
        return 2 * distinct > size and (values is None or not has_fraction(values))
    if values is None or not np.isfinite(values).all() or has_fraction(values):
        return False
    if is_index:  # Frames that were joined repeat theirs.
        return distinct == size or distinct > _MANY_VALUES
    if is_r_index:
        return counts_up(values)
    if distinct >= 0.9 * size and size > _FEWEST_COUNTED and np.median(values) >= _LARGE_CODE:
        return True
    if is_unnamed:
        return distinct == size >= _FEWEST_COUNTED and np.ptp(values) == size - 1
    return distinct == size and (bool(is_counter) or size >= _FEWEST_COUNTED)


def counts_up(values: Floats) -> bool:
    """Say whether whole numbers rise from each case to the next."""
    return (
        len(values) >= _MANY_VALUES
        and bool(np.all(np.diff(values) > 0))
        and not has_fraction(values)
    )


def could_name_cases(column: Column) -> bool:
    """Say whether text is short, always there, and nearly all different."""
    cells = column.text()
    is_short = (pc.max(pc.utf8_length(cells)).as_py() or 0) <= _LONGEST_NAME
    is_varied = len(pc.unique(cells)) >= 0.9 * len(cells)
    return bool(is_short and is_varied and is_filled(cells).all())
