"""A batch as the user gives it, checked and coded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases import targets
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from metacase.lifelong.coding import Coding


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """The labelled cases of a batch."""

    coding: Coding  # With the categories and classes that it brings.
    values: Floats
    targets: Floats
    rows: Ints  # Among all that were given, labelled or not.
    given: int
    ids: Array | None = None  # None to call the cases by their positions.
    name: str | None = None

    @classmethod
    def first(cls, cases: CaseBase) -> Self:
        """Return the batch that settles the coding."""
        given = len(cases) + len(cases.unlabelled)
        rows = _rows_of(cases)
        return cls(
            coding=Coding.of(cases),
            values=np.array(cases.values, dtype=np.float64),
            targets=np.array(cases.targets),
            rows=rows,
            given=given,
            ids=_own_ids(cases),
        )

    @classmethod
    def later(cls, coding: Coding, X: Any, y: Any, ids: Any = None) -> Self:
        """Return a batch of attributes and labels, or a case base, in a known coding."""
        if isinstance(X, CaseBase):
            if X.task != coding.task:
                raise InputError(f"These cases are for {X.task}, and the others for {coding.task}.")
            batch = cls.later(coding, X.table.decoded(), X.labels, _own_ids(X))
            return replace(batch, rows=_rows_of(X), given=len(X) + len(X.unlabelled))
        labels = targets.as_labels(y, keys_of(X))
        coding, values = coding.with_values(X, is_batch=True)
        if isinstance(X, pd.DataFrame) and X.shape[1] > len(coding.names):
            extra = next((each for each in X if str(each) not in coding.names), None)
            raise InputError(
                f"The batch has a column {extra!r} that the case base lacks. Leave it out."
            )
        if len(labels) != len(values):
            raise InputError(
                f"There are {len(labels)} labels for {len(values)} cases. Give one each."
            )
        rows = np.flatnonzero(~pd.isna(labels))
        if len(rows) == 0:
            raise InputError("No case of the batch has a label, so there is nothing to learn.")
        coding, coded = coding.with_targets(labels[rows])
        names = given_ids(X, ids, len(values))
        return cls(
            coding=coding,
            values=values[rows],
            targets=coded,
            rows=rows,
            given=len(values),
            ids=None if names is None else names[rows],
        )

    def __len__(self) -> int:
        return len(self.rows)

    def pins(self, pin: object) -> tuple[Mask, list[object]]:
        """Return what a mask of the batch pins, or else the ids that are to be pinned."""
        wanted = as_list(pin)
        if not wanted or not all(isinstance(each, bool | np.bool_) for each in wanted):
            return np.zeros(len(self), dtype=bool), wanted
        if len(wanted) not in (len(self), self.given):
            raise InputError(
                f"A mask of pinned cases needs one value for each of the {self.given}."
            )
        return np.array(wanted)[self.rows if len(wanted) == self.given else slice(None)], []


def as_list(ids: object) -> list[Any]:
    """Return one id, several or None as a list."""
    if ids is None:
        return []
    return [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else list(ids)


def keys_of(X: Any) -> Array | None:
    """Return the keys of a mapping of cases."""
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        return np.fromiter(X, dtype=object, count=len(X))
    return None


def given_ids(X: Any, ids: Any, size: int) -> Array | None:
    """Return the ids, else a mapping's keys, else a frame's index unless it only numbers rows."""
    if ids is None and isinstance(X, pd.DataFrame):
        only_numbers_rows = X.index.name is None and X.index.dtype.kind in "iu"
        ids = None if only_numbers_rows else X.index
    ids = keys_of(X) if ids is None else ids
    if ids is None:
        return None
    ids = targets.as_labels(ids).astype(object)
    if len(ids) != size:
        raise InputError(f"There are {len(ids)} ids for {size} cases.")
    return ids


def _rows_of(cases: CaseBase) -> Ints:
    """A part of a case base counts as a batch of its own."""
    rows = np.setdiff1d(np.arange(len(cases) + len(cases.unlabelled)), cases.unlabelled)
    return rows if len(rows) == len(cases) else np.arange(len(cases))


def _own_ids(cases: CaseBase) -> Array | None:
    only_numbers_rows = cases.ids.dtype.kind in "iu" and np.array_equal(cases.ids, cases.rows)
    return None if only_numbers_rows else cases.ids.astype(object)
