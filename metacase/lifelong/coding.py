"""The columns, categories and classes that a maintainer knows, and new cases in that coding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases import targets
from cbr.cases.casebase import CaseBase
from cbr.cases.schema import Coded, Schema
from cbr.cases.table import Table
from cbr.cases.targets import REGRESSION
from cbr.reasoners.records import as_classes
from metacase.lifelong.memory import Memory


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    """A category or a class is coded by its place in a list, and a new one joins the end."""

    task: str
    schema: Schema

    @classmethod
    def of(cls, cases: CaseBase) -> Self:
        """Return the coding of a case base's ``values`` and ``targets``."""
        return cls(task=cases.task, schema=cases.schema)

    @property
    def numeric(self) -> bool:
        """Whether the targets are numbers."""
        return self.task == REGRESSION

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column of values."""
        return self.schema.names

    @property
    def categories(self) -> tuple[pd.Index | None, ...]:
        """Each column's categories, or None for a numeric one."""
        return self.schema.categories

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes, in the order of their codes."""
        return tuple(self.schema.target.codes)

    def with_values(self, X: Any, is_batch: bool = False) -> tuple[Self, Floats]:
        """Return the coding with any new categories, and the values of some cases."""
        if not isinstance(X, Coded):
            X = self.schema.code(
                X.table.decoded() if isinstance(X, CaseBase) else X, is_batch=is_batch
            )
        X.warn()
        return replace(self, schema=replace(X.schema, target=self.schema.target)), X.values

    def with_targets(self, labels: Array) -> tuple[Self, Floats]:
        """Return the coding with any new classes, and the targets of labels that have no gap."""
        if self.numeric:
            return self, targets.as_numbers(labels)
        schema, codes = self.schema.with_labels(labels)
        new = list(schema.target.codes)[len(self.classes) :]
        if any(isinstance(each, float) and each % 1 != 0 for each in new):
            targets.check_classes(labels)
        return replace(self, schema=schema), codes

    def labels_of(self, coded: Floats) -> Array:
        """Return targets in the user's own spelling."""
        return self.schema.target.as_labels(coded)

    def case_base(self, memory: Memory) -> CaseBase:
        """Return remembered cases as a case base, under the default metric."""
        labels = self.labels_of(memory.targets)
        solutions = labels if self.numeric else as_classes(labels)
        return CaseBase(
            Table(memory.values, self.schema), solutions, "heom", self.task, ids=memory.ids
        )

    def pruned(self, values: Floats, fixed: Mapping[int, int]) -> tuple[Self, Floats]:
        """As ``Schema.pruned``."""
        schema, values = self.schema.pruned(values, fixed)
        return replace(self, schema=schema), values
