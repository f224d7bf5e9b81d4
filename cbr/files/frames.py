"""A DataFrame of queries, such as ``pandas.read_csv`` gives, read as its case base's file was."""

import re
import warnings
from dataclasses import replace
from datetime import date, time, timedelta
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.arrays import Array
from cbr.cases.cells.column import DATE, NOMINAL, VECTOR, Cells, Column, as_text, as_value
from cbr.cases.cells.numbers import has_fraction
from cbr.cases.cells.quantities import QuantityReader, sentinels_in
from cbr.cases.cells.spelling import MISSING_TO_PANDAS, OTHER
from cbr.cases.cells.text import tidy
from cbr.cases.table import as_frame
from cbr.cases.vectors import as_columns, component_names, holds_vectors, side_by_side, stacked
from cbr.errors import InputError
from cbr.files import matching
from cbr.files.inference.embeddings import check_width, embedded_alike, numbers_in
from cbr.files.parsing import GivenParsing, Parsing, Style

_UNNAMED = re.compile(r"Unnamed: (\d+)")
_RENAMED_COPY = re.compile(r"(.*)\.\d+", re.DOTALL)

_parsing_in_json = lru_cache(maxsize=4)(Parsing.of)


def parse_frame(queries: Any, parsing: GivenParsing) -> Any:
    """Return a frame of the case base's attributes, in its order and as it holds them.

    Text such as "12 kg" or "31/01/2024" becomes numbers, and a number that stands for a category
    becomes that category. Lists become vectors, and so do texts if the case base's did; those may
    come as a bare list. Anything else that is no DataFrame, or needs no change, is returned itself.
    """
    decided = _parsing_in_json(parsing) if isinstance(parsing, str) else Parsing.of(parsing)
    if not (decided.vectors or isinstance(queries, pd.DataFrame)):
        return queries
    try:
        frame, decided = _with_vectors(queries, decided) if decided.vectors else (queries, decided)
        names = [style.name for style in decided.attributes]
        if list(frame.columns) != names:
            frame = frame.iloc[:, _places(frame, decided)].set_axis(names, axis=1)
        changes = _changes(frame, decided)
    except InputError as error:
        raise InputError(f"The queries: {error}") from error
    frame = frame.copy(deep=False) if changes else frame
    for at, values in changes.items():
        column: Any = pd.Series(values, index=frame.index, dtype=values.dtype)
        frame.isetitem(at, column)
    return frame


def _with_vectors(queries: Any, parsing: Parsing) -> tuple[pd.DataFrame, Parsing]:
    """Return the queries, and the parsing, with a column for each number of a vector."""
    flat = _flattened(parsing)
    is_alone = len(parsing.attributes) == 1
    frame = _as_one_column(queries, parsing.vectors[0].name) if is_alone else None
    if frame is None:
        frame = as_frame(queries)
    is_unnamed = list(frame.columns) == list(range(frame.shape[1]))
    if is_unnamed and is_alone:
        check_width(frame.shape[1], parsing.vectors[0])
    if is_unnamed or flat.vectors[0].name in frame.columns:
        return frame, flat
    parts = []
    for at, style in zip(_places(frame, parsing), parsing.attributes, strict=True):
        column = frame.iloc[:, at]
        if style.kind == VECTOR:
            parts.append(as_columns(_vectors(column, style), style.name, frame.index))
        else:
            parts.append(column.to_frame(style.name))
    return side_by_side(parts), flat


@lru_cache(maxsize=4)
def _flattened(parsing: Parsing) -> Parsing:
    styles = []
    for style in parsing.attributes:
        names = component_names(style.name, style.width)
        styles += [Style(name=name, kind=VECTOR) for name in names] or [style]
    return replace(parsing, attributes=tuple(styles), order=())


def _as_one_column(queries: Any, name: str) -> pd.DataFrame | None:
    """Return a text, a list of texts or a Series as a frame; None for anything else."""
    cells = [queries] if isinstance(queries, str) else queries
    if not (isinstance(cells, list | tuple) or len(getattr(cells, "shape", ())) == 1):
        return None
    is_a_column = isinstance(cells, pd.Series) or any(isinstance(each, str) for each in cells)
    return pd.DataFrame({name: pd.Series(list(cells), dtype=object)}) if is_a_column else None


def _vectors(column: pd.Series, style: Style) -> Array:
    if style.model is not None and not holds_vectors(column):
        texts = [as_text(as_value(each)) for each in column]
        return embedded_alike(texts, style, uses_cache=False)
    values = stacked(map(numbers_in, column), len(column), style.name)
    check_width(values.shape[1], style)
    return values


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
        if style.kind == VECTOR:
            continue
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
    grid = Cells(columns=[cells], lines=np.arange(len(values)), unit="row {}")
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
