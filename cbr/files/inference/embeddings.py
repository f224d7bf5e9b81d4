"""Columns that hold vectors, or text that a sentence model turns into vectors."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cbr.arrays import Array
from cbr.cases.cells.column import NOMINAL, TEXT, VECTOR, Cells, Column
from cbr.cases.cells.quantities import Parsed
from cbr.cases.vectors import stacked
from cbr.errors import InputError
from cbr.files.parsing import Style
from cbr.similarity import sentences

# As JSON, Python and numpy print one. With two numbers, it could be the name of an interval.
_PRINTED = re.compile(r"\s*\[(?=[^.]*\.)\s*(?:[-+.\de]++[,\s]++){2}[-+.\de,\snaNif]+\]\s*")
_BYTES_OF_A_WORD = 6
_LEAST_SPACES = 2


def is_printed_vector(cell: str) -> bool:
    """Say whether a cell of text is a list of numbers, such as [0.1, -0.2, 0.3]."""
    return _PRINTED.fullmatch(cell) is not None


def rows_of(column: Column) -> Iterable[Any]:
    """Return the cells of a column of vectors. What is no vector stays as it is."""
    if column.vectors is not None:
        return column.vectors()
    return (numbers_in(cell.as_py()) for cell in column.text())


def vectors_in(grid: Cells, column: Column) -> Parsed:
    """Read a column of vectors."""
    values = stacked(rows_of(column), len(grid.lines), column.name, grid.place)
    return Parsed(Style(name=column.name, kind=VECTOR, width=values.shape[1]), values)


def embedded(column: Column, texts: Array, model: str) -> Parsed:
    """Read a column's texts as the vectors that a model gives them."""
    signature = sentences.signature_of(model)
    values = sentences.embedded(texts, model)
    style = Style(
        name=column.name, kind=VECTOR, width=values.shape[1], model=model, signature=signature
    )
    return Parsed(style, values)


def vectors_as_decided(grid: Cells, column: Column, style: Style) -> Parsed:
    """Read a column of queries as the case base's vectors: they are given, or embedded alike."""
    if style.model is not None and column.kind != VECTOR:
        return Parsed(style, embedded_alike(texts_in(column), style, uses_cache=True))
    values = vectors_in(grid, column).values
    check_width(values.shape[1], style)
    return Parsed(style, values)


def embedded_alike(texts: Iterable[str], style: Style, uses_cache: bool) -> Array:
    """Return the vectors of new texts, by the model that the case base's were made by."""
    model = sentences.model_named(style.model)
    sentences.check_same_model(model, style.signature)
    stripped = [text.strip() for text in texts]
    return sentences.embedded(stripped, model, uses_cache=uses_cache).reshape(-1, style.width)


def check_width(width: int, style: Style) -> None:
    """Refuse queries whose vectors are not as long as the case base's."""
    if width != style.width:
        raise InputError(
            f"Its vectors have {width:,} numbers, and those in the case base's {style.name!r} have "
            f"{style.width:,}. Make both with the same model."
        )


def texts_in(column: Column) -> Array:
    """Return a column's cells as Python strings, of which a missing one is empty."""
    return pc.utf8_trim_whitespace(column.text().fill_null("")).to_numpy(zero_copy_only=False)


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


def numbers_in(cell: object) -> object:
    """Return text such as [0.1, 0.2] as an array, and anything else as it is."""
    text = cell.strip() if isinstance(cell, str) else ""
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return np.array(text[1:-1].replace(",", " ").split(), dtype=np.float64)
    return cell
