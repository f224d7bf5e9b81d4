"""Finding a case base's columns among those of its queries, and reading them as it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.cells.column import NOMINAL, Column
from cbr.cases.cells.quantities import Parsed
from cbr.cases.cells.spelling import OTHER, Speller
from cbr.cases.cells.text import Distinct, tidy
from cbr.errors import InputError
from cbr.files.parsing import Parsing, Style, repeats

_MOST_NAMED = 8


@dataclass(frozen=True)
class Places:
    """Where the case base's columns are among the queries'. None is a column that is not there."""

    attributes: list[int | None]
    target: int | None
    id: int | None


def places_by_name(parsing: Parsing, names: Sequence[str]) -> Places:
    """Match columns by name, in any order."""
    found = {key: at for at, key in enumerate(zip(names, repeats(names), strict=True))}

    def place(style: Style) -> int | None:
        at = found.get((style.name, style.repeat))
        return found.get((tidy(style.name), style.repeat)) if at is None else at

    return Places(
        attributes=[place(style) for style in parsing.attributes],
        target=place(parsing.target) if parsing.target else None,
        id=found.get((parsing.id, 0)) if parsing.id else None,
    )


def places_by_position(parsing: Parsing, width: int) -> Places:
    """Match columns with no names: all of the case base's, or those but the target, or fewer."""
    target = parsing.target.name if parsing.target else ""
    attributes = [style.name for style in parsing.attributes]
    filled = [name for name in parsing.order if name is not None]
    layouts: list[Sequence[str | None]] = []
    for order in (parsing.order, filled):
        layouts += [order, [name for name in order if name != target]]
    for layout in [*layouts, attributes]:
        if len(layout) == width:
            found: Mapping[str | None, int] = {name: at for at, name in enumerate(layout)}
            return Places(
                attributes=[found[name] for name in attributes],
                target=found.get(target),
                id=found.get(parsing.id) if parsing.id else None,
            )
    raise InputError(
        f"It has {width} columns. The case base has no header, so give its {len(filled)} columns "
        f"in their order, or {len(filled) - 1} without the target."
    )


def check_complete(parsing: Parsing, places: Places, names: Sequence[str]) -> list[int]:
    """Return the place of each attribute, or name those that are not there."""
    pairs = zip(parsing.attributes, places.attributes, strict=True)
    lacking = [style.name for style, at in pairs if at is None]
    if not lacking:
        return [at for at in places.attributes if at is not None]
    if parsing.order:
        raise InputError(
            "Its columns have names, and the case base's have none. Leave out the header."
        )
    taken = {*places.attributes, places.target, places.id}
    spare = {name.casefold(): name for at, name in enumerate(names) if at not in taken}
    close = get_close_matches(lacking[0].casefold(), spare, n=1) or list(spare)[: len(spare) == 1]
    listed = ", ".join(map(repr, lacking[:_MOST_NAMED])) + ", ..." * (len(lacking) > _MOST_NAMED)
    hint = f" If {spare[close[0]]!r} is {lacking[0]!r}, rename it." if close else ""
    raise InputError(
        f"It lacks the case base's column{'s' * (len(lacking) > 1)} {listed}. Columns are matched "
        f"by name, and a cell may be empty.{hint}"
    )


def speller_for(style: Style, parsing: Parsing) -> Speller:
    """Return what turns cells into the categories of a column."""
    return Speller(style.spellings, style.type, [*style.missing, *parsing.missing])


def categories_as_decided(column: Column, style: Style, parsing: Parsing) -> Parsed:
    """Read a column of a file as the case base's categories."""
    if style.type == OTHER:
        raise InputError(
            f"The categories of {style.name!r} are Python objects, which no file can hold. Give "
            "the queries as a DataFrame."
        )
    speller, distinct = speller_for(style, parsing), Distinct(column.text(), verbatim=True)
    was_typed = column.plain is not False and column.kind != NOMINAL
    found = [
        None if tidy(cell) in column.missing else speller.category(cell, was_typed)
        for cell in distinct.values
    ]
    codes, categories = pd.factorize(np.array(found, dtype=object))
    values = np.where(codes < 0, np.nan, codes)[distinct.codes]
    return Parsed(style, values, pd.Index(categories, dtype=object))


def typed_alike(labels: Array, style: Style) -> Array:
    """Return labels that are numbers or truths in an array of that type, if none is missing."""
    if style.type in ("integer", "float", "boolean") and not pd.isna(labels).any():
        return pd.Series(labels).infer_objects().to_numpy()
    return labels
