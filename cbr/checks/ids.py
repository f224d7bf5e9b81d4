"""Columns that name the cases, and do not describe them.

A reader leaves out a column whose name and values both say so. Values alone earn only a caution.
"""

import re

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.cells.numbers import has_fraction
from cbr.checks.sample import Sample

_HASH_NAME = re.compile(
    r"(?i:(.*[\W_])?(hash|checksum|digest|fingerprint|md5|sha\d*|crc\d*))|.*[a-z]Hash"
)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*)|.*[a-z](ID|Id)")
_COUNTER_NAME = re.compile(
    r"(?i)index|idx|#|case|row|record|serial|obs|((case|row|record|serial)[\W_]?)?"
    r"(no\.?|nr\.?|number|num)"
)
_NUMBERED_NAME = re.compile(
    r"(?i:.*[\W_](no\.?|nr\.?|num|code|idx)|.*(number|nummer|#))|.*[a-z](No|Nr|Num|Code)\.?"
)
_LETTERS_READ = 100  # Of a name, from its end.
FEWEST_COUNTED = 10  # With fewer cases, any measurement may differ in all of them.
MANY_VALUES = 20
_LARGE_CODE = 1e5
_CASES_TO_A_NAME = 2.5  # At most, on average. Surnames repeat a little.
_NEARLY_UNIQUE = 0.9
_MOST_MISSING = 0.1
# Measurements that are one step apart so often would be equal about half as often.
_FEWEST_SINGLE_STEPS, _TIES_TO_A_STEP = 15, 0.1
_LONG_CODE = 7  # Digits.
_UNEVENNESS = 1.7  # The Kolmogorov-Smirnov statistic that 1% of even spreads pass.


def could_be_named(name: str) -> bool:
    """Say whether a name is one that ids have, as order_id, EmployeeNumber and input_hash are."""
    patterns = (_ID_NAME, _HASH_NAME, _COUNTER_NAME, _NUMBERED_NAME)
    return any(each.fullmatch(name[-_LETTERS_READ:]) for each in patterns)


def is_named_as_hash(name: str) -> bool:
    """Say whether a name is that of a checksum."""
    return _HASH_NAME.fullmatch(name[-_LETTERS_READ:]) is not None


def is_named_id(name: str, size: int, distinct: int, numbers: Floats | None) -> bool:
    """Say whether a column's values bear out its name. ``numbers`` is None if they are text."""
    name = name[-_LETTERS_READ:]
    if _ID_NAME.fullmatch(name) or is_named_as_hash(name):
        return 2 * distinct > size and (numbers is None or not has_fraction(numbers))
    if numbers is None or not (could_be_named(name) and are_whole(numbers)):
        return False
    are_enough = size >= FEWEST_COUNTED or _COUNTER_NAME.fullmatch(name) is not None
    return (distinct == size and are_enough) or are_large_codes(numbers, distinct)


def are_whole(numbers: Floats) -> bool:
    """Say whether every number is there, and whole."""
    return bool(np.isfinite(numbers).all()) and not has_fraction(numbers)


def are_large_codes(numbers: Floats, distinct: int) -> bool:
    """Say whether whole numbers are long, and nearly all different."""
    are_varied = distinct >= _NEARLY_UNIQUE * len(numbers) and len(numbers) > FEWEST_COUNTED
    return are_varied and bool(np.median(numbers) >= _LARGE_CODE)


def counts_up(numbers: Floats) -> bool:
    """Say whether whole numbers rise from each case to the next."""
    return len(numbers) >= MANY_VALUES and bool(np.all(np.diff(numbers) > 0)) and are_whole(numbers)


def acts_as_id(cases: CaseBase, records: Ints, sample: Sample, at: int) -> bool:
    """Say whether an attribute is a name, a counter or a code that hardly any two cases share."""
    least_share = 1 / _CASES_TO_A_NAME if sample.nominal[at] else _NEARLY_UNIQUE
    in_sample = sample.sizes_of_values[0][at]
    if not sample.could_be_codes[at] or in_sample < max(MANY_VALUES, least_share * len(sample)):
        return False
    if np.isnan(sample.values[:, at]).mean() > _MOST_MISSING:
        return False
    column = cases.values[records, at]
    column = column[~np.isnan(column)]
    distinct = np.unique(column)
    if len(distinct) < least_share * len(column):
        return False
    if sample.nominal[at]:
        return True
    name = cases.table.names[at]
    is_named = could_be_named(name) or name.lower() == "code"
    return is_named or _counts(distinct, len(column)) or _is_long_code(distinct)


def _counts(distinct: Floats, size: int) -> bool:
    """Say whether the numbers crowd together and yet avoid each other, as only a counter's do."""
    steps = np.diff(distinct)
    single_steps, ties = np.sum(steps == steps.min()), size - len(distinct)
    return bool(single_steps >= _FEWEST_SINGLE_STEPS and ties <= _TIES_TO_A_STEP * single_steps)


def _is_long_code(distinct: Floats) -> bool:
    """Say whether the numbers have many digits, all as many, and are spread evenly."""
    low, high = distinct[0], distinct[-1]
    if low < 10 ** (_LONG_CODE - 1) or len(f"{low:.0f}") != len(f"{high:.0f}"):
        return False
    if np.mean(distinct % 10 == 0) > 0.5:  # Round amounts, or dates in seconds.
        return False
    unevenness = np.abs((distinct - low) / (high - low) - np.linspace(0, 1, len(distinct))).max()
    return bool(unevenness * np.sqrt(len(distinct)) < _UNEVENNESS)
