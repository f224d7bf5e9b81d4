"""Which columns of a file name the cases. Files add a declared id and a saved row index."""

import re

import numpy as np
import pyarrow.compute as pc

from cbr.cases.cells.column import Column
from cbr.cases.cells.numbers import plain_numbers
from cbr.checks import ids
from cbr.files.grid import Grid
from cbr.files.rows import is_filled

# What pandas and R call a row index that was saved, and read again.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d)*|\.\.\.1|level_0|__index_level_0__|(?i:row\.?names)")
_LONGEST_NAME = 60


def is_id(grid: Grid, column: Column) -> bool:
    """Say whether a column is declared as the id, or has the name and the values of one."""
    if column.is_index or column.name.lower() == "id":
        return True
    is_unnamed = column is grid.columns[0] and not column.named
    if not (is_unnamed or _is_named_as_row_index(grid, column) or ids.could_be_named(column.name)):
        return False
    cells = column.text()
    size, distinct, values = len(cells), len(pc.unique(cells)), plain_numbers(cells)
    if ids.is_named_id(column.name, size, distinct, values):
        return True
    if values is None or not ids.are_whole(values):
        return False
    if column.name == "X":
        return ids.counts_up(values)
    if _is_named_as_row_index(grid, column):  # Frames that were joined repeat theirs.
        return distinct == size or distinct > ids.MANY_VALUES
    is_a_range = distinct == size >= ids.FEWEST_COUNTED and np.ptp(values) == size - 1
    return is_unnamed and (is_a_range or ids.are_large_codes(values, distinct))


def is_row_index(grid: Grid, column: Column) -> bool:
    """Say whether a column of ids only numbers the rows of its file, so that others reuse them."""
    is_unnamed = not column.named or _is_named_as_row_index(grid, column)
    return (is_unnamed or column.name == "index") and plain_numbers(column.text()) is not None


def rank_as_id(grid: Grid, column: Column) -> tuple[bool, bool, bool]:
    """Return what sorts the best of several ids first. A row index or a hash is the last resort."""
    is_plainly_it = column.is_index or column.name.lower() == "id"
    return is_row_index(grid, column), not is_plainly_it, ids.is_named_as_hash(column.name)


def _is_named_as_row_index(grid: Grid, column: Column) -> bool:
    is_first = column is grid.columns[0]
    if is_first and column.name == "X":  # As R reads its own row names back.
        return all(each.name != "Y" for each in grid.columns)
    is_alone_unnamed = is_first and not column.named and grid.columns[-1].named
    return is_alone_unnamed or _INDEX_NAME.fullmatch(column.name) is not None


def could_name_cases(column: Column) -> bool:
    """Say whether text is short, always there, and nearly all different."""
    cells = column.text()
    is_short = (pc.max(pc.utf8_length(cells)).as_py() or 0) <= _LONGEST_NAME
    is_varied = len(pc.unique(cells)) >= 0.9 * len(cells)
    return bool(is_short and is_varied and is_filled(cells).all())
