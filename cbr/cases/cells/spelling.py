"""Finding a case base's category in a query, whose program may have written it another way.

pandas turns 007 into 7, TRUE into True, and 3 into 3.0 beside a gap; so does a spreadsheet.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TypeAlias

from cbr.cases.cells.column import as_text
from cbr.cases.cells.text import NO_CATEGORY, tidy

Category: TypeAlias = str | int | float | bool

TEXTUAL, OTHER = "text", "other"
# The words that pandas.read_csv takes for missing values.
MISSING_TO_PANDAS = {"NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "<NA>", "#N/A"}

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"([+-]?\d{1,30})(\.0*)?", re.ASCII)
_TRUTHS = {"true": True, "false": False}


def spellings_of(categories: Iterable[Category]) -> tuple[Category, ...]:
    """Return the categories that a query's cell would not turn into by itself."""
    keys = {category: _by_value(tidy(as_text(category))) for category in categories}
    shared = Counter(keys.values())
    return tuple(
        category
        for category, key in keys.items()
        if category != key or shared[key] > 1 or key in NO_CATEGORY or key in MISSING_TO_PANDAS
    )


class Speller:
    """Turns cells into categories of one type. ``missing`` adds to the usual marks."""

    def __init__(self, spellings: Collection[Category], type: str, missing: Iterable[str]) -> None:
        self._type, self._missing = type, NO_CATEGORY.union(missing)
        texts = {each: each for each in spellings if isinstance(each, str)}
        self._exact: dict[str, Category] = {as_text(each): each for each in spellings} | texts
        listed = [(tidy(as_text(each)), each) for each in reversed(list(spellings))]
        self._by_text = {_by_text(text): each for text, each in listed}
        self._by_value = {_by_value(text): each for text, each in listed}

    def category(self, cell: str, was_typed: bool) -> Category | None:
        """Return a cell's category. ``was_typed`` says that it was a number, and lost its zeros."""
        text = tidy(cell)
        for spelled in (cell, text):
            if spelled in self._exact:
                return self._exact[spelled]
        if text in self._missing or _by_text(text) in self._missing:
            return None
        if self._type != TEXTUAL:
            return self._typed(text)
        key = _by_value(text) if was_typed else _by_text(text)
        known = self._by_value if was_typed else self._by_text
        return known.get(key, key)

    def _typed(self, text: str) -> Category:
        if self._type == "boolean":
            return (_TRUTHS | {"1": True, "0": False}).get(_by_text(text), text)
        if self._type == "integer" and (whole := _WHOLE.fullmatch(text)):
            return int(whole[1])
        return float(text) if _NUMBER.fullmatch(text) else text


def _by_text(text: str) -> str:
    """Return what is left of a text that may have gained a .0, or capitals if it is a truth."""
    if text.lower() in _TRUTHS:
        return text.lower()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _by_value(text: str) -> str:
    """Return what is left of a text once it has been a number."""
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return as_text(float(text)) if _NUMBER.fullmatch(text) else _by_text(text)
