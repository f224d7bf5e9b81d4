"""One column of a case base: what it holds, and how its cells are written."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases.cells.spelling import TEXTUAL, Speller, type_of
from cbr.similarity.sentences import SentenceModel


@dataclass(frozen=True, eq=False, kw_only=True)
class Attribute:
    """A column. The fields' names are keys of stored files; see docs/reference/stored-files.md."""

    name: str
    kind: str
    repeat: int = 0  # How many earlier columns have the same name.
    missing: tuple[str, ...] = ()  # What stands for no value, besides the usual marks.
    # Of categories:
    categories: pd.Index | None = None  # Each is coded by its position.
    dropped: int = 0  # How many more there were, in cases that are gone.
    # Of numbers:
    decimal: str | None = None  # None if nothing in the file told.
    thousands: str | None = None
    whole: bool = False  # Only noted beside a thousands separator.
    unit: str = ""
    limits: bool = False  # <0.05 counts as 0.05.
    # Of dates:
    formats: tuple[str, ...] = ()  # Several if nothing in the file told them apart.
    pattern: str | None = None  # As ARFF declares it.
    # Of vectors:
    width: int = 0
    model: SentenceModel | None = None  # What makes them of the column's texts.

    @cached_property
    def type(self) -> str:
        """What its categories are: text, integer, float, boolean or other."""
        return TEXTUAL if self.categories is None else type_of(self.categories)

    @cached_property
    def codes(self) -> dict[object, int]:
        """The code of each category."""
        known = () if self.categories is None else self.categories
        return {category: code for code, category in enumerate(known)}

    @cached_property
    def speller(self) -> Speller:
        """What finds its categories in cells that spell them another way."""
        return Speller(list(self.codes), self.type, self.missing)

    def including(self, found: Sequence[object]) -> tuple[Self, Floats]:
        """Return the attribute with any new categories at the end, and the codes of these.

        None is a missing value.
        """
        new = dict.fromkeys(each for each in found if each is not None and each not in self.codes)
        grown = replace(self, categories=as_categories([*self.codes, *new])) if new else self
        return grown, np.array([grown.codes.get(each, np.nan) for each in found], np.float64)

    def decoded(self, values: Array) -> Array:
        """Return values with each category in place of its code, and None for a missing one."""
        if self.categories is None:
            return values
        known = np.append(self.categories.to_numpy(object), np.array(None))
        return known[np.nan_to_num(values, nan=-1).astype(np.int64)]

    def as_labels(self, values: Array) -> Array:
        """As ``decoded``, in an array of the categories' own type if none is missing."""
        labels = self.decoded(values)
        if self.type == TEXTUAL or np.isnan(values).any():
            return labels
        return pd.Series(labels).infer_objects().to_numpy()


@dataclass(frozen=True)
class Parsed:
    """A column's values as floats, NaN where missing. Vectors have a row each."""

    attribute: Attribute
    values: Array

    @property
    def categories(self) -> pd.Index | None:
        """What the values are the codes of, if they are."""
        return self.attribute.categories

    def decoded(self) -> Array:
        """Return the values with each category in place of its code, or None."""
        return self.attribute.decoded(self.values)

    def sorted(self) -> "Parsed":
        """Return the column with its categories coded by their text, and not by first sight.

        Whatever is learned from the codes is then the same for any order of the rows.
        """
        if self.categories is None:
            return self
        texts = [(str(each).casefold(), str(each)) for each in self.categories]
        order = sorted(range(len(texts)), key=texts.__getitem__)
        codes = np.append(np.argsort(order), np.nan)
        return Parsed(
            replace(self.attribute, categories=self.categories[order]),
            codes[np.nan_to_num(self.values, nan=-1).astype(np.int64)],
        )


def as_categories(categories: Iterable[object]) -> pd.Index:
    """Return categories as an attribute holds them: as Python objects, of which a tuple is one."""
    return pd.Index(list(categories), dtype=object, tupleize_cols=False)


def repeats(names: Iterable[str]) -> Iterator[int]:
    """Yield, for each name, how often it came before."""
    seen: Counter[str] = Counter()
    for name in names:
        yield seen[name]
        seen[name] += 1
