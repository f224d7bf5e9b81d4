"""Records that were taken out of one file, with all that is needed to write them again."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from cbr.arrays import Ints
from cbr.cases.attribute import repeats
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, TEXT, Value, as_text, as_value, shown
from cbr.errors import InputError
from cbr.files import tables
from cbr.files.grid import Address, NewColumns, Syntax

_SIGNS_IN_FRONT = ("$", "£", "¥", "€", "₹")


class Notation(NamedTuple):
    """What a column was understood to hold, and how its file writes that."""

    kind: str = TEXT
    decimal: str | None = None
    unit: str = ""
    is_typed: bool = False  # Its categories are numbers or truths, and not text.
    shape: Sequence[int] = ()  # Of each cell, if that is an array.

    def cell(self, given: object) -> Value:
        """Return a new value in this notation: a number has the decimal mark and the unit."""
        value = as_value(given)
        if value is None:
            return None
        if self.kind == DATE:
            raise InputError("The target holds dates, which cannot be written back.")
        if self.kind == NUMERIC:
            return self._number(value)
        if self.is_typed:
            with suppress(ValueError):
                return as_value(json.loads(str(value).lower()))
        return as_text(value)

    def _number(self, value: str | float) -> Value:
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"The target holds numbers, and {shown(value)} is none.")
        if not self.unit and self.decimal != ",":
            return number
        digits = as_text(number).replace(".", self.decimal or ".")
        if self.unit in _SIGNS_IN_FRONT and self.decimal != ",":
            return f"{self.unit}{digits}"
        return f"{digits}{'' if self.unit in ('', '%') else ' '}{self.unit}"


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """Records as a table, whose cells have the types that they were given in.

    Those of a text file are also held as they were spelled, and that is what its format gets back.
    """

    table: pa.Table
    format: str = ""
    suffix: str = ""
    target: Address | None = None
    notations: Mapping[str, Notation] = field(default_factory=dict)  # By column.
    names: Sequence[str] | None = None  # The columns that another file must have too, if any.
    syntax: Syntax | None = None
    spelled: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.table)

    @property
    def decimals(self) -> set[str]:
        """The decimal marks that its file showed."""
        return {each.decimal for each in self.notations.values() if each.decimal}

    def take(self, rows: Ints) -> "Excerpt":
        """Return some of the records, and nothing of the others."""
        spelled = [self.spelled[row] for row in rows] if self.syntax else ()
        return replace(self, table=tables.taken(self.table, rows), spelled=spelled)

    def relabelled(self, labels: Mapping[int, object]) -> "Excerpt":
        """Return the records, some with a new label."""
        if not labels or (target := self.target) is None:
            return self
        notation = self.notations[target.name]
        cells = {row: notation.cell(label) for row, label in labels.items()}
        spelled = list(self.spelled)
        if self.syntax:
            for row, cell in cells.items():
                spelled[row] = self.syntax.replaced(spelled[row], target, cell)
        if not notation.unit and notation.kind == NUMERIC:  # The table has no decimal commas.
            cells = {row: Notation(NUMERIC).cell(label) for row, label in labels.items()}
        path = target.path if self.format == "parquet" else [target.name]
        table = tables.pruned(tables.with_cells(self.table, path, cells))
        return replace(self, table=table, spelled=spelled)

    def extended(self, new: NewColumns) -> "Excerpt":
        """Return the records with more columns."""
        table, notations, spelled = self.table, dict(self.notations), self.spelled
        for name, cells in new.items():
            table = table.append_column(name, tables.array_of(cells))
            are_numbers = not any(isinstance(cell, str | bool) for cell in cells)
            notations[name] = Notation(NUMERIC if are_numbers else NOMINAL)
        if self.syntax and self.syntax.entry(spelled[0]):
            spelled = [self.syntax.appended(each, new, row) for row, each in enumerate(spelled)]
        return replace(self, table=table, notations=notations, spelled=spelled)

    def continued_by(self, later: "Excerpt") -> "Excerpt | None":
        """Return both as one, if they differ only in their records."""
        aspects = ("format", "target", "notations", "names", "syntax")
        is_alike = all(getattr(self, each) == getattr(later, each) for each in aspects)
        if not (is_alike and self.table.schema.equals(later.table.schema)):
            return None
        table = pa.concat_tables([self.table, later.table])
        return replace(self, table=table, spelled=[*self.spelled, *later.spelled])


def table_of(excerpts: Sequence[Excerpt]) -> pa.Table:
    """Return the records of several files as one table, with the columns in the first's order."""
    given = [each.table for each in excerpts]
    if len(given) == 1:
        return given[0]
    if {each.format for each in excerpts} != {"parquet"}:
        given = list(map(tables.flattened, given))
    by_name = [dict(zip(_keys(table), table.columns, strict=True)) for table in given]
    keys = list(dict.fromkeys(key for columns in by_name for key in columns))
    columns = [
        tables.joined(
            [
                columns[key] if key in columns else _absent(excerpt)
                for columns, excerpt in zip(by_name, excerpts, strict=True)
            ]
        )
        for key in keys
    ]
    return pa.table(columns, [name for name, _ in keys], metadata=given[0].schema.metadata)


def notations_of(excerpts: Sequence[Excerpt]) -> dict[str, Notation]:
    """Return each column's notation in the first file that has one."""
    return {name: each for excerpt in excerpts[::-1] for name, each in excerpt.notations.items()}


def _keys(table: pa.Table) -> list[tuple[str, int]]:
    """Tell columns of one name apart by counting them."""
    return list(zip(table.column_names, repeats(table.column_names), strict=True))


def _absent(excerpt: Excerpt) -> pa.Array:
    return pa.repeat(0 if excerpt.format == "libsvm" else None, len(excerpt))
