"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files declare."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np

from cbr.arrays import Floats
from cbr.errors import InputError

# Java starts the century of a two-digit year 80 years ago. A file must not change with the clock.
_FIRST_SHORT_YEAR = 1946
# strptime knows only the zones of the computer that it runs on.
_ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 100, "BST": 100, "CET": 100, "CEST": 200}
_ZONES |= {"EET": 200, "EEST": 300, "MSK": 300, "IST": 530, "SGT": 800, "HKT": 800, "JST": 900}
_ZONES |= {"KST": 900, "AEST": 1000, "AEDT": 1100, "NZST": 1200, "NZDT": 1300, "BRT": -300}
_ZONES |= {"EDT": -400, "EST": -500, "CDT": -500, "CST": -600, "MDT": -600, "MST": -700}
_ZONES |= {"PDT": -700, "PST": -800, "AKST": -900, "HST": -1000}
_ZONE = re.compile(rf"(?:GMT|UTC)(?=[+-])|(?<![A-Z])({'|'.join(_ZONES)})(?![A-Z])")
_WHOLE_HOURS = re.compile(r"([+-]\d\d)$")
_PIECE = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|%")
# By letter, what one to four of it stand for. The last stands for any more.
_DIRECTIVES: dict[str, tuple[str, ...]] = dict.fromkeys("yY", ("%y", "%y", "%Y"))
_DIRECTIVES |= dict.fromkeys("zZX", ("%z",))
_DIRECTIVES |= dict.fromkeys("ML", ("%m", "%m", "%b", "%B")) | {"E": ("%a", "%a", "%a", "%A")}
_DIRECTIVES |= {"d": ("%d",), "D": ("%j",), "u": ("%u",), "G": ("AD",), "a": ("%p",)}
_DIRECTIVES |= {"H": ("%H",), "k": ("%H",), "h": ("%I",), "K": ("%H",), "m": ("%M",)}
_DIRECTIVES |= {"s": ("%S",), "S": ("%f",)}
# Java reads either form where a pattern has one.
_OTHER_FORMS = (("%y", "%Y"), ("%b", "%B"), ("%B", "%b"), ("%a", "%A"), ("%A", "%a"))


def dates_by_pattern(pattern: str, values: Iterable[str]) -> Floats:
    """Read dates as seconds since 1970, in UTC unless they name a zone. The rest become NaN."""
    forms = [_PIECE.sub(_translated, pattern)]
    if "%y" not in forms[0].lower():
        return dates_by_pattern(f"{pattern} yyyy", (f"{value} 1970" for value in values))
    for one, other in _OTHER_FORMS:
        forms += [each.replace(one, other) for each in forms if one in each]
    if "k" in pattern:  # Its midnight is 24.
        forms += [each.replace("%H", "24") for each in forms]
    return np.array([_seconds(value, forms) for value in values], dtype=np.float64)


def _translated(piece: re.Match[str]) -> str:
    if piece[2] is None:  # Quoted text, where '' is a quote.
        literal = piece[0] if piece[1] is None else piece[1].replace("''", "'") or "'"
        return literal.replace("%", "%%")
    if piece[2] not in _DIRECTIVES:
        raise InputError(
            f"The date pattern {piece.string!r} has {piece[0]!r}, which is not supported. Write "
            "the dates as yyyy-MM-dd, or give --ignore for that attribute."
        )
    return _DIRECTIVES[piece[2]][: len(piece[0])][-1]


def _seconds(value: str, forms: list[str]) -> float:
    if "%z" in forms[0]:
        value = _ZONE.sub(lambda zone: f"{_ZONES[zone[1]]:+05d}" if zone[1] else "", value)
        value = _WHOLE_HOURS.sub(r"\g<1>00", value)
    for form in forms:
        try:
            moment = datetime.strptime(value, form)
        except (ValueError, re.error):
            continue
        if "%y" in form:
            moment = moment.replace(_FIRST_SHORT_YEAR + (moment.year - _FIRST_SHORT_YEAR) % 100)
        if "%p" in form and "%H" in form and "PM" in value.upper():  # K counts from 0 to 11.
            moment = moment.replace(hour=moment.hour % 12 + 12)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.nan
