"""Signs that new rows are not written as the cases were: in other codes or units, or not at all."""

from collections.abc import Iterator, Sequence

import numpy as np

from cbr.arrays import Floats
from cbr.cases.attribute import Attribute, Parsed
from cbr.cases.cells.column import NUMERIC, shown
from cbr.cases.cells.numbers import is_number
from cbr.errors import InputError, listed

FEWEST_ROWS = 5  # Fewer may be unusual by chance.
_CHANCE = 1e-3  # What is likelier than this is not remarked on.
_FAR = 10  # In ranges of the cases.
_MOST_ROWS = 0.9
_RECODED = 0.75  # Another code has about as many categories. New months or towns are fewer.
_MOST_NAMED = 3


def about_categories(known: Attribute, parsed: Parsed, is_batch: bool) -> Iterator[str]:
    """Warn if most of a column's categories are new, and refuse one that is in another code.

    A batch may well bring only new ones, so it is refused only for numbers in place of words.
    """
    codes = parsed.values[~np.isnan(parsed.values)]
    new = list(parsed.attribute.codes)[len(known.codes) :]
    if not known.codes or len(new) <= known.dropped:
        return
    unknown = np.count_nonzero(codes >= len(known.codes))
    if unknown == len(codes):
        are_numbers = all(is_number(str(each)) for each in new)
        were_words = not any(letter.isdigit() for each in known.codes for letter in str(each))
        are_like_a_code = max(2, _RECODED * len(known.codes)) <= len(new) <= len(codes) / 2
        if (are_numbers and were_words) or (are_like_a_code and not is_batch):
            raise InputError(
                f"No value of {known.name!r} is a known one. In the case base, {known.name!r} has "
                f"categories such as {_some(list(known.codes))}, and here it has {_some(new)}. "
                "Write them as in the case base or, if they are all new, leave the cells empty."
            )
    if len(codes) >= FEWEST_ROWS and 2 * unknown > len(codes):
        yield (
            f"In column {known.name!r}, {unknown:,} of {len(codes):,} values are categories that "
            f"no case has, such as {_some(new)}. They match nothing."
        )


def about_values(attributes: Sequence[Attribute], new: Floats, cases: Floats) -> Iterator[str]:
    """Warn of columns that are empty, or far outside the cases' range. Each has one attribute."""
    if len(cases) < FEWEST_ROWS or not len(new):
        return
    chance_of_none = (np.isnan(cases).sum(axis=0) + 1) / (len(cases) + 1)
    is_empty = np.isnan(new).all(axis=0) & (chance_of_none ** len(new) < _CHANCE)
    if len(new) >= FEWEST_ROWS and is_empty.any():
        names = [attributes[at].name for at in np.flatnonzero(is_empty).tolist()]
        yield (
            f"{_some(names)} {'are' if len(names) > 1 else 'is'} empty in every row, though the "
            "cases have values there. Check the export."
        )
    is_numeric = np.array([each.kind == NUMERIC for each in attributes], dtype=bool)
    for at in np.flatnonzero(is_numeric & _are_far(new, cases))[:_MOST_NAMED].tolist():
        yield (
            f"Column {attributes[at].name!r} is far outside the cases' range: it is about "
            f"{np.nanmedian(new[:, at]):.4g}, and they run from {np.nanmin(cases[:, at]):.4g} to "
            f"{np.nanmax(cases[:, at]):.4g}. Check its unit."
        )


def _are_far(new: Floats, cases: Floats) -> np.ndarray:
    low, high = np.fmin.reduce(cases), np.fmax.reduce(cases)
    span = np.where(high > low, high - low, np.nan)
    present = np.count_nonzero(~np.isnan(new), axis=0)
    beyond = np.maximum(new - high, low - new)

    def share_beyond(distance: Floats | float) -> Floats:
        return np.count_nonzero(beyond > distance, axis=0) / np.maximum(present, 1)

    # In a larger unit the values shrink towards 0, which need not be far away.
    have_shrunk = np.fmax.reduce(new) - np.fmin.reduce(new) < span / _FAR
    are_outside = (present >= 2 * FEWEST_ROWS) & (share_beyond(0) >= _MOST_ROWS)
    are_apart = are_outside & (have_shrunk | (share_beyond(span) >= 0.5))
    return are_apart | (share_beyond(_FAR * span) >= 0.5)


def _some(values: Sequence[object]) -> str:
    return listed(map(shown, values), _MOST_NAMED)
