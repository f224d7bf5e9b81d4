"""Attributes that name the cases, and do not describe them."""

import re

import numpy as np

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.checks.sample import Sample

_NAMED_AS_ID = re.compile(r"(?i:(.*[\W_])?(id|key|code|no|nr|number))|.*[a-z](ID|Id|No|Number)")
_FEWEST_NAMES = 20
_CASES_TO_A_NAME = 2.5  # At most, on average. Surnames repeat a little.
_NEARLY_UNIQUE = 0.9
_MOST_MISSING = 0.1
# Measurements that are one step apart so often would be equal about half as often.
_FEWEST_SINGLE_STEPS, _TIES_TO_A_STEP = 15, 0.1
_LONG_CODE = 7  # Digits.
_UNEVENNESS = 1.7  # The Kolmogorov-Smirnov statistic that 1% of even spreads pass.


def acts_as_id(cases: CaseBase, records: Ints, sample: Sample, at: int) -> bool:
    """Say whether an attribute is a name, a counter or a code that hardly any two cases share."""
    least_share = 1 / _CASES_TO_A_NAME if sample.nominal[at] else _NEARLY_UNIQUE
    in_sample = sample.sizes_of_values[0][at]
    if not sample.could_be_codes[at] or in_sample < max(_FEWEST_NAMES, least_share * len(sample)):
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
    is_named = _NAMED_AS_ID.fullmatch(cases.table.names[at][-100:]) is not None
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
