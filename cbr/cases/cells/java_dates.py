"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files declare."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from cbr.arrays import Floats
from cbr.errors import InputError

# Java starts the century of a two-digit year 80 years ago. A file must not change with the clock.
_FIRST_SHORT_YEAR = 1946
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONES: dict[str, float] = {"Z": 0, "UTC": 0, "GMT": 0}
_ZONES |= {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2}
_ZONES |= {"EET": 2, "EEST": 3, "MSK": 3, "IST": 5.5, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9}
_ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5}
_ZONES |= {"CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKST": -9, "HST": -10}
_PIECE = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
_NUMBERS = "yYMLdDHkKhmsSu"
_WORDS = {"M": "[A-Za-z]+", "L": "[A-Za-z]+", "E": "[A-Za-z]+", "a": "[AP]M", "G": "AD"}
_WORDS |= dict.fromkeys("zZX", r"[A-Z]*(?:[+-]\d\d?(?::?\d\d)?)?")
_RANGES = {"H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12), "D": (1, 366)}


def dates_by_pattern(pattern: str, values: Iterable[str]) -> Floats:
    """Read dates as seconds since 1970, in UTC unless they name a zone. The rest become NaN."""
    expression, fields = _compiled(pattern)

    def seconds(value: str) -> float:
        if match := expression.fullmatch(value):
            with suppress(ValueError, KeyError, OverflowError):
                return _moment(dict(zip(fields, match.groups(), strict=True))).timestamp()
        return np.nan

    return np.array([seconds(value) for value in values], dtype=np.float64)


def _compiled(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    pieces = [match[0] for match in _PIECE.finditer(pattern)]
    parts, fields = [], []
    for piece, following in zip(pieces, [*pieces[1:], " "], strict=False):
        if not (piece[0].isascii() and piece[0].isalpha()):
            literal = piece[1:-1].replace("''", "'") or "'" if piece[0] == "'" else piece
            parts.append(re.escape(literal))
            continue
        if _is_number(piece):  # Its length counts only where another number follows at once.
            parts.append(rf"(\d{{{len(piece)}}})" if _is_number(following) else r" *(\d{1,9})")
        elif piece[0] in _WORDS:
            parts.append(f"({_WORDS[piece[0]]})")
        else:
            raise InputError(
                f"The date pattern {pattern!r} has {piece!r}, which is not supported. Write the "
                "dates as yyyy-MM-dd, or give --ignore for that attribute."
            )
        fields.append(piece)
    return re.compile("".join(parts), re.IGNORECASE), fields


def _is_number(piece: str) -> bool:
    return piece[0] in _NUMBERS and not (piece[0] in "ML" and len(piece) > 2)


def _moment(fields: dict[str, str]) -> datetime:
    numbers, offset, afternoon = {}, timedelta(), False
    for piece, text in fields.items():
        letter = {"Y": "y", "L": "M"}.get(piece[0], piece[0])
        if letter == "y" and len(piece) <= 2 and len(text) == 2:
            numbers["y"] = _FIRST_SHORT_YEAR + (int(text) - _FIRST_SHORT_YEAR) % 100
        elif _is_number(piece):
            numbers[letter] = int(text)
        elif letter == "M":
            numbers["M"] = _MONTHS.index(text[:3].lower()) + 1
        elif letter == "a":
            afternoon = text.upper() == "PM"
        elif letter in "zZX":
            offset = _offset(text.upper())
    if any(not low <= numbers.get(each, low) <= high for each, (low, high) in _RANGES.items()):
        raise ValueError("A field is out of range.")
    of_half_day = numbers.get("h", numbers.get("K", 0)) % 12 + 12 * afternoon
    moment = datetime(
        year=numbers.get("y", 1970),
        month=numbers.get("M", 1),
        day=numbers.get("d", 1),
        hour=numbers.get("H", numbers.get("k", of_half_day)) % 24,
        minute=numbers.get("m", 0),
        second=numbers.get("s", 0),
        microsecond=1000 * numbers.get("S", 0),
        tzinfo=UTC,
    )
    if "D" in numbers:
        moment = moment.replace(month=1, day=1) + timedelta(days=numbers["D"] - 1)
    return moment - offset


def _offset(zone: str) -> timedelta:
    match = re.fullmatch(r"(?:GMT|UTC)?([+-])(\d\d?)(?::?(\d\d))?", zone)
    if match is None:
        return timedelta(hours=_ZONES[zone])
    return int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
