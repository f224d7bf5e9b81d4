"""Finding a case base's category in a query, whose program may have written it another way.

pandas turns 007 into 7, TRUE into True, and 3 into 3.0 beside a missing value; so does Excel.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.cells.column import as_text, as_value
from cbr.cases.cells.text import NO_CATEGORY, tidy

TEXTUAL, OTHER = "text", "other"
# The words that pandas.read_csv takes for missing values.
MISSING_TO_PANDAS = {"NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "<NA>", "#N/A"}

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"([+-]?\d{1,30})(\.0*)?", re.ASCII)
_TRUTHS = {"true": True, "false": False}
_TYPES = {"boolean": "boolean", "integer": "integer"}
_TYPES |= dict.fromkeys(["floating", "mixed-integer-float"], "float")


def type_of(categories: Collection[object]) -> str:
    """Return what some categories are. Any but text, numbers and truths are ``OTHER``."""
    if not all(isinstance(each, str | int | float | np.number | np.bool_) for each in categories):
        return OTHER
    return _TYPES.get(pd.api.types.infer_dtype(categories), TEXTUAL)


def essence(category: object) -> object:
    """Return what a category has in common with its other spellings."""
    text = str(category)
    if re.fullmatch(r"[+-]?\d{1,15}(\.\d*)?", text):
        return float(text)
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


class Speller:
    """Turns cells into categories of one type. ``missing`` adds to the usual marks."""

    def __init__(self, categories: Collection[Any], type: str, missing: Iterable[str]) -> None:
        self._categories, self._type, self._missing = categories, type, NO_CATEGORY.union(missing)
        listed = [(as_text(as_value(each)), each) for each in reversed(list(categories))]
        self._exact = dict(listed) | {each: each for each in categories if isinstance(each, str)}
        self._by_text = {_by_text(tidy(text)): each for text, each in listed}
        self._by_value = {_by_value(tidy(text)): each for text, each in listed}

    def category(self, cell: str, was_typed: bool, missing: Collection[str] = ()) -> Any:
        """Return a cell's category. ``was_typed`` says that it was a number, and lost its zeros."""
        text = tidy(cell)
        for spelled in (cell, text):
            if spelled in self._exact:
                return self._exact[spelled]
        if any(each in self._missing or each in missing for each in (text, _by_text(text))):
            return None
        if self._type not in (TEXTUAL, OTHER):
            return self._typed(text)
        key = _by_value(text) if was_typed else _by_text(text)
        known = self._by_value if was_typed else self._by_text
        return known.get(key, key)

    def twin_of(self, category: object) -> Any:
        """Return the known category that differs from a new one only in case, spacing or zeros."""
        return self._by_essence.get(essence(category))

    @cached_property
    def _by_essence(self) -> dict[object, Any]:
        found = {essence(each): each for each in self._categories}
        spelling_matters = len(found) < len(self._categories)
        return {} if spelling_matters else found

    def _typed(self, text: str) -> object:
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
