"""Numbers as people write them. The patterns suit both Python's ``re`` and Arrow's RE2."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Floats, Mask
from cbr.cases.cells.text import matching, stands_for_no_number

MARKS = (".", ",")
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_TRIAL = 50  # A cast that fails is slow, so it is tried on a few cells first.


def _style(mark: str) -> str:
    other = _OTHER_MARK[mark]
    thousands = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"(?:{thousands}{lakhs}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity)|∞)"


_STYLES = {mark: _style(mark) for mark in MARKS}
_ANY_STYLE = "|".join(_STYLES.values())
_NUMBER = re.compile(_ANY_STYLE)
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN)"
_AMOUNT = re.compile(
    rf"(?P<limit>[<>]=?|[≤≥])? ?(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}) ?)?"
    rf"(?P<digits>[+-]?[\d.,{_SPACERS}]*\d(?:[eE][+-]?\d+)?)(?P<minus>-(?=$| ))?"
    r"(?P<after> ?[%$€£¥°]\D{0,2}| [^\d\s]{1,10})?"
)
_IN_BRACKETS = re.compile(r"([^\d(-]{0,4})\(([^()+-]+)\)(\D{0,4})")
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *-|- +({_CURRENCY})")
_COULD_BE_AN_AMOUNT = r".{0,8}(?:\p{Nd}.{0,50}|-.{0,4})"


@dataclass(frozen=True)
class Amount:
    """A number, and what is written around it."""

    digits: str  # With its sign, still in the writer's style.
    unit: str = ""
    is_limit: bool = False  # As in <0.05.


def amount_in(cell: str) -> Amount | None:
    """Take a tidy cell apart, such as ``-$230.51``, ``(230.51)``, ``12 kg`` or ``<0.05``."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if not cell.isascii():
        cell = re.sub(r"\d", lambda digit: str(int(digit[0])), cell)
    if zero := _ACCOUNTING_ZERO.fullmatch(cell):
        return Amount("0", zero[1] or zero[2])
    if owed := _IN_BRACKETS.fullmatch(cell):
        cell = f"-{''.join(owed.groups())}"
    match = _AMOUNT.fullmatch(cell)
    if match is None or (match["minus"] and match["digits"].isdecimal()):  # 1- is a grade.
        return None
    digits = (match["minus"] or "") + match["sign"] + match["digits"]
    unit = f"{match['before'] or ''}{match['after'] or ''}".strip()
    return Amount(digits, unit, bool(match["limit"])) if _NUMBER.fullmatch(digits) else None


def is_number(cell: str) -> bool:
    """Say whether a tidy cell is a number in any style."""
    return _NUMBER.fullmatch(cell) is not None or amount_in(cell) is not None


class Amounts:
    """The amounts in some tidy texts. Where there is none, the digits are empty."""

    def __init__(self, texts: pa.Array) -> None:
        self.is_bare = matching(texts, _ANY_STYLE)
        self.digits: pa.Array = pc.if_else(self.is_bare, texts, "")
        self.units = np.where(self.is_bare, "", np.array(None))
        self.is_limit = np.zeros(len(texts), dtype=bool)
        if self.is_bare.all():
            return
        others = ~self.is_bare & matching(texts, _COULD_BE_AN_AMOUNT)
        found = [amount_in(text) for text in texts.filter(others).to_pylist()]
        digits = pa.array([each.digits if each else "" for each in found], pa.string())
        self.digits = pc.replace_with_mask(self.digits, others, digits)
        self.units[others] = [each and each.unit for each in found]
        self.is_limit[others] = [bool(each and each.is_limit) for each in found]

    def common_unit(self) -> str:
        """Return the unit or currency sign that every number carries, if there is one."""
        units = set(self.units) - {None}
        return units.pop() if len(units) == 1 else ""

    def digits_in(self, unit: str) -> pa.Array:
        """Return the digits of the amounts that are in this unit, or name none."""
        return pc.if_else((self.units == unit) | (self.units == ""), self.digits, "")


def plain_numbers(cells: pa.Array, mark: str = ".") -> Floats | None:
    """Return cells that are all bare numbers or missing, else None. This is the fast path."""
    if len(cells) > 4 * _TRIAL and plain_numbers(cells[:_TRIAL], mark) is None:
        return None
    if mark == ",":
        if pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _cast(cells)
    with suppress(pa.ArrowInvalid):
        cells = pc.ascii_trim_whitespace(cells)
        return _cast(pc.if_else(stands_for_no_number(cells), None, cells))
    return None


def numbers_with(mark: str, texts: pa.Array) -> Floats:
    """Read numbers with this decimal mark. Anything else becomes NaN."""
    texts = pc.if_else(matching(texts, _STYLES[mark]), texts, None)
    texts = pc.replace_substring_regex(texts, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
    return _cast(pc.replace_substring(pc.replace_substring(texts, mark, "."), "∞", "inf"))


def decimal_marks(texts: pa.Array) -> set[str]:
    """Return the decimal marks that some of the texts cannot be read without."""
    point, comma = (matching(texts, _STYLES[mark]) for mark in MARKS)
    needed = {".": point & ~comma, ",": comma & ~point}
    return {mark for mark in MARKS if needed[mark].any()}


def thousands_separator(mark: str, texts: pa.Array) -> str | None:
    """Return the first thousands separator in numbers with this decimal mark."""
    separators = (each for each in _OTHER_MARK[mark] + _SPACERS)
    return next((each for each in separators if pc.match_substring(texts, each).true_count), None)


def without_marks(cells: pa.Array, plain: Mask, power: int = 0) -> pa.Array:
    """Write the plain numbers, times a power of ten, so that either mark reads them: 15e-1."""

    def unmarked(cell: str) -> str:
        sign, digits, exponent = Decimal(cell).scaleb(power).as_tuple()
        if isinstance(exponent, str):  # Infinite, or not a number.
            return cell
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"

    rewritten = pa.array(map(unmarked, cells.filter(plain).to_pylist()), pa.string())
    return pc.replace_with_mask(cells, plain, rewritten)


def has_fraction(values: Floats) -> bool:
    """Say whether any number is not whole."""
    return bool(np.any(values > np.floor(values)))


def _cast(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
