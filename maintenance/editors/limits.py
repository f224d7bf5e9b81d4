"""Editors that refuse a large case base at once, and checks on the numbers that editors take."""

import math
from numbers import Real
from typing import ClassVar

from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from maintenance.editor import BuiltIn, EditorError, name_of

# For an editor that holds a number for every pair of cases: 200 MB of distances.
MOST_CASES_FOR_A_MATRIX = 5000
# For one that measures nearly every pair, with no search to spare it most of them.
MOST_CASES_FOR_ALL_PAIRS = 30_000


class Limited(BuiltIn):
    """One of our slow editors. It takes at most ``most_cases``, and runs only when it is named."""

    most_cases: ClassVar[int]

    def check_size(self, cases: CaseBase) -> None:
        """Refuse more cases than that."""
        if len(cases) > self.most_cases:
            raise EditorError(
                f"The editor {name_of(self)!r} takes at most {self.most_cases:,} cases, and there "
                f"are {len(cases):,}. Give it a sample, or choose another, such as compact."
            )


def positive_number(name: str, value: object) -> float:
    """Return a parameter as a float, or say that it must be above 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)
