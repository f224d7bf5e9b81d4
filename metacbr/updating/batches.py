"""A file as a batch."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.casebase import CaseBase
from cbr.cases.table import Table
from cbr.errors import InputError, faults_of
from cbr.files import CaseFile, read_queries
from cbr.files.casefile import marked_in
from cbr.files.inference.columns import ColumnReader
from cbr.files.records import FileRecords
from maintenance.online.batch import Batch
from maintenance.online.state import State

_DIGEST_LENGTH = 24
_SHARE_REPEATED, _REPEATS_BY_CHANCE = 0.25, 10  # A file of old cases passes both.


class FileBatch(NamedTuple):
    """A batch, the name by which it is known again, and the ids that its own column pins."""

    batch: Batch
    digest: str  # The same however the file is sorted or saved.
    pinned: list[Any]


def first_batch(file: CaseFile) -> FileBatch:
    """Return the batch that makes a state."""
    batch = Batch.first(file.cases)
    return _named(replace(batch, ids=batch.ids if file.cases.schema.id else None), file.records, 1)


def later_batch(path: Path, state: State, layout: dict[str, Any]) -> FileBatch:
    """Read a file as the state's first one was read, and refuse one with other columns."""
    known, reading = state.memory.cases, state.files["reading"] if state.files else {}
    file = read_queries(
        path, Table(known.values, known.schema), labelled=True, is_batch=True, **layout
    )
    records, grid = file.records, file.records.grid
    reader = ColumnReader(grid, layout["decimal"], known.schema.missing)
    with faults_of(path):
        if state.memory.records is not None:
            state.memory.records.check_same_columns(records)
        groups = times = None
        if (column := reading.get("group")) is not None:
            groups = reader.categories(grid.columns[grid.find(column)], literally=False).decoded()
        if (column := reading.get("time")) is not None:
            times = reader.required_quantities(grid.columns[grid.find(column)]).decoded()
        batch = Batch.later(known, file.coded, file.coded.labels, groups, times)
        batch = batch.called(file.coded.ids)
        notes = (*file.notes, *batch.notes)
        named = _named(replace(batch, notes=notes), records, state.history[-1].batch + 1)
        if (column := reading.get("pin_column")) is None:
            return named
        is_pinned = marked_in(grid, column)[batch.rows]
        return named._replace(pinned=np.asarray(named.batch.ids)[is_pinned].tolist())


def digest_of(content: bytes) -> str:
    """Return a short name for some bytes."""
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def _named(batch: Batch, records: FileRecords, number: int) -> FileBatch:
    """With no ids, a case is called by its batch and its line."""
    digest, own = (
        digest_of(np.sort(_row_hashes(batch.cases, batch.ids)).tobytes()),
        records.take(batch.rows),
    )
    ids = batch.ids
    if ids is None:
        ids = np.array([f"{number}:{line}" for line in own.line_numbers], dtype=object)
    return FileBatch(replace(batch, ids=ids, name=records.path.name, records=own), digest, [])


def _row_hashes(cases: CaseBase, ids: Array | None) -> Array:
    """Hash categories and labels by their text, since codes change. States store these."""
    frame = Table(cases.values.astype(np.float64), cases.schema).decoded()
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    frame = frame.astype(dict.fromkeys(np.flatnonzero(cases.table.nominal).tolist(), str))
    rest = {"label": cases.labels.astype(str), "id": "" if ids is None else ids.astype(str)}
    frame = pd.concat([frame, pd.DataFrame(rest)], axis=1)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def check_new(file: FileBatch, known: CaseBase) -> None:
    """Refuse an export that holds the old cases too. If it has ids, those tell."""
    if known.schema.id:
        return
    new, old = _row_hashes(file.batch.cases, None), _row_hashes(known, None)
    are_distinct, repeated = len(np.unique(old)) > 0.95 * len(old), int(np.isin(new, old).sum())
    if are_distinct and repeated > max(_SHARE_REPEATED * len(new), _REPEATS_BY_CHANCE):
        raise InputError(
            f"{file.batch.name}: {repeated:,} of its {len(new):,} cases are identical to "
            "remembered ones, so it seems to repeat earlier batches. Give only the new cases. If "
            "these really are new, give --again."
        )
