"""A file of cases: what was understood of it, and how to write some of its records back."""

import gzip
import hashlib
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array, Mask, mask_of
from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown
from cbr.files import writing
from cbr.files.formats import detection
from cbr.files.grid import DATE, ID, IGNORED, NOMINAL, NUMERIC, TARGET, TEXT, Grid, shown
from cbr.files.inference.columns import ColumnReader
from cbr.files.inference.roles import Roles, assign_roles
from cbr.storage import FilePath, write_atomically
from cbr.table import Table
from cbr.targets import CLASSIFICATION, TASKS

_YES = {"1", "1.0", "x", "y", "yes", "t", "true"}
_NO = {"", "?", "0", "0.0", "n", "no", "f", "false"}


@dataclass(frozen=True, repr=False)
class CaseFile:
    """A file that ``load`` has read.

    Attributes
    ----------
    path, cases
        The file, and its case base.
    summary
        What was understood: the target, each column's use, missing cells, notes and cautions.
    """

    path: Path
    cases: CaseBase
    summary: dict[str, Any]
    _grid: Grid
    _roles: Roles
    _packed: bytes | None  # The file itself, if it is compressed.

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.summary))

    def write(self, positions: Any, path: FilePath, *, force: bool = False) -> None:
        """Write the records at these positions, such as ``result.kept``, in the file's order.

        In the input's format they are untouched. The input is never overwritten, and another
        file only with ``force``.
        """
        writing.check_outputs([path], [self.path], force)
        write_atomically(path, self.render(positions, Path(path)))

    def render(self, positions: Any, path: Path) -> bytes:
        """Return the bytes that ``write`` would put at this path."""
        kept = self._mask(np.asarray(positions))
        converting, packing = self._converts_to(path), path.name.lower().endswith(".gz")
        if packing and self._packed and kept.all() and not converting:
            return self._packed
        if converting:
            content = writing.converted(self._grid, self._roles, kept, path)
        else:
            content = self._grid.keeping(kept)
        return gzip.compress(content, mtime=0) if packing else content

    def _mask(self, positions: Array) -> Mask:
        size = len(self._grid.lines)
        if positions.size and not (
            positions.dtype.kind in "iu" and positions.min() >= 0 and positions.max() < size
        ):
            raise InputError(f"Give the records as positions from 0 to {size - 1}.")
        return mask_of(positions.astype(np.int64), size)

    def check_writable(self, path: Path) -> None:
        """Refuse, before any work is done, an output that could not hold the records truly."""
        self._converts_to(path)

    def _converts_to(self, path: Path) -> bool:
        """Say whether the name asks for another format than the input's; refuse one we lack."""
        own, suffix = detection.suffix_of(self.path), detection.suffix_of(path)
        wanted = detection.FORMATS.get(suffix, self._grid.format)
        if suffix == own or (wanted == self._grid.format and {own, suffix} != {".csv", ".tsv"}):
            return False
        if suffix not in writing.CONVERSIONS:
            raise InputError(
                f"Cannot write {path} from {self.path.name}. Use the input's own ending, or one "
                f"of {', '.join(writing.CONVERSIONS)}."
            )
        return True

    def marked(self, column: object) -> Mask:
        """Return which records a column marks with yes, true, x or 1."""
        cells = self._grid.columns[self._grid.find(column)].cells
        marks = [(cell or "").strip().lower() for cell in cells]
        if strays := [mark for mark in marks if mark not in _YES | _NO]:
            raise InputError(
                f"The column {column!r} has {shown(strays[0])} at "
                f"{self._grid.place(marks.index(strays[0]))}. Mark cases with yes, true, x or 1, "
                "and the others with no, false, 0 or nothing."
            )
        return np.array([mark in _YES for mark in marks])


def load(
    path: FilePath,
    target: str | int | None = None,
    *,
    task: str = CLASSIFICATION,
    id: str | int | None = None,
    ignore: Collection[str | int] = (),
    nominal: Collection[str | int] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    metric: str = "heom",
    weights: Any = None,
    tolerance: float | None = None,
) -> CaseFile:
    """Read a file, and keep what is needed to write its records back untouched.

    ``target`` defaults to the file's declared target, else its last column. It, ``id``,
    ``ignore`` and ``nominal`` take columns by name or position, and overrule every guess; so do
    ``encoding``, ``separator``, ``decimal``, ``header`` and ``sheet``. The rest go to ``CaseBase``.
    """
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    path = Path(path)
    try:
        stored = detection.bytes_of(path)
        suffix = detection.suffix_of(path)
        grid = detection.grid_of(
            detection.unpacked(stored), suffix, encoding, separator, header, sheet
        )
        reader = ColumnReader(grid, decimal)
        roles = assign_roles(grid, reader, task, target, id, ignore, nominal)
        cases = CaseBase(
            _table(grid, roles),
            roles.labels,
            metric,
            task,
            weights=weights,
            ids=roles.ids,
            tolerance=tolerance,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    summary = _summary(grid, roles, cases, reader.cautions)
    origin = {"file": path.name, "sha256": hashlib.sha256(stored).hexdigest()}
    cases = cases.from_file(origin | {"target": summary["target"], "path": str(path.absolute())})
    packed = stored if stored.startswith(detection.GZIP) else None
    return CaseFile(path.absolute(), cases, origin | summary, grid, roles, packed)


def read(path: FilePath, target: str | int | None = None, **options: Any) -> CaseBase:
    """Return the case base in a file. The options are those of ``load``."""
    file = load(path, target, **options)
    for caution in file.summary["cautions"]:
        warnings.warn(f"{path}: {caution}", stacklevel=2)
    return file.cases


def _table(grid: Grid, roles: Roles) -> Table:
    if not roles.attributes:
        aside = [
            f"{column.name!r} ({'free text' if use == TEXT else use})"
            for column, use in zip(grid.columns, roles.uses, strict=True)
        ]
        raise InputError(
            f"It has no usable attribute, only {', '.join(aside[:8])}. Turn text into numbers "
            "first, such as embeddings, or give --nominal for a column of categories."
        )
    values = np.empty((len(grid.lines), len(roles.attributes)))
    categories: list[pd.Index | None] = []
    for at, parsed in enumerate(roles.attributes.values()):
        codes, known = pd.factorize(parsed.values) if parsed.kind == NOMINAL else (None, None)
        values[:, at] = parsed.values if codes is None else np.where(codes < 0, np.nan, codes)
        categories.append(None if known is None else pd.Index(known, dtype=object))
    names = tuple(grid.columns[at].name for at in roles.attributes)
    return Table(values, names, tuple(categories))


def _summary(grid: Grid, roles: Roles, cases: CaseBase, cautions: list[str]) -> dict[str, Any]:
    missing = {at: parsed.missing for at, parsed in roles.attributes.items()}
    if count := len(cases.unlabelled):
        places = [grid.place(at) for at in cases.unlabelled[:5]]
        if roles.ids is not None:
            places = [f"{id} at {at}" for id, at in zip(cases.unlabelled_ids, places, strict=False)]
        cautions.append(
            f"{count:,} case{'s have' if count > 1 else ' has'} no label: {', '.join(places)}"
            f"{', ...' * (count > 5)}. Such cases are set aside, and kept in the output."
        )
    return {
        "format": grid.format,
        "cases": len(grid.lines),
        "target": grid.columns[roles.uses.index(TARGET)].name,
        "classes": len(cases.classes) if cases.task == CLASSIFICATION else None,
        "unlabelled": count,
        "missing_cells": sum(missing.values()),
        "columns": [
            {"name": column.name, "use": use, "missing": missing.get(at)}
            for at, (column, use) in enumerate(zip(grid.columns, roles.uses, strict=True))
        ],
        "notes": grid.notes,
        "cautions": cautions,
    }


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """Say in a few lines what was understood of a file."""
    classes, missing = summary["classes"], summary["missing_cells"]
    kind = "numeric" if classes is None else f"{classes} class{'es' * (classes != 1)}"
    lines = [
        f"{summary['file']}: {summary['cases']:,} cases; target {summary['target']!r} ({kind}); "
        f"{missing:,} missing cell{'s' * (missing != 1)}"
    ]
    for use in (NUMERIC, NOMINAL, DATE, ID, TEXT, IGNORED):
        if names := [column["name"] for column in summary["columns"] if column["use"] == use]:
            more = f" and {len(names) - 6:,} more" if len(names) > 7 else ""
            title = "text, ignored" if use == TEXT else use
            lines.append(f"  {title}: {', '.join(names[: 6 if more else 7])}{more}")
    return lines + [f"  {note}" for note in summary["notes"] + summary["cautions"]]
