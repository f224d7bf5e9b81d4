"""The cases that are remembered as evidence, whether or not they are served."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.cells.column import DATE
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.evaluation.ordering import class_turns
from cbr.files import Records
from cbr.similarity.metrics import METRICS
from maintenance.online.batch import Batch

# Ages are counted in steps. A batch is one step, or its share of one if it is smaller than this.
STEP = 100
_MOST_STEPS_IN_A_PAST = 10  # A first batch with times is a history, and counts as several steps.
_SAVED_FOR_EACH_CLASS = 10  # So that a rare class is not forgotten.
_GOLDEN_RATIO = (1 + 5**0.5) / 2
COLUMNS = ("positions", "ticks", "ranks", "pinned")


@dataclass(frozen=True, eq=False, kw_only=True)
class Memory:
    """Cases in order of arrival. A *row* is a place here, which changes as cases are forgotten."""

    cases: CaseBase
    positions: Ints  # Among all the cases that ever arrived.
    ticks: Ints  # When the case came, in hundredths of a step. A batch with no times comes at once.
    ranks: Ints  # The lower wins if two are equally near.
    pinned: Mask
    records: Records | None = None  # None until a batch comes from a file.

    def __len__(self) -> int:
        return len(self.positions)

    @classmethod
    def of(cls, batch: Batch, seen: int = 0, tick: int = 0) -> Self:
        """Return the cases of a batch that comes after so many others."""
        cases, size, positions = batch.cases, len(batch), seen + batch.rows
        ticks = np.full(size, min(size, STEP))
        if cases.times is not None:
            length = min(size, STEP if seen else STEP * _MOST_STEPS_IN_A_PAST)
            ticks = np.sort(cases.times).searchsorted(cases.times, "right") * length // size
        ids = (positions if batch.ids is None else batch.ids).astype(object)
        if pd.isna(ids).any():
            raise InputError("A case has no id. Give each case one.")
        if len(set(ids)) < size:
            repeated = ids[pd.Index(ids).duplicated()][0]
            raise InputError(f"Several cases of the batch have the id {repeated!r}. Rename them.")
        groups = None if cases.groups is None else cases.groups.astype(str).astype(object)
        return cls(
            cases=rebuilt(cases, ids=ids, groups=groups),
            positions=positions,
            ticks=tick + ticks,
            ranks=positions,
            pinned=np.zeros(size, dtype=bool),
            records=batch.records,
        )

    def take(self, rows: Ints) -> Self:
        """Return the cases in some ascending rows."""
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in COLUMNS}
        records = None if self.records is None else self.records.take(rows)
        return replace(self, cases=self.cases.take(rows), records=records, **columns)

    def followed_by(self, later: Self) -> Self:
        """Return these cases, and then others whose schema extends theirs."""
        old, new = self.cases, later.cases
        if known := set(new.ids.tolist()).intersection(old.ids.tolist()):
            raise InputError(
                f"The batch repeats {len(known):,} of the ids that were learned before, such as "
                f"{min(known, key=str)!r}. Give only new cases; to correct an old one, relabel it "
                "or retract it."
            )
        groups, records = None, None
        if old.groups is not None or new.groups is not None:
            groups = np.append(self._groups(), later._groups())
        if (form := later.records if self.records is None else self.records) is not None:
            records = form.take([]).joined(self._records()).joined(later._records())
        cases = rebuilt(
            old,
            table=Table(np.vstack([old.values, new.values]), new.table.schema),
            labels=joined_labels(old.labels, new.labels),
            ids=np.append(old.ids, new.ids),
            groups=groups,
        )
        columns = {name: np.append(getattr(self, name), getattr(later, name)) for name in COLUMNS}
        return type(self)(cases=cases, records=records, **columns)

    def having(self, ids: Collection[object]) -> Mask:
        """Return which cases have these ids, which may be given as text."""
        wanted = set(map(str, ids))
        if not wanted:
            return np.zeros(len(self), dtype=bool)
        return np.array([str(each) in wanted for each in self.cases.ids])

    def strays(self, ids: Collection[object]) -> list[str]:
        """Return those of some ids that no case has."""
        return sorted(set(map(str, ids)).difference(map(str, self.cases.ids))) if ids else []

    def marked(self, pin: Collection[Any], batch: Batch | None) -> Mask:
        """Return which cases some ids name, or a mask of the batch that came last."""
        if pin and batch is not None and all(isinstance(each, bool | np.bool_) for each in pin):
            if len(pin) not in (len(batch), batch.given):
                raise InputError(
                    f"A mask of pinned cases needs one value for each of the {batch.given}."
                )
            mask = np.array(pin)[batch.rows if len(pin) == batch.given else slice(None)]
            return np.append(np.zeros(len(self) - len(batch), dtype=bool), mask)
        if strays := self.strays(pin):
            raise InputError(f"Cannot pin {strays[0]!r}: no remembered case has that id.")
        return self.having(pin)

    @cached_property
    def ages(self) -> Floats:
        """How many steps ago each case came. The newest has age 0."""
        return (self.ticks.max() - self.ticks) / STEP

    def newest(self, count: int) -> Ints:
        """Return the ascending rows of so many of the newest cases."""
        return np.sort(self._oldest_first[-count:])

    def lasting(self, limit: int, held: Mask) -> Mask:
        """Return the ``limit`` cases to go on remembering.

        Those that are ``held`` come first, then the last few of each class, then the newest.
        """
        order = self._oldest_first[~held[self._oldest_first]]
        codes = self.cases.codes[order]
        is_saved = np.bincount(codes)[codes] - class_turns(codes) <= _SAVED_FOR_EACH_CLASS
        lasting = np.ones(len(self), dtype=bool)
        lasting[np.append(order[~is_saved], order[is_saved])[: len(self) - limit]] = False
        return lasting

    @cached_property
    def _oldest_first(self) -> Ints:
        """A batch may well be sorted by class, so its cases take turns in an even scatter."""
        scatter = self.positions * _GOLDEN_RATIO
        return np.argsort(self.ticks + scatter - np.floor(scatter))

    def _groups(self) -> Array:
        """A case that was given no group is in one of its own."""
        return self.positions.astype(object) if self.cases.groups is None else self.cases.groups

    def _records(self) -> Records:
        return records_of(self.cases) if self.records is None else self.records


def records_of(cases: CaseBase) -> Records:
    """Return records for cases that came from no file."""
    schema = cases.schema
    columns: dict[str, Any] = {schema.id: cases.ids} if schema.id else {}
    for attribute, at in zip(schema.attributes, schema.starts, strict=True):
        if attribute.width:
            columns[attribute.name] = list(cases.values[:, at : at + attribute.width])
        elif attribute.kind == DATE:
            columns[attribute.name] = pd.to_datetime(cases.values[:, at], unit="s")
        else:
            columns[attribute.name] = attribute.decoded(cases.values[:, at])
    columns[schema.target.name] = cases.labels
    return Records.of_frame(pd.DataFrame(columns), schema.target.name)


def rebuilt(cases: CaseBase, **parts: Any) -> CaseBase:
    """Return cases with some other parts, such as their ``table``, and no fitted metric."""
    parts = {name: getattr(cases, name) for name in ("table", "ids", "groups", "weights")} | parts
    tolerance = parts.pop("tolerance", cases.solutions.given_tolerance)
    solutions = type(cases.solutions)(parts.pop("labels", cases.labels), tolerance)
    metric = cases.metric if cases.metric in METRICS else None
    return CaseBase(parts.pop("table"), solutions, metric, **parts)


def joined_labels(first: Array, second: Array) -> Array:
    """Return both, with no number turned into text or a fraction for the others' sake."""
    return np.concatenate([first, second], dtype=None if first.dtype == second.dtype else object)
