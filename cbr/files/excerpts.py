"""Records that are taken out of several files, kept as text, and written as one file again.

If all came from delimited files of one layout, each line comes back as it was. Otherwise the cells
are written by what they mean, as when a file is converted.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from cbr.arrays import Ints, mask_of
from cbr.cases.attribute import Parsed
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, VECTOR, Value, as_text
from cbr.errors import InputError
from cbr.files.conversion import new_columns
from cbr.files.formats.delimited import defused
from cbr.files.formats.dialects import Dialect
from cbr.files.formats.registry import WRITERS
from cbr.files.grid import Grid, NewColumn
from cbr.files.source import packed_for, suffix_of
from cbr.files.writing import writing_to


@dataclass(frozen=True, kw_only=True)
class Form:
    """How a file's records are laid out. All its fields are plain JSON."""

    suffix: str
    names: list[str]
    kinds: list[str]
    is_named: bool
    target: int
    decimal: str | None  # The mark, if the file showed one.
    text: dict[str, Any] | None  # As ``Original.text_layout`` gives it.

    def check_same_columns(self, other: Self) -> None:
        """Refuse a file whose named columns are not these, in whatever order."""
        if self.is_named and other.is_named and sorted(self.names) != sorted(other.names):
            extra = [f"has a column {name!r}" for name in other.names if name not in self.names]
            lacking = [
                f"lacks the column {name!r}" for name in self.names if name not in other.names
            ]
            raise InputError(
                f"It {' and '.join(extra[:1] + lacking[:1]) or 'repeats a column'}, unlike the "
                "first file. Give it the same columns."
            )

    def shares_lines_with(self, other: Self) -> bool:
        """Say whether the other file's lines would mean the same below this one's header."""
        if self.text is None or other.text is None:
            return False
        layouts = [(each["dialect"], each["fields"]) for each in (self.text, other.text)]
        same_marks = (self.decimal or ".") == (other.decimal or self.decimal or ".")
        return self.names == other.names and layouts[0] == layouts[1] and same_marks


@dataclass(frozen=True)
class Excerpts:
    """A file that records can be taken from."""

    path: Path
    grid: Grid
    parsed: Mapping[int, Parsed]
    target: int

    def form(self) -> Form:
        """Return the file's layout."""
        grid, marks = self.grid, {each.attribute.decimal for each in self.parsed.values()}
        columns = new_columns(grid, self.parsed, np.zeros(len(grid.lines), dtype=bool))
        return Form(
            suffix=suffix_of(self.path),
            names=[each.name for each in columns],
            kinds=[each.kind for each in columns],
            is_named=any(each.named for each in grid.columns) and not grid.omits_zeros,
            target=self.target,
            decimal=next((mark for mark in ",." if mark in marks), None),
            text=grid.original.text_layout(),
        )

    def records(self, positions: Ints, form: Form) -> list[str]:
        """Return the records at some ascending positions, for a file of that form."""
        columns = new_columns(self.grid, self.parsed, mask_of(positions, len(self.grid.lines)))
        cells = list(map(_stored_cells, columns))
        if form.names != [each.name for each in columns]:
            named = {each.name: at for at, each in enumerate(columns)}
            absent = [0 if self.grid.omits_zeros else None] * len(positions)
            cells = [cells[named[name]] if name in named else absent for name in form.names]
        lines: Sequence[str | None] = [None] * len(positions)
        if form.shares_lines_with(self.form()):
            lines = self.grid.original.text_lines(positions)
        return [record_of(row, line) for line, *row in zip(lines, *cells, strict=True)]


def record_of(cells: Sequence[object], line: str | None = None) -> str:
    """Return a record as it is kept. A date's cell is its text and its seconds since 1970."""
    return json.dumps([line, *cells], separators=(",", ":"), ensure_ascii=False)


def relabelled(record: str, form: Form, label: Value) -> str:
    """Return a record with another label, and nothing else changed."""
    line, *cells = json.loads(record)
    cells[form.target] = label
    if line is not None and form.text is not None:
        dialect, text = Dialect(*form.text["dialect"]), as_text(defused(label))
        start, stop = dialect.spans(line)[form.text["fields"][form.target]]
        text = text.replace(".", form.decimal or ".") if isinstance(label, float) else text
        line = line[:start] + dialect.written(text) + line[stop:]
    return record_of(cells, line)


def file_of(records: Sequence[str], form: Form, path: Path) -> bytes:
    """Return a file of records, in the format that the path asks for."""
    rows, suffix = list(map(json.loads, records)), suffix_of(path)
    is_own_format = suffix == form.suffix and form.text is not None
    if is_own_format and form.text and all(row[0] is not None for row in rows):
        lines = "".join(row[0] + form.text["line_end"] for row in rows)
        with suppress(UnicodeError):  # A later file may have letters that the first could not.
            return packed_for(path, (form.text["head"] + lines).encode(form.text["codec"]))
    if suffix not in WRITERS and not is_own_format:
        raise InputError(f"Cannot write {path}. Use one of {', '.join(sorted(WRITERS))}.")
    columns = [
        _new_column(name, kind, [row[at] for row in rows])
        for at, (name, kind) in enumerate(zip(form.names, form.kinds, strict=True), 1)
    ]
    if suffix == ".arff":  # It declares a target only by putting it last.
        columns.append(columns.pop(form.target))
    with writing_to(path):
        return packed_for(path, WRITERS.get(suffix, WRITERS[".csv"]).bytes_of(columns, path.stem))


def _stored_cells(column: NewColumn) -> Sequence[object]:
    if column.kind == VECTOR:
        return [np.asarray(cell).tolist() for cell in column.cells]
    if column.seconds is not None:
        return list(zip(column.cells, column.seconds.tolist(), strict=True))
    return column.cells


def _new_column(name: str, kind: str, cells: list[Any]) -> NewColumn:
    if kind == VECTOR:
        vectors = np.array(cells)
        are_singles = np.array_equal(vectors, vectors.astype(np.float32))
        return NewColumn(name, kind, list(vectors.astype(np.float32) if are_singles else vectors))
    if kind == DATE:
        texts, seconds = zip(*(cell or (None, None) for cell in cells), strict=True)
        return NewColumn(name, kind, texts, seconds=np.array(seconds, dtype=np.float64))
    if kind == NUMERIC and any(isinstance(cell, str) for cell in cells):
        kind = NOMINAL  # A column that is no attribute may hold anything in a later file.
    column = NewColumn(name, kind, cells)
    known = [cell for cell in dict.fromkeys(cells) if cell is not None]
    return replace(column, categories=known) if kind == NOMINAL else column
