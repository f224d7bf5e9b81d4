"""The given rows, of one file or many, and how some of them are written back.

Two rules hold for every format. A kept record is copied, and never written again from what was
understood of it. Nothing that is written or stored holds anything of the other records.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from cbr.arrays import Ints, mask_of
from cbr.cases.attribute import Parsed
from cbr.cases.cells.column import NOMINAL, NUMERIC, as_value, shown
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.conversion import notation_of, table_in
from cbr.files.excerpt import Excerpt, Notation, table_of
from cbr.files.formats.delimited import defused
from cbr.files.formats.registry import is_own_format, writer_for
from cbr.files.grid import Address, Grid
from cbr.files.source import asks_for_gzip, packed_for, suffix_of
from cbr.files.stored_excerpts import excerpt_from, excerpt_of_version_1, excerpt_record
from cbr.files.writing import writing_to
from cbr.runtime.archive import Record
from cbr.runtime.storage import FilePath


class Records(ABC):
    """Rows as they were given, in the order in which they came. Positions count from 0."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, positions: ArrayLike) -> "Records":
        """Return the records at some ascending positions, or those that a mask marks."""

    @abstractmethod
    def relabelled(self, labels: Mapping[int, object]) -> "Records":
        """Return the records, some with a new label. Only those cells change."""

    @abstractmethod
    def excerpts(self) -> Sequence[Excerpt]:
        """Return the records, taken out of their files."""

    def joined(self, later: "Records") -> "Records":
        """Return these records and then the others, which may be in any format."""
        *excerpts, last = self.excerpts()
        for excerpt in filter(len, later.excerpts()):
            if (both := last.continued_by(excerpt)) is None:
                excerpts.append(last)
            last = excerpt if both is None else both
        return _Excerpts((*excerpts, last))

    def check_same_columns(self, later: "Records") -> None:
        """Refuse records whose named columns are not those of the first file, in whatever order."""
        known, given = (each.take([]).excerpts()[0].names for each in (self, later))
        if known is not None and given is not None and sorted(known) != sorted(given):
            extra = [f"has a column {name!r}" for name in given if name not in known]
            lacking = [f"lacks the column {name!r}" for name in known if name not in given]
            raise InputError(
                f"It {' and '.join(extra[:1] + lacking[:1]) or 'repeats a column'}, unlike the "
                "first file. Give it the same columns."
            )

    def check_writable(self, path: FilePath) -> None:
        """Refuse, before any work is done, an output that could not hold the records truly."""
        with writing_to(path):
            if self._as_spelled(Path(path)) is None:
                excerpts = self.excerpts()
                writer = writer_for(excerpts[0].format, excerpts[0].suffix, Path(path))
                if writer.check:
                    writer.check(table_of(excerpts), lambda row: f"record {row + 1}")
                writer.write([each.take(np.arange(min(len(each), 1))) for each in excerpts], "")

    def to_bytes(self, path: FilePath) -> bytes:
        """Return a file of the records, in the format that the path asks for."""
        path = Path(path)
        with writing_to(path):
            content = self._as_spelled(path)
            return packed_for(
                path, _converted(self.excerpts(), path) if content is None else content
            )

    def stored(self) -> Record:
        """Return the records as plain data and arrays, for an archive."""
        return {"excerpts": list(map(excerpt_record, self.excerpts()))}

    @staticmethod
    def restored(stored: Record) -> "Records":
        """Undo ``stored``."""
        return _Excerpts(tuple(map(excerpt_from, stored["excerpts"])))

    @staticmethod
    def of_frame(frame: pd.DataFrame, target: str) -> "Records":
        """Return the rows of a table that came from no file."""
        names = list(map(str, frame.columns))
        columns = [tables.array_of(list(map(_cell, each))) for _, each in frame.items()]
        notations = {
            name: Notation(NUMERIC) if each.dtype.kind == "f" else Notation(NOMINAL, is_typed=True)
            for name, (_, each) in zip(names, frame.items(), strict=True)
        }
        address = Address(target, names.index(target))
        table = pa.table(columns, names)
        return _Excerpts((Excerpt(table=table, target=address, notations=notations),))

    @staticmethod
    def of_version_1(form: Mapping[str, Any], records: Iterable[str]) -> "Records":
        """Return what a state of version 1 holds: for each record, its line and then its cells."""
        rows = list(map(json.loads, records))
        runs = [list(run) for _, run in groupby(rows, lambda row: row[0] is None)]
        return _Excerpts(tuple(excerpt_of_version_1(form, run) for run in runs or [[]]))

    def _rows(self, positions: ArrayLike) -> Ints:
        given = np.asarray(positions)
        if given.dtype == bool and len(given) == len(self):
            return np.flatnonzero(given)
        if given.size and not (
            given.dtype.kind in "iu"
            and (given[1:] > given[:-1]).all()
            and 0 <= given[0] <= given[-1] < len(self)
        ):
            raise InputError(f"Give the records as positions from 0 to {len(self) - 1}.")
        return given.astype(np.int64)

    def _as_spelled(self, path: Path) -> bytes | None:
        """Return the records as they were spelled, if all of them fit the file that is wanted."""
        first, *others = excerpts = self.excerpts()
        if first.syntax is None or not is_own_format(first.format, first.suffix, path):
            return None
        marks = {max(each.decimals) for each in excerpts if each.decimals}
        if len(marks) < 2 and all(each.syntax == first.syntax for each in others):
            with suppress(UnicodeError):  # A later file may have letters that the first could not.
                return first.syntax.joined([line for each in excerpts for line in each.spelled])
        return None


@dataclass(frozen=True, repr=False)
class _Excerpts(Records):
    """Records that stand alone. The first excerpt gives the form, so it stays even if empty."""

    parts: tuple[Excerpt, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def take(self, positions: ArrayLike) -> Records:
        kept = mask_of(self._rows(positions), len(self))
        masks = np.split(kept, np.cumsum(list(map(len, self.parts)))[:-1])
        first, *others = (
            part if mask.all() else part.take(np.flatnonzero(mask))
            for part, mask in zip(self.parts, masks, strict=True)
        )
        return _Excerpts((first, *filter(len, others)))

    def relabelled(self, labels: Mapping[int, object]) -> Records:
        self._rows(sorted(labels))
        parts, first = [], 0
        for part in self.parts:
            here = {at - first: new for at, new in labels.items() if 0 <= at - first < len(part)}
            parts.append(part.relabelled(here))
            first += len(part)
        return _Excerpts(tuple(parts))

    def excerpts(self) -> Sequence[Excerpt]:
        return self.parts


@dataclass(frozen=True, repr=False)
class FileRecords(Records):
    """Records that are still in their file. In its own format, the output is that file, edited."""

    path: Path
    grid: Grid
    parsed: Mapping[int, Parsed]  # What was understood, by column.
    target: int | None
    rows: Ints
    labels: Mapping[int, object] = field(default_factory=dict)  # The new ones, by row.

    @classmethod
    def of(
        cls, path: Path, grid: Grid, parsed: Mapping[int, Parsed], target: int | None
    ) -> "FileRecords":
        """Return all the records of a file."""
        return cls(path, grid, parsed, target, np.arange(len(grid.lines)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def line_numbers(self) -> Ints:
        """Where each record starts, as a user counts."""
        return self.grid.lines[self.rows]

    def take(self, positions: ArrayLike) -> "FileRecords":
        return replace(self, rows=self.rows[self._rows(positions)])

    def relabelled(self, labels: Mapping[int, object]) -> "FileRecords":
        self._rows(sorted(labels))
        new = {int(self.rows[at]): label for at, label in labels.items()}
        return replace(self, labels={**self.labels, **new})

    def excerpts(self) -> Sequence[Excerpt]:
        grid, columns = self.grid, self.grid.columns
        syntax, spelled = grid.original.spelled(self.rows) or (None, ())
        is_fixed = any(each.named for each in columns) and not grid.has_optional_columns
        excerpt = Excerpt(
            table=table_in(grid, self.parsed, self.rows),
            format=grid.format,
            suffix=suffix_of(self.path),
            target=None if self.target is None else Address.of(columns[self.target]),
            notations={each.name: self._notation(at) for at, each in enumerate(columns)},
            names=[each.name for each in columns] if is_fixed else None,
            syntax=syntax,
            spelled=spelled,
        )
        grid.release()
        labels = {int(self.rows.searchsorted(row)): new for row, new in self._labels().items()}
        return [excerpt.relabelled(labels)]

    def check_writable(self, path: FilePath, new_columns: Collection[str] = ()) -> None:
        """As for any records. With ``new_columns``, the file must have room for those."""
        original = self.grid.original
        with writing_to(path):
            for name in (each.name for each in self.grid.columns if each.name in new_columns):
                raise InputError(
                    f"{self.path.name} has a column {name!r} already. Rename it there."
                )
            if not self._is_own(Path(path)):
                writer = writer_for(self.grid.format, suffix_of(self.path), Path(path))
                if writer.check:
                    writer.check(self.excerpts()[0].table, self.grid.place)
                writer.write(self.take([0]).excerpts(), "")
            elif new_columns:
                original.check_extensible(len(new_columns))
            else:
                original.check_editable()
        self.grid.release()

    def to_bytes(self, path: FilePath) -> bytes:
        packed, is_whole = self.grid.packed, len(self) == len(self.grid.lines) and not self.labels
        with writing_to(path):
            if packed and is_whole and asks_for_gzip(Path(path)) and self._is_own(Path(path)):
                return packed
        return super().to_bytes(path)

    def with_columns(self, columns: Mapping[str, Iterable[object]], path: FilePath) -> bytes:
        """Return the whole file with more columns, in the format that the path asks for."""
        path, new = Path(path), {name: list(map(as_value, x)) for name, x in columns.items()}
        for cells in (each for each in new.values() if len(each) != len(self.grid.lines)):
            raise InputError(f"There are {len(cells)} values for {len(self.grid.lines)} queries.")
        self.check_writable(path, new)
        with writing_to(path):
            if not self._is_own(path):
                return packed_for(path, _converted([self.excerpts()[0].extended(new)], path))
            if self.grid.separator and any(self._notation(at).decimal == "," for at in self.parsed):
                local = Notation(NUMERIC, decimal=",")
                for cells in new.values():
                    cells[:] = [local.cell(x) if isinstance(x, float) else x for x in cells]
            return packed_for(path, self.grid.original.extended(new))

    def _as_spelled(self, path: Path) -> bytes | None:
        if not self._is_own(path):
            return None
        aim, grid = self.target or 0, self.grid
        cells = {row: self._notation(aim).cell(new) for row, new in self._labels().items()}
        for cell in cells.values():
            target = self.parsed[aim].attribute
            is_known = target.categories is None or cell in target.codes
            if grid.separator and not is_known and defused(cell) != cell:
                raise InputError(f"A spreadsheet would run the label {shown(cell)}. Use another.")
        unused = [each for at, each in enumerate(grid.columns) if at not in self.parsed]
        kept = mask_of(self.rows, len(grid.lines))
        return grid.original.forgetting(unused, kept).edited(kept, grid.columns[aim], cells)

    def _is_own(self, path: Path) -> bool:
        is_own = is_own_format(self.grid.format, suffix_of(self.path), path)
        if is_own and suffix_of(path) != suffix_of(self.path):
            self.grid.original.check_suffix(suffix_of(path))
        return is_own

    def _labels(self) -> dict[int, object]:
        kept = mask_of(self.rows, len(self.grid.lines))
        return {row: label for row, label in self.labels.items() if kept[row]}

    def _notation(self, at: int) -> Notation:
        return notation_of(self.grid.columns[at], self.parsed.get(at))


def _converted(excerpts: Sequence[Excerpt], path: Path) -> bytes:
    writer = writer_for(excerpts[0].format, excerpts[0].suffix, path)
    if suffix_of(path) != ".parquet" or any(each.format != "parquet" for each in excerpts):
        excerpts = [replace(x, table=tables.with_periods_spelled(x.table)) for x in excerpts]
    return writer.write(excerpts, path.name.partition(".")[0])


def _cell(value: object) -> object:
    return value if isinstance(value, list | np.ndarray) else as_value(value)
