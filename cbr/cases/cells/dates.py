"""Dates and times as people write them. Each becomes seconds since 1970, or since midnight."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from cbr.arrays import Array, Floats, Mask
from cbr.cases.cells.text import matching

ISO, CLOCK = "ISO8601", "clock"

_WORD = "[A-Za-z]{3,9}"
_CLOCK = r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AaPp])[Mm])?"
_DAY = rf"(?:\d{{1,4}}[-./ ]\w{{1,9}}[-./ ]|{_WORD} \d\d?,? )\d{{1,4}}"
_SHAPES = [
    rf"(?:{_WORD}, )?{_DAY}(?:(?:[T ]|, ).*)?",
    r"\d{8}T\d{4}.{0,16}",
    rf"{_WORD} {_WORD} [ \d]\d \d\d:\d\d:\d\d \d{{4}}",
    rf"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d|{_WORD}(?:[- ]\d{{4}}|-\d\d)",
    _CLOCK,
]
_LIKE_A_DATE = re.compile("|".join(_SHAPES))
_FULL_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_DAYS = [
    *("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d %b %Y", "%d %B %Y", "%d %b %y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%a, %d %b %Y", "%A, %B %d, %Y", "%a %b %d %H:%M:%S %Y"),
    *("%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y"),
]
_TIMES = [" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S.%f", ", %H:%M"]
_TIMES += [", %H:%M:%S", ", %I:%M:%S %p", " %H:%M:%S %z", " %H:%M:%S GMT"]
_TRIAL = 5


def is_date(cell: str) -> bool:
    """Say whether a tidy cell has the shape of a date or a time."""
    return _LIKE_A_DATE.fullmatch(cell) is not None


def are_dates(texts: pa.Array) -> Mask:
    """Say which tidy texts have the shape of a date or a time."""
    return matching(texts, _LIKE_A_DATE.pattern)


def likely_formats(values: Iterable[str]) -> list[str]:
    """Return the formats that fit one of the first few dates."""
    dates = [value for value in values if is_date(value)]
    local = [value for value in dates if not _FULL_ISO.match(value)]
    sample = np.array((local or dates)[:_TRIAL], dtype=object)
    formats = [ISO, CLOCK, *_DAYS] if local else [ISO]
    fitting = [each for each in formats if np.isfinite(dates_in(each, sample)).any()]
    return fitting or [ISO]


def best_readings(formats: Sequence[str], values: Array) -> dict[str, Floats]:
    """Return the readings that understand the most values, by their formats."""
    readings = {each: or_else_iso(dates_in(each, values), values) for each in formats}
    most = max(np.isfinite(reading).sum() for reading in readings.values())
    return {each: read for each, read in readings.items() if np.isfinite(read).sum() == most}


def dates_in(form: str, values: Array) -> Floats:
    """Read dates in one format, each with or without a time. Anything else becomes NaN."""
    if form == CLOCK:
        return _clock_times(values)
    seconds = _seconds(form, values)
    if form == ISO or "%d" not in form or "%H" in form:
        return seconds
    has_time = np.array([":" in value for value in values], dtype=bool)
    for time in _TIMES:
        if (unread := has_time & np.isnan(seconds)).any():
            seconds[unread] = _seconds(form + time, values[unread])
    return seconds


def or_else_iso(seconds: Floats, values: Array) -> Floats:
    """Fill in the unread dates that are like 2024-01-31, which mean the same in any column."""
    unread = [at for at in np.flatnonzero(np.isnan(seconds)) if _FULL_ISO.match(values[at])]
    if unread:
        seconds[unread] = _seconds(ISO, values[unread])
    return seconds


def _seconds(form: str, values: Array) -> Floats:
    texts = pd.Series(values, dtype=object)
    texts = texts.mask(texts.isin(["now", "today"]))  # pandas reads these in any format.
    moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return np.array((moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), float)


def _clock_times(values: Array) -> Floats:
    """Read times of day, and durations such as 26:30:00."""
    matches = [re.fullmatch(_CLOCK, value) for value in values]
    any_seconds = any(match and match[3] for match in matches)
    seconds = np.full(len(values), np.nan)
    for at, match in enumerate(matches):
        if match is None:
            continue
        hours, minutes, rest, half = int(match[1]), int(match[2]), match[3], match[4]
        if hours > 24 and any_seconds and not rest:  # 59:30 beside 1:02:03 is minutes.
            continue
        if half:
            hours = hours % 12 + 12 * (half in "Pp")
        seconds[at] = 3600 * hours + 60 * minutes + float((rest or "0").replace(",", "."))
    return seconds
