"""Text cells without their stray spaces, and the marks of a missing value."""

import unicodedata
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Array, Ints, Mask
from cbr.cases.cells.column import Column, where

_SPREADSHEET_ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"}
    | {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!"}
)
# What stands for a missing value among categories.
NO_CATEGORY = _SPREADSHEET_ERRORS.union(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<null>", "<NA>", "\\N"}
)
# And among numbers or dates, in lower case.
NO_NUMBER = frozenset(map(str.lower, NO_CATEGORY)).union(
    {"-", "--", ".", "n.a.", "nat", "none", "missing", "\N{EN DASH}", "\N{EM DASH}"}
)
_NO_NUMBER = pa.array(sorted(NO_NUMBER))


def tidy(cell: str) -> str:
    """Return a cell without stray spaces, and with each accent spelled one way."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\0", " ").strip()


def tidied(cells: pa.Array) -> pa.Array:
    """Return what ``tidy`` makes of each cell. Only the unusual ones go through Python."""
    cells = pc.ascii_trim_whitespace(cells.fill_null(""))
    unusual = pc.invert(pc.ascii_is_printable(cells))
    if not unusual.true_count:
        return cells
    tidier = pa.array(map(tidy, cells.filter(unusual).to_pylist()), pa.string())
    return pc.replace_with_mask(cells, unusual, tidier)


def stands_for_no_number(cells: pa.Array) -> pa.Array:
    """Say which tidy cells mark a missing number or date."""
    return pc.is_in(pc.utf8_lower(cells), _NO_NUMBER)


def matching(cells: pa.Array, pattern: str) -> Mask:
    """Say which cells match a pattern from end to end."""
    return where(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


class Distinct:
    """A column's different cells, tidied, in order of appearance, and which each record has."""

    def __init__(self, cells: pa.Array, verbatim: bool = False) -> None:
        found = cells.fill_null("").dictionary_encode()
        again = (found.dictionary if verbatim else tidied(found.dictionary)).dictionary_encode()
        self.texts: pa.Array = again.dictionary
        self.codes: Ints = again.indices.to_numpy()[found.indices.to_numpy()]
        self.counts = np.bincount(self.codes, minlength=len(self.texts))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def values(self) -> Array:
        """The texts as Python strings."""
        return self.texts.to_numpy(zero_copy_only=False)

    def among(self, wanted: frozenset[str] | set[str]) -> Mask:
        """Say which of the texts are wanted."""
        return where(pc.is_in(self.texts, pa.array(list(wanted), pa.string())))

    def count(self, wanted: Mask) -> int:
        """Count the records that have one of the wanted texts."""
        return int(self.counts[wanted].sum())

    def first(self, wanted: Mask) -> int:
        """Return the first record that has one of the wanted texts."""
        return int(np.argmax(wanted[self.codes]))


def texts_in(column: Column) -> Array:
    """Return a column's cells as Python strings, of which a missing one is empty."""
    return pc.utf8_trim_whitespace(column.text().fill_null("")).to_numpy(zero_copy_only=False)


def ids_in(column: Column) -> Array:
    """Return a column's cells as the names of cases."""
    distinct = Distinct(column.text())
    return distinct.values[distinct.codes]
