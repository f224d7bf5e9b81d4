"""New cases, coded as the remembered ones are."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.containers import keys_of
from cbr.cases.dependence import as_groups, as_times
from cbr.cases.schema import Coded
from cbr.cases.table import Table
from cbr.cases.targets import as_labels, check_classes
from cbr.errors import InputError
from cbr.files import Records
from cbr.solutions import Solutions


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """The labelled cases of a batch. Their schema has any new categories after the known ones."""

    cases: CaseBase
    rows: Ints  # Among all that were given, labelled or not.
    given: int
    ids: Array | None = None  # None to call the cases by their positions.
    name: str | None = None
    records: Records | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def first(cls, cases: CaseBase) -> Self:
        """Return the batch that settles the schema. A part of a case base counts from 0."""
        if not cases.solutions.are_scalar:
            raise InputError(
                "Updates are for classes and numbers. Keep all these cases in one file, and "
                "maintain it again when it has grown."
            )
        given = len(cases) + len(cases.unlabelled)
        rows = np.setdiff1d(np.arange(given), cases.unlabelled)
        only_number_rows = cases.ids.dtype.kind in "iu" and np.array_equal(cases.ids, cases.rows)
        return cls(
            cases=cases,
            rows=rows if len(rows) == len(cases) else np.arange(len(cases)),
            given=given,
            ids=None if only_number_rows else cases.ids,
        )

    @classmethod
    def later(cls, known: CaseBase, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Return a case base, or labels with their attributes, in the coding of known cases."""
        if isinstance(X, CaseBase):
            if X.task != known.task:
                raise InputError(f"These cases are for {X.task}, and the others for {known.task}.")
            coded = cls.later(known, X.table.decoded(), X.labels, X.groups, X.times)
            return replace(cls.first(X), cases=coded.cases, notes=coded.notes)
        labels, schema = as_labels(y, keys_of(X)), known.table.schema
        rows = X if isinstance(X, Coded) else schema.code(X, known.table.sample, is_batch=True)
        if isinstance(X, pd.DataFrame) and X.shape[1] > len(schema.names):
            extra = next((each for each in X if str(each) not in schema.names), None)
            raise InputError(
                f"The batch has a column {extra!r} that the case base lacks. Leave it out."
            )
        if len(labels) != len(rows):
            raise InputError(
                f"There are {len(labels)} labels for {len(rows)} cases. Give one each."
            )
        if not (present := ~pd.isna(labels)).any():
            raise InputError("No case of the batch has a label, so there is nothing to learn.")
        cases = CaseBase(
            Table(rows.values[present].astype(known.values.dtype, copy=False), rows.schema),
            solutions_like(known, labels[present]),
            known.metric,
            groups=None if groups is None else as_groups(groups, keys_of(X), present)[present],
            times=None if times is None else as_times(times, None, present)[present],
        )
        notes = tuple(rows.cautions)
        return cls(cases=cases, rows=np.flatnonzero(present), given=len(labels), notes=notes)

    def __len__(self) -> int:
        return len(self.rows)

    def called(self, ids: Any) -> Self:
        """Return the batch with these ids, one for each case that was given, or with none."""
        if ids is not None and len(ids := as_labels(ids)) != self.given:
            raise InputError(f"There are {len(ids)} ids for {self.given} cases.")
        return replace(self, ids=None if ids is None else ids[self.rows])


def solutions_like(known: CaseBase, labels: Array) -> Solutions:
    """Return labels as solutions. One that is written like a known class is that class."""
    kind = type(known.solutions)
    if not kind.has_classes:
        return kind.read(labels, np.ones(len(labels), dtype=bool), None)
    classes = set(known.classes.tolist())
    if labels.dtype == known.labels.dtype != object and classes.issuperset(labels.tolist()):
        return kind(np.array(labels))
    schema, codes = known.schema.with_labels(labels)
    if any(isinstance(each, float) and each % 1 for each in set(schema.target.codes) - classes):
        check_classes(labels)
    return kind(schema.target.as_labels(codes))
