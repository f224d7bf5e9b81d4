"""Columns that hold vectors, or text that a sentence model turns into vectors."""

import re

from cbr.arrays import Array
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells.column import NOMINAL, TEXT, VECTOR, Cells, Column
from cbr.cases.vectors import rows_of, stacked
from cbr.similarity.sentences import GivenModel, SentenceModel

# As JSON, Python and numpy print one. With two numbers, it could be the name of an interval.
_PRINTED = re.compile(r"\s*\[(?=[^.]*\.)\s*(?:[-+.\de]++[,\s]++){2}[-+.\de,\snaNif]+\]\s*")
# What Python may print around the numbers: tensor([[0.1, 0.2]], device='cpu') or np.float32(0.1).
_AROUND = re.compile(r"(?:tensor|array|np\.float\d+)\(|,\s*\w+=[^,)]*|\)|\[(?=\[)|\](?=\])")
_BYTES_OF_A_WORD = 6
_LEAST_SPACES = 2


def is_printed_vector(cell: str) -> bool:
    """Say whether a cell of text is a list of numbers, such as [0.1, -0.2, 0.3]."""
    return "[" in cell and _PRINTED.fullmatch(_AROUND.sub("", cell)) is not None


def vectors_in(grid: Cells, column: Column) -> Parsed:
    """Read a column of vectors."""
    values = stacked(rows_of(column), len(grid.lines), column.name, grid.place)
    return Parsed(Attribute(name=column.name, kind=VECTOR, width=values.shape[1]), values)


def embedded(column: Column, texts: Array, given: GivenModel | None) -> Parsed:
    """Read a column's texts as the vectors that a model gives them."""
    model = SentenceModel.chosen(given)
    values = model.embedded(texts)
    attribute = Attribute(name=column.name, kind=VECTOR, width=values.shape[1], model=model)
    return Parsed(attribute, values)


def words_of_prose(column: Column) -> float:
    """Return about how many words a cell has if the column is free text, and else 0."""
    if column.kind in (NOMINAL, VECTOR) or (column.plain is True and column.kind != TEXT):
        return 0
    cells = [cell for cell in column.top().to_pylist() if cell]
    whole = "".join(cells)
    size = len(whole.encode())
    has_no_spaces = size > 2 * len(whole) > 10 * len(cells)  # Such as Chinese, Japanese and Thai.
    has_words = whole.count(" ") >= _LEAST_SPACES * len(cells) or has_no_spaces
    is_written = 2 * sum(map(str.isalpha, whole[:5000])) > len(whole[:5000])
    if not (has_words and is_written and 2 * len(set(cells)) > len(cells)):
        return 0
    return size / len(cells) / _BYTES_OF_A_WORD
