"""Records that are taken out of several files, kept as text, and written as one file again.

If all came from delimited files of one layout, each line comes back as it was. Otherwise the cells
are written by what they mean, as when a file is converted.
"""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cbr.arrays import Ints
from cbr.cases.cells.column import DATE, Value, as_text
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.formats.delimited import Delimited, defused
from cbr.files.formats.dialects import Dialect
from cbr.files.grid import Grid
from cbr.files.records import FileRecords, Records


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

    given: FileRecords

    @property
    def path(self) -> Path:
        """The file."""
        return self.given.path

    @property
    def grid(self) -> Grid:
        """Its cells."""
        return self.given.grid

    def form(self) -> Form:
        """Return the file's layout."""
        (excerpt,) = self.given.take([]).excerpts()
        text: dict[str, Any] | None = None
        table = tables.flattened(excerpt.table)
        if isinstance(syntax := excerpt.syntax, Delimited):
            text = {"head": syntax.head, "line_end": syntax.glue, "codec": syntax.codec}
            text |= {"dialect": list(astuple(syntax.dialect)), "fields": list(syntax.fields)}
        return Form(
            suffix=excerpt.suffix,
            names=table.column_names,
            kinds=[each.kind for each in excerpt.notations.values()],
            is_named=excerpt.names is not None,
            target=self.given.target or 0,
            decimal=next((mark for mark in ",." if mark in excerpt.decimals), None),
            text=text,
        )

    def records(self, positions: Ints, form: Form) -> list[str]:
        """Return the records at some ascending positions, for a file of that form."""
        (excerpt,), absent = self.given.take(positions).excerpts(), [None] * len(positions)
        table = tables.flattened(excerpt.table)
        cells = [
            tables.values_in(table.column(name)) if name in table.column_names else absent
            for name in form.names
        ]
        for at in (at for at, kind in enumerate(form.kinds) if kind == DATE):
            cells[at] = [x and (x, pd.Timestamp(x).timestamp()) for x in cells[at]]
        lines = excerpt.spelled if form.shares_lines_with(self.form()) else absent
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
    return Records.of_version_1(vars(form), records).to_bytes(path)
