"""Numbers and dates as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats

# What stands for a missing value among numbers or dates, in lower case.
NO_NUMBER = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<null>", "<na>", "none"}
    | {"missing", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "\\n", "\N{EN DASH}"}
)
_STYLES = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"  # noqa: RUF001
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?|[+-]?∞",
        re.IGNORECASE,
    )
    for mark, group in ((".", ","), (",", "."))
}
_WITH_UNIT = re.compile(r"([$€£¥] ?)?([+-]?[\d.,' ]*\d)( ?[%$€£¥°]\D{0,2}| [^\d\s]{1,10})?")
_LIKE_A_DATE = re.compile(r"(?:\d{1,4}[-./ ]\w{1,9}[-./ ]|[^\W\d]{3,9} \d\d?, )\d{1,4}(?:[T ].*)?")
_DAYS = ["%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y"]
_DAYS += ["%m/%d/%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def tidy(cell: str) -> str:
    """Return a cell without stray spaces, and with each accent spelled one way."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\0", " ").strip()


def plain_numbers(cells: Array) -> Floats | None:
    """Return cells that are all numbers as Python writes them, or None. This is the fast path."""
    with suppress(ValueError, TypeError):
        numbers = cells.astype(np.float64)
        if "_" not in "".join(filter(None, cells)):  # Python would read 1_2 as 12.
            return numbers
    return None


def is_number(cell: str) -> bool:
    """Say whether a tidy cell is a number in any style."""
    bare = _bare(cell)
    if unit := _WITH_UNIT.fullmatch(bare):
        bare = unit[2]
    return any(style.fullmatch(bare) for style in _STYLES.values())


def is_date(cell: str) -> bool:
    """Say whether a tidy cell has the shape of a date."""
    return _LIKE_A_DATE.fullmatch(cell) is not None


def without_unit(values: Iterable[str]) -> tuple[list[str], str]:
    """Take off a unit or currency sign that every number carries, and return it too."""
    bare = [_bare(value) for value in values]
    matches = [_WITH_UNIT.fullmatch(value) for value in bare]
    units = {f"{match[1] or ''}{match[3] or ''}".strip() for match in matches if match}
    if len(units) != 1:
        return bare, ""
    return [m[2] if m else value for m, value in zip(matches, bare, strict=True)], units.pop()


def numbers_with(mark: str, values: list[str]) -> Floats:
    """Read numbers with this decimal mark. Anything else becomes NaN."""
    style = _STYLES[mark]
    spelling = str.maketrans({**dict.fromkeys(".,' ’"), mark: ".", "∞": "inf"})  # noqa: RUF001
    return np.array(
        [float(v.translate(spelling)) if style.fullmatch(v) else np.nan for v in values]
    )


def decimal_marks(values: Iterable[str]) -> set[str]:
    """Return the decimal marks that some of the values cannot be read without."""
    fits = ([mark for mark in _STYLES if _STYLES[mark].fullmatch(value)] for value in values)
    return {marks[0] for marks in fits if len(marks) == 1}


def dates_in(form: str, values: Iterable[str]) -> Floats:
    """Read dates in one format, as seconds. Anything else becomes NaN."""
    try:
        moments = pd.to_datetime(pd.Series(values), format=form, errors="coerce", utc=True)
    except (ValueError, re.error):
        return np.full(len(list(values)), np.nan)
    return np.array((moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), float)


def date_readings(values: list[str]) -> list[Floats]:
    """Return the readings that understand the most values. More than one is an ambiguity."""
    sample = list(filter(is_date, values))[:5]
    forms = ["ISO8601", *map("".join, product(_DAYS, _TIMES))]
    readings = [dates_in(f, values) for f in forms if np.isfinite(dates_in(f, sample)).any()]
    most = max((np.isfinite(each).sum() for each in readings), default=0)
    best = {each.tobytes(): each for each in readings if np.isfinite(each).sum() == most}
    return list(best.values())


def _bare(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
