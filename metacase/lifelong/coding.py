"""The columns, categories and classes that a maintainer knows, and new cases in that coding."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases import targets
from cbr.cases.casebase import CaseBase
from cbr.cases.cells.column import NUMERIC
from cbr.cases.table import Table, as_frame, make_table
from cbr.cases.targets import REGRESSION
from cbr.errors import InputError
from cbr.files import parse_frame, parsing_of
from cbr.files.parsing import Parsing
from cbr.reasoners.records import as_classes
from metacase.lifelong.memory import Memory

_LARGEST = 1e150  # As in a table.


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    """A category or a class is coded by its place in a list, and a new one joins the end."""

    task: str
    names: tuple[str, ...]
    categories: tuple[pd.Index | None, ...]
    classes: tuple[Any, ...]
    parsing: str  # How the first cases were read, as JSON.

    @classmethod
    def of(cls, cases: CaseBase) -> Self:
        """Return the coding of a case base's ``values`` and ``targets``."""
        return cls(
            task=cases.task,
            names=cases.table.names,
            categories=cases.table.categories,
            classes=() if cases.task == REGRESSION else tuple(cases.classes.tolist()),
            parsing=json.dumps(parsing_of(cases)),
        )

    @property
    def numeric(self) -> bool:
        """Whether the targets are numbers."""
        return self.task == REGRESSION

    def matched(self, X: Any) -> pd.DataFrame:
        """Return the attributes of some cases. Named columns go by name, and others by position."""
        X = X.table.decoded() if isinstance(X, CaseBase) else X
        if self._decided.vectors:
            return as_frame(parse_frame(X, self.parsing))
        frame = as_frame(X)
        if _are_positions(frame.columns) or _are_positions(self.names):
            if frame.shape[1] != len(self.names):
                raise InputError(
                    f"X has {frame.shape[1]} columns, but the case base has {len(self.names)}."
                )
            if self._is_plain:
                return frame
            frame = frame.set_axis(self.names, axis=1)
        return parse_frame(frame, self.parsing)

    def with_values(self, frame: pd.DataFrame) -> tuple[Self, Floats]:
        """Return the coding with any new categories, and the values of some matched attributes."""
        nominal = [at for at, known in enumerate(self.categories) if known is not None]
        if not nominal and (array := frame.to_numpy()).dtype.kind in "fiu":
            values = np.array(array, dtype=np.float64, order="C")
            if not (np.abs(values) > _LARGEST).any():
                return self, values  # Plain numbers need none of the slow work below.
        # A table finds a column by name first, so the names are made unlike any position.
        names = [f"{name} " if name.isdecimal() else name for name in self.names]
        table = make_table(frame.set_axis(names, axis=1), nominal)
        values, categories = np.asarray(table.values, dtype=np.float64), list(self.categories)
        for at in np.flatnonzero(table.nominal).tolist():
            known, found = categories[at], table.categories[at]
            if known is None or found is None:
                values[:, at] = self._as_numbers(frame.iloc[:, at], self.names[at])
                continue
            categories[at] = known = known.append(found[~found.isin(known)]).astype(object)
            codes = np.append(known.get_indexer(found), np.nan)
            values[:, at] = codes[np.nan_to_num(values[:, at], nan=-1).astype(np.int64)]
        return replace(self, categories=tuple(categories)), values

    def with_targets(self, labels: Array) -> tuple[Self, Floats]:
        """Return the coding with any new classes, and the targets of labels that have no gap.

        A label that is written like a known class, as 1 is like "1", is that class.
        """
        if self.numeric:
            return self, targets.as_numbers(labels)
        places, found = pd.factorize(labels)
        classes = list(self.classes)
        known = {key: code for code, each in enumerate(classes) for key in (str(each), each)}
        codes = []
        for label in found.tolist():
            codes.append(known.get(label, known.get(str(label), len(classes))))
            classes += [label] * (codes[-1] == len(classes))
        if any(isinstance(each, float) and each % 1 != 0 for each in classes[len(self.classes) :]):
            targets.check_classes(labels)
        coding = self if len(classes) == len(self.classes) else replace(self, classes=(*classes,))
        return coding, np.array(codes, dtype=np.float64)[places]

    def labels_of(self, coded: Floats) -> Array:
        """Return targets in the user's own spelling."""
        return coded if self.numeric else self._spellings[coded.astype(np.int64)]

    def case_base(self, memory: Memory) -> CaseBase:
        """Return remembered cases as a case base, under the default metric."""
        labels = self.labels_of(memory.targets)
        table = Table(memory.values, self.names, self.categories)
        solutions = labels if self.numeric else as_classes(labels)
        cases = CaseBase(table, solutions, task=self.task, ids=memory.ids)
        return cases.replace(parsing=self.parsing)

    def pruned(self, values: Floats, fixed: Mapping[int, int]) -> tuple[Self, Floats]:
        """Return the coding without the categories that no case has, and the values recoded.

        ``fixed`` says, by column, how many of the first categories must keep their codes.
        """
        values, categories = values.copy(), list(self.categories)
        for at, known in enumerate(categories):
            if known is not None:
                present = ~np.isnan(values[:, at])
                codes = values[present, at].astype(np.int64)
                used = np.union1d(np.arange(fixed.get(at, 0)), codes)
                categories[at], values[present, at] = known[used], used.searchsorted(codes)
        return replace(self, categories=tuple(categories)), values

    @cached_property
    def _decided(self) -> Parsing:
        return Parsing.of(self.parsing)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every attribute is a number that means just itself."""
        are_numbers = all(style.kind == NUMERIC for style in self._decided.attributes)
        return are_numbers and not self._decided.missing

    @cached_property
    def _spellings(self) -> Array:
        return pd.Series(self.classes, dtype=object).infer_objects().to_numpy()

    def _as_numbers(self, column: pd.Series, name: str) -> Floats:
        numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64)
        if (wrong := ~np.isfinite(numbers) & column.notna().to_numpy()).any():
            row = int(wrong.argmax())
            raise InputError(
                f"Attribute {name!r} holds numbers, but row {row} has {column.iloc[row]!r}. "
                "Correct it, or leave it empty."
            )
        return numbers


def _are_positions(names: Any) -> bool:
    return all(str(name) == str(at) for at, name in enumerate(names))
