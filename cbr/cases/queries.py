"""New cases, matched to a case base's attributes and coded as it codes them."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase, Split
from cbr.cases.table import as_frame
from cbr.errors import InputError
from cbr.files import parse_frame, parsing_of
from cbr.files.parsing import Parsing

_FEW_CELLS = 5000  # Up to so many, a loop in Python is quicker than pandas.
_LARGEST = 1e150


class QueryCoder:
    """Codes queries for one case base. Named columns go by name, and others by position."""

    def __init__(self, cases: CaseBase) -> None:
        self._cases, self._names = cases, list(cases.table.names)

    @cached_property
    def parsing(self) -> str:
        """How the case base was read, as JSON."""
        return json.dumps(parsing_of(self._cases))

    def encode(self, queries: Any) -> Floats:
        """Return queries as ``CaseBase.retrieve_values`` takes them."""
        cases = self._cases
        if not cases.measures_values:
            return cases.encode(queries.records if isinstance(queries, CaseBase) else queries)
        if self._has_vectors and not isinstance(queries, CaseBase):
            return cases.encode(parse_frame(queries, self.parsing))
        frame = queries.table.decoded() if isinstance(queries, CaseBase) else as_frame(queries)
        is_unnamed = _are_positions(frame.columns)
        by_position = is_unnamed or _are_positions(self._names)
        if by_position or list(frame.columns) == self._names:
            values = self._as_they_stand(frame)
            if values is not None:
                return values
        if by_position and cases.parsing is None:
            return cases.encode(frame)
        frame = frame.set_axis(range(frame.shape[1]), axis=1) if is_unnamed else frame
        return cases.encode(parse_frame(frame, self.parsing))

    def _as_they_stand(self, frame: pd.DataFrame) -> Floats | None:
        """Return a few queries that hold only ordinary numbers and known categories, or None."""
        if frame.shape[1] != len(self._names) or frame.size > _FEW_CELLS or self._has_traps:
            return None
        rows = frame.to_numpy(object).tolist()
        for row in rows:
            for at, (cell, codes) in enumerate(zip(row, self._codes, strict=True)):
                if type(cell) not in (str, int, float, bool):
                    return None
                if codes is not None:
                    row[at] = codes.get(cell)
                if row[at] is None or isinstance(row[at], str) or abs(row[at]) > _LARGEST:
                    return None
        return np.array(rows, dtype=np.float64).reshape(frame.shape)

    @cached_property
    def _codes(self) -> list[Mapping[object, int] | None]:
        return [
            None if known is None else {each: code for code, each in enumerate(known)}
            for known in self._cases.table.categories
        ]

    @cached_property
    def _has_vectors(self) -> bool:
        return bool(Parsing.of(self.parsing).vectors)

    @cached_property
    def _has_traps(self) -> bool:
        """Whether a number may mean something else: a gap, a date, or thousands."""
        parsing = json.loads(self.parsing)
        has_a_style = any(
            each.get("whole") or each.get("pattern") for each in parsing["attributes"]
        )
        return has_a_style or bool(parsing.get("missing"))


def with_test_cases(cases: CaseBase, test: CaseBase) -> Split:
    """Return the split that puts some test cases, which came from elsewhere, to all the cases."""
    if not isinstance(test, CaseBase):
        raise InputError(
            f"The test cases must be a CaseBase, not {type(test).__name__}. Make one with "
            "metacbr.CaseBase(X, y) or metacbr.read(path)."
        )
    if test.task != cases.task:
        raise InputError(f"The test cases are for {test.task}, and the cases for {cases.task}.")
    if cases.metric == "precomputed":
        raise InputError("A precomputed matrix has no distances to test cases. Give a function.")
    split = Split(cases, test, QueryCoder(cases).encode(test))
    if cases.solutions.has_classes and (split.truth < 0).all():
        raise InputError(
            f"No test case has a label of the case base: they look like {test.labels[0]!r}, and "
            f"its own like {cases.labels[0]!r}. Spell them alike."
        )
    return split


def _are_positions(names: Any) -> bool:
    return all(str(name) == str(at) for at, name in enumerate(names))
