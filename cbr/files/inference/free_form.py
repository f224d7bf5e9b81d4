"""A target that holds solutions with a similarity: texts, vectors, or lists of labels."""

import numpy as np

from cbr.arrays import Array
from cbr.cases.attribute import Parsed
from cbr.cases.cells.column import VECTOR, Column
from cbr.files.grid import Grid
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.embeddings import vectors_in
from cbr.files.tables import as_list


def free_form_in(grid: Grid, reader: ColumnReader, column: Column) -> Parsed:
    """Read a column of such solutions. Any text is one, however it looks."""
    if column.kind == VECTOR:
        return vectors_in(grid, column)
    return reader.categories(column, literally=True)


def as_solutions(parsed: Parsed) -> Array:
    """Return them as ``CaseBase`` takes them. If some cells are lists, all are sets."""
    cells = parsed.decoded()
    if parsed.categories is None or all(as_list(each) == [each] for each in parsed.categories):
        return cells
    sets = (None if each is None else frozenset(map(str, as_list(each))) for each in cells)
    return np.fromiter(sets, dtype=object)
