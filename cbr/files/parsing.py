"""The decisions made in reading a case base, kept so that its queries are read in the same way.

They are stored as plain JSON, in which a field at its default is left out. The keys are described
in docs/reference/files.md.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, VECTOR
from cbr.cases.cells.dates import CLOCK, ISO
from cbr.cases.cells.spelling import OTHER, TEXTUAL, Category, spellings_of
from cbr.cases.targets import CLASSIFICATION, REGRESSION
from cbr.cases.vectors import VectorColumn
from cbr.errors import InputError

VERSION = 1

Document: TypeAlias = dict[str, Any]
GivenParsing: TypeAlias = Mapping[str, Any] | str

_TYPES = {"string": TEXTUAL, "empty": TEXTUAL, "boolean": "boolean", "integer": "integer"}
_TYPES |= dict.fromkeys(["floating", "mixed-integer-float"], "float")
_DATES = {"datetime64", "datetime", "date", "period", "timedelta64", "timedelta", "time"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Style:
    """How one column is written."""

    name: str
    kind: str
    repeat: int = 0  # How many earlier columns have the same name.
    decimal: str | None = None  # None if nothing in the file told.
    thousands: str | None = None
    whole: bool = False  # Only noted beside a thousands separator.
    unit: str = ""
    limits: bool = False  # <0.05 counts as 0.05.
    formats: tuple[str, ...] = ()  # Of dates: several if nothing in the file told them apart.
    pattern: str | None = None  # Of dates, as ARFF declares it.
    missing: tuple[str, ...] = ()  # Besides the usual marks.
    spellings: tuple[Category, ...] = ()  # The categories that could be taken for others.
    type: str = TEXTUAL  # Of categories.
    width: int = 0  # Of vectors.
    model: str | None = None  # The sentence model that makes them of the column's texts.
    signature: tuple[float, ...] = ()  # By which that model is known again.


@dataclass(frozen=True, slots=True, kw_only=True)
class Parsing:
    """How a case base was read."""

    attributes: tuple[Style, ...]
    target: Style | None = None
    id: str | None = None
    order: tuple[str | None, ...] = ()  # Only with no header: each field's name, None if empty.
    missing: tuple[str, ...] = ()  # What the user called missing.
    encoding: str | None = None  # If the user named one.

    @classmethod
    def of(cls, given: GivenParsing) -> "Parsing":
        """Return what a document, or its JSON, records."""
        try:
            document = dict(json.loads(given) if isinstance(given, str) else given)
            version = document.pop("version")
            if version == VERSION:
                document["attributes"] = [_style_of(each) for each in document["attributes"]]
                if document.get("target"):
                    document["target"] = _style_of(document["target"])
                return cls(**_with_tuples(document))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The record of how the case base was read is damaged ({error}). Save it again."
            ) from error
        raise InputError(f"The case base was read in version {version} of the format. Upgrade.")

    @property
    def vectors(self) -> list[Style]:
        """The columns that hold vectors, or text that becomes them."""
        return [each for each in self.attributes if each.kind == VECTOR]

    def document(self) -> Document:
        """Return the record as plain dicts and lists."""
        return {"version": VERSION, **_plain(self)}


def parsing_for(
    names: Iterable[object],
    nominal_mask: Iterable[bool],
    *,
    categories: Sequence[Iterable[object] | None] | None = None,
    dates: Collection[str] = (),
    vectors: Sequence[VectorColumn] = (),
    target: str | None = None,
    classes: Iterable[object] = (),
    task: str = CLASSIFICATION,
) -> Document:
    """Return the parsing of a case base that was made in Python.

    ``categories`` and ``vectors`` are as in ``Table``; without the former, categories are taken to
    be text. ``dates`` names the numeric attributes that were dates or times. Attributes called 0,
    1, 2 and so on, as an array's are, have no names and go by position.
    """
    spelled = [str(name) for name in names]
    styles = []
    for at, (name, is_nominal) in enumerate(zip(spelled, nominal_mask, strict=True)):
        if is_nominal:
            known = None if categories is None else categories[at]
            styles.append(_nominal_style(name, () if known is None else known))
        elif name in dates:
            styles.append(Style(name=name, kind=DATE, formats=(ISO, CLOCK)))
        else:
            styles.append(Style(name=name, kind=NUMERIC))
    for name, first, width in reversed(vectors):
        styles[first : first + width] = [Style(name=name, kind=VECTOR, width=width)]
    aim = Style(name=target or "", kind=NUMERIC)
    if task != REGRESSION:
        aim = _nominal_style(aim.name, classes)
    is_unnamed = spelled == [str(at) for at in range(len(spelled))]
    order = (*spelled, aim.name) if is_unnamed else ()
    earlier = repeats(each.name for each in [*styles, aim])
    *attributes, aim = (replace(each, repeat=next(earlier)) for each in [*styles, aim])
    return Parsing(attributes=tuple(attributes), target=aim, order=order).document()


def parsing_of(cases: CaseBase, target: str | None = None) -> Document:
    """Return the parsing of any case base. ``target`` names the labels if it had no file."""
    if cases.parsing is not None:
        return json.loads(cases.parsing)
    records, dates = cases.records, []
    if isinstance(records, pd.DataFrame):
        kinds = {str(name): pd.api.types.infer_dtype(each) for name, each in records.items()}
        dates = [name for name, kind in kinds.items() if kind in _DATES]
    return parsing_for(
        cases.table.names,
        cases.table.nominal,
        categories=cases.table.categories,
        dates=dates,
        vectors=cases.table.vectors,
        target=target,
        classes=cases.classes,
        task=cases.task,
    )


def repeats(names: Iterable[str]) -> Iterator[int]:
    """Yield, for each name, how often it came before."""
    seen: Counter[str] = Counter()
    for name in names:
        yield seen[name]
        seen[name] += 1


def _nominal_style(name: str, categories: Iterable[object]) -> Style:
    known = [each.item() if isinstance(each, np.generic) else each for each in categories]
    scalars = [each for each in known if isinstance(each, str | int | float)]
    if len(scalars) < len(known):
        return Style(name=name, kind=NOMINAL, type=OTHER)
    type = _TYPES.get(pd.api.types.infer_dtype(scalars), TEXTUAL)
    spellings = spellings_of(scalars) if type == TEXTUAL else ()
    return Style(name=name, kind=NOMINAL, type=type, spellings=spellings)


def _style_of(document: Mapping[str, Any]) -> Style:
    return Style(**_with_tuples(document))


def _with_tuples(document: Mapping[str, Any]) -> Document:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in document.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Style | Parsing):
        given = ((each, getattr(value, each.name)) for each in fields(value))
        return {each.name: _plain(held) for each, held in given if held != each.default}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value
