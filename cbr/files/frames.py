"""A DataFrame of queries, such as ``pandas.read_csv`` gives, read as its case base's file was."""

import re
import warnings
from dataclasses import replace
from datetime import date, time, timedelta
from functools import lru_cache
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.arrays import Array
from cbr.errors import InputError
from cbr.files import matching
from cbr.files.grid import DATE, NOMINAL, Cells, Column, as_text
from cbr.files.inference.cells import tidy
from cbr.files.inference.numbers import has_fraction
from cbr.files.inference.quantities import QuantityReader, sentinels_in
from cbr.files.inference.spelling import MISSING_TO_PANDAS, OTHER
from cbr.files.parsing import GivenParsing, Parsing, Style
from cbr.files.writing import as_value

_UNNAMED = re.compile(r"Unnamed: (\d+)")
_RENAMED_COPY = re.compile(r"(.*)\.\d+", re.DOTALL)

_parsing_in_json = lru_cache(maxsize=4)(Parsing.of)


def parse_frame(frame: pd.DataFrame, parsing: GivenParsing) -> pd.DataFrame:
    """Return the case base's attributes, in its order and as it holds them.

    Text such as "12 kg" or "31/01/2024" becomes numbers, and a number that stands for a category
    becomes that category. A frame that needs no change is returned itself.
    """
    decided = _parsing_in_json(parsing) if isinstance(parsing, str) else Parsing.of(parsing)
    names = [style.name for style in decided.attributes]
    try:
        if list(frame.columns) != names:
            frame = frame.iloc[:, _places(frame, decided)].set_axis(names, axis=1)
        changes = _changes(frame, decided)
    except InputError as error:
        raise InputError(f"The DataFrame of queries: {error}") from error
    frame = frame.copy(deep=False) if changes else frame
    for at, values in changes.items():
        frame.isetitem(at, pd.Series(values, index=frame.index, dtype=values.dtype))
    return frame


def _places(frame: pd.DataFrame, parsing: Parsing) -> list[int]:
    width, wanted = frame.shape[1], {style.name for style in parsing.attributes}
    names = [_name_in_file(str(name), wanted) for name in frame.columns]
    is_unnamed = list(frame.columns) == list(range(width))
    if is_unnamed and parsing.order:
        places = matching.places_by_position(parsing, width)
    elif is_unnamed and width == len(parsing.attributes) and not wanted <= set(names):
        return list(range(width))  # An array of the attributes.
    else:
        places = matching.places_by_name(parsing, names)
    return matching.check_complete(parsing, places, names)


def _name_in_file(name: str, wanted: set[str]) -> str:
    """Undo what pandas does to a header's names, and do what we do to them."""
    if name in wanted:
        return name
    if unnamed := _UNNAMED.fullmatch(name):
        return f"column{int(unnamed[1]) + 1}"
    copy = _RENAMED_COPY.fullmatch(name)
    candidates = [tidy(name), tidy(name).removeprefix("# "), tidy(copy[1] if copy else name)]
    return next((each for each in candidates if each in wanted), name)


def _changes(frame: pd.DataFrame, parsing: Parsing) -> dict[int, Array]:
    changes = {}
    for at, (style, dtype) in enumerate(zip(parsing.attributes, frame.dtypes, strict=True)):
        if style.kind == NOMINAL:
            values = _categories(frame.iloc[:, at], style, parsing)
        elif dtype.kind not in "fiubmM" or (style.pattern and dtype.kind in "iu"):
            values = _quantities(frame.iloc[:, at], style, parsing)
        elif style.kind != DATE and (parsing.missing or style.whole):
            values = _checked_numbers(frame.iloc[:, at], style, parsing)
        else:
            continue
        if values is not None:
            changes[at] = values
    return changes


def _categories(column: pd.Series, style: Style, parsing: Parsing) -> Array | None:
    if style.type == OTHER:
        return None
    codes, found = pd.factorize(column.to_numpy(object))
    if (lost := MISSING_TO_PANDAS.intersection(map(str, style.spellings))) and (codes < 0).any():
        warnings.warn(
            f"Column {style.name!r} has missing values, and the case base has the category "
            f"{min(lost)!r}, which pandas.read_csv takes for one. If that is what they were, "
            "give it keep_default_na=False.",
            stacklevel=2,
        )
    speller = matching.speller_for(style, parsing)
    categories = [
        speller.category(as_text(as_value(each)), was_typed=not isinstance(each, str))
        for each in found
    ]
    return None if categories == list(found) else np.array([*categories, None], object)[codes]


def _quantities(column: pd.Series, style: Style, parsing: Parsing) -> Array | None:
    values = column.to_numpy(object)
    present = pd.notna(values)
    if style.kind == DATE and all(isinstance(x, date | time | timedelta) for x in values[present]):
        return None
    plain = present & np.array([isinstance(each, Real) for each in values], dtype=bool)
    texts = [as_text(as_value(each)) for each in values]
    cells = Column(style.name, 0, lambda: pa.array(texts, pa.string()), plain=plain)
    if not plain.any():
        cells = replace(cells, plain=False)
    grid = Cells(columns=[cells], lines=np.arange(len(values)), unit="row")
    return QuantityReader(grid, None, parsing.missing).as_decided(cells, style).values


def _checked_numbers(column: pd.Series, style: Style, parsing: Parsing) -> Array | None:
    values = column.to_numpy(np.float64, na_value=np.nan)
    if style.whole and style.thousands == "." and has_fraction(values):
        raise InputError(
            f"Column {style.name!r} has decimal places, and in the case base its points separate "
            "thousands. Give pandas.read_csv thousands='.' and decimal=','."
        )
    is_missing = np.isin(values, sentinels_in(parsing.missing))
    return np.where(is_missing, np.nan, values) if is_missing.any() else None
