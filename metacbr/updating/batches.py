"""A file as a batch, and what a state remembers of its files."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats
from cbr.cases.cells.column import DATE, as_value
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.files import CaseFile, read_queries
from cbr.files.excerpts import Excerpts, Form, record_of, relabelled
from metacase.lifelong.arrivals import Batch
from metacase.lifelong.coding import Coding
from metacase.lifelong.state import State

_MOST_DIGESTS = 10_000
_DIGEST_LENGTH = 24
_SHARE_REPEATED = 0.25


@dataclass(frozen=True, kw_only=True)
class Files:
    """What a state remembers of the files that it was given, and of those that it wrote."""

    form: Form  # Of the first file.
    reading: dict[str, Any]  # The options that the first file was read with.
    learned: dict[str, int] = field(default_factory=dict)  # From each file's digest to its batch.
    written: list[str] = field(default_factory=list)  # The digests of outputs, oldest first.

    @classmethod
    def of(cls, state: State) -> Self | None:
        """Return what a state remembers, or None if it has never been given a file."""
        if state.files is None:
            return None
        return cls(**{**state.files, "form": Form(**state.files["form"])})

    def into(self, state: State) -> State:
        """Return the state, remembering this."""
        recent = {
            "learned": dict(list(self.learned.items())[-_MOST_DIGESTS:]),
            "written": self.written[-_MOST_DIGESTS:],
        }
        return replace(state, files={**vars(self), "form": vars(self.form), **recent})


@dataclass(frozen=True, kw_only=True)
class FileBatch:
    """A batch, and the file that its records can be taken from."""

    batch: Batch
    excerpts: Excerpts
    digest: str  # The same however the file is sorted or saved.
    notes: list[str]

    @classmethod
    def first(cls, file: CaseFile) -> Self:
        """Return the batch that makes a state."""
        return cls._of(Batch.first(file.cases), file.excerpts(), 1, [])

    @classmethod
    def later(cls, path: Path, state: State, layout: dict[str, Any]) -> Self:
        """Read a file as the state's first cases were read, and refuse one with other columns."""
        table, files = Table(state.memory.values, state.coding.schema), Files.of(state)
        file = read_queries(path, table, labelled=True, is_batch=True, **layout)
        try:
            excerpts = file.excerpts()
            if files is not None:
                files.form.check_same_columns(excerpts.form())
            batch = Batch.later(state.coding, file.coded, file.coded.labels, file.coded.ids)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        notes = [*file.notes, *_about_repeats(batch, state)]
        return cls._of(batch, excerpts, state.history[-1].batch + 1, notes)

    @classmethod
    def _of(cls, batch: Batch, excerpts: Excerpts, number: int, notes: list[str]) -> Self:
        hashes = _row_hashes(batch.coding, batch.values, batch.targets, batch.ids)
        ids = batch.ids
        if ids is None:
            ids = np.array([f"{number}:{line}" for line in excerpts.grid.lines[batch.rows]], object)
        return cls(
            batch=replace(batch, ids=ids, name=excerpts.path.name),
            excerpts=excerpts,
            digest=digest_of(np.sort(hashes).tobytes()),
            notes=notes,
        )

    def recorded_in(self, state: State, files: Files) -> State:
        """Return a state that has just learned the batch, with the records that it remembers."""
        memory, first = state.memory, state.seen - self.batch.given
        rows, records = np.flatnonzero(memory.positions >= first), memory.records.copy()
        records[rows] = self.excerpts.records(memory.positions[rows] - first, files.form)
        files = replace(files, learned={**files.learned, self.digest: state.history[-1].batch})
        return files.into(replace(state, memory=memory.with_columns(records=records)))


def digest_of(content: bytes) -> str:
    """Return a short name for some bytes."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def with_true_records(state: State, form: Form) -> State:
    """Return the state with every record up to date: with its label, and made up if it has none.

    A case has no record if it was learned in Python.
    """
    memory, coding = state.memory, state.coding
    records, labels = memory.records.copy(), list(map(as_value, coding.labels_of(memory.targets)))
    for row in np.flatnonzero(pd.notna(records)):
        if str(as_value(_label_in(records[row], form, labels[row]))) != str(labels[row]):
            records[row] = relabelled(records[row], form, labels[row])
    if len(lacking := np.flatnonzero(pd.isna(records))):
        id_column = coding.schema.id
        frame = Table(memory.values[lacking], coding.schema).decoded()
        for row, attributes in zip(lacking, frame.to_dict("records"), strict=True):
            known = {**attributes, id_column: memory.ids[row], form.names[form.target]: labels[row]}
            cells = (as_value(known.get(name)) for name in form.names)
            records[row] = record_of(list(map(_stored, cells, form.kinds)))
    return replace(state, memory=memory.with_columns(records=records))


def _label_in(record: str, form: Form, like: object) -> object:
    cell = json.loads(record)[1 + form.target]
    return float(cell) if isinstance(like, float) and isinstance(cell, int) else cell


def _stored(cell: Any, kind: str) -> object:
    if kind != DATE or cell is None:
        return cell
    return pd.Timestamp(cell, unit="s").isoformat().removesuffix("T00:00:00"), cell


def _row_hashes(coding: Coding, values: Floats, targets: Floats, ids: Array | None) -> Array:
    """Hash categories and labels by their text, since codes change."""
    frame = Table(values, coding.schema).decoded()
    frame = frame.set_axis(range(len(coding.names)), axis=1)
    frame = frame.astype(
        {at: str for at, known in enumerate(coding.categories) if known is not None}
    )
    frame["label"] = coding.labels_of(targets).astype(str)
    frame["id"] = "" if ids is None else ids.astype(str)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _about_repeats(batch: Batch, state: State) -> list[str]:
    """Notice an export that holds the old cases too. Ids would have told, if there were any."""
    new = _row_hashes(batch.coding, batch.values, batch.targets, None)
    old = _row_hashes(batch.coding, state.memory.values, state.memory.targets, None)
    are_distinct = len(np.unique(old)) > 0.95 * len(old)
    repeated = int(np.isin(new, old).sum())
    if batch.ids is None and are_distinct and repeated > _SHARE_REPEATED * len(new):
        return [
            f"{repeated:,} of these cases are identical to remembered ones. If the file repeats "
            "earlier batches, the score flatters and they now count twice. Give only new cases."
        ]
    return []
