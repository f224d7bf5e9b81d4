"""Changing an ARFF file in place, and making a new one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbr.arrays import Ints, Mask
from cbr.cases.cells import dates, numbers
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, Column, Value, where
from cbr.cases.cells.text import stands_for_no_number, tidied
from cbr.files import tables
from cbr.files.excerpt import Excerpt, Notation, notations_of, table_of
from cbr.files.formats.arff.tokens import Record, is_braced, written
from cbr.files.formats.lines import LinesFile
from cbr.files.grid import ARFF_WEIGHT, Address, NewColumns, Original, Syntax
from cbr.files.text import Change, Text, split_line_end


@dataclass(frozen=True, kw_only=True)
class Arff(Syntax):
    """A record is a line of values, or of indices and values in braces."""

    width: int

    def replaced(self, record: str, address: Address, cell: Value) -> str:
        address.check_declared(cell)
        is_new = address.position < 0
        position = self.width - 1 - address.position if is_new else address.position
        parts = Record.of(record, position if is_new else self.width)
        token = written(cell, quoted=False)
        if field := parts.fields.get(position):
            start, stop = field[0].start(), field[-1].end()
            return record[:start] + written(cell, record[start] in "'\"") + record[stop:]
        if is_braced(parts.tokens):
            at, token = _new_entry(parts, position, token)
        elif is_new:
            has_commas = position == 1 or any(each[0] == "," for each in parts.tokens)
            at, token = parts.tokens[-1].end(), f"{',' if has_commas else ' '}{token}"
        else:  # The field is empty.
            at = [0, *(each.end() for each in parts.tokens if each[0] == ",")][position]
        return record[:at] + token + record[at:]


@dataclass(frozen=True, repr=False)
class ArffFile(LinesFile):
    """An ARFF file, and the lines of each attribute's declaration."""

    declarations: Sequence[range]

    def extended(self, new: NewColumns) -> bytes:
        declarations = []
        for name, cells in new.items():
            are_numbers = not any(isinstance(cell, str | bool) for cell in cells)
            declarations.append(_declaration(name, "numeric" if are_numbers else _listed(cells)))
        end = self.declarations[-1].stop
        return LinesFile.extended(self._with_header({range(end, end): declarations}), new)

    def forgetting(self, columns: Sequence[Column], kept: Mask) -> Original:
        changes = {}
        for column in columns:
            cells = column.text() if column.declared else pa.array([], pa.string())
            gone = set(cells.to_pylist()) - set(cells.filter(kept[: len(cells)]).to_pylist())
            if column.declared and gone - {None}:
                values = _listed([each for each in column.declared if each not in gone])
                changes[self.declarations[column.position]] = [_declaration(column.name, values)]
        return self._with_header(changes) if changes else self

    def spelled(self, rows: Ints) -> None:
        return None  # The header names categories, and would outlast their last records.

    def _with_header(self, changes: Mapping[range, list[str]]) -> "ArffFile":
        line_end = split_line_end(self.text.between(0, 1))[1]
        content = self.text.changed(
            Change(lines.start, lines.stop, line_end.join([*new, ""]))
            for lines, new in changes.items()
        )
        text = Text.of(content, self.text.codec)
        more = len(text) - len(self.text)
        return replace(self, text=text, firsts=self.firsts + more, ends=self.ends + more)


def _new_entry(record: Record, position: int, token: str) -> tuple[int, str]:
    """Return where an entry goes in a sparse row, whose indices must rise, and its text."""
    if earlier := [field[0].end() for at, field in record.fields.items() if at < position]:
        return max(earlier), f",{position} {token}"
    return record.tokens[0].end(), f"{position} {token}{',' if record.fields else ''}"


def arff_bytes(excerpts: Sequence[Excerpt], title: str) -> bytes:
    """Return a new file. It declares what each column holds, and a target by putting it last."""
    table, notations = tables.flattened(table_of(excerpts)), notations_of(excerpts)
    table, weights = _without_weights(table)
    names, target = table.column_names, excerpts[0].target
    order = sorted(range(len(names)), key=lambda at: bool(target and names[at] == target.name))
    header, columns = [f"@relation {written(title)}"], []
    for at in order:
        cells, notation = tables.whole(table.column(at)), notations.get(names[at], Notation())
        if notation.kind == NOMINAL and excerpts[0].format != "arff":
            cells = _as_categories(cells)
        type, values = _typed(cells, notation)
        header.append(_declaration(names[at], type))
        columns.append(values)
    rows = (",".join(map(written, row)) for row in zip(*columns, strict=True))
    return "\n".join([*header, "@data", *map(str.__add__, rows, weights), ""]).encode()


def _without_weights(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """Return the table without its instance weights, and what each row then ends in."""
    with suppress(KeyError, pa.ArrowException):  # There is no such column, or not of numbers.
        weights = table.column(ARFF_WEIGHT).cast(pa.float64()).fill_null(1).to_pylist()
        endings = ["" if each == 1 else f",{{{written(each)}}}" for each in weights]
        return table.drop_columns(ARFF_WEIGHT), endings
    return table, [""] * len(table)


def _as_categories(cells: pa.Array) -> pa.Array:
    """In ARFF, stray spaces would make another category."""
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    return pa.array(
        [each or None for each in tidied(cells.cast(pa.string())).to_pylist()], pa.string()
    )


def _typed(cells: pa.Array, notation: Notation) -> tuple[str, list[Value]]:
    """Return the type to declare, and the values."""
    type = cells.type
    if pa.types.is_timestamp(type) or pa.types.is_date(type):
        moments = cells.cast(pa.timestamp(getattr(type, "unit", "ms")))  # Any zone's are in UTC.
        for unit, fraction in (("second", ""), ("millisecond", ".SSS")):
            if pc.floor_temporal(moments, unit=unit).equals(moments):
                texts = pc.strftime(moments.cast(pa.timestamp("ms" if fraction else "s")))
                return f"date \"yyyy-MM-dd'T'HH:mm:ss{fraction}\"", texts.to_pylist()
    scalars = tables.scalars_in(cells)
    if notation.kind == NOMINAL:
        return _listed(scalars), scalars
    if any(isinstance(each, int) and abs(each) > 2**53 for each in scalars):  # It has only floats.
        return "string", list(map(tables.as_json, scalars))
    are_numbers = not any(isinstance(each, str | bool) for each in scalars)
    if are_numbers and (notation.kind == NUMERIC or tables.is_number(type)):
        return "numeric", scalars
    quantities = _quantities(scalars, notation) if notation.kind in (NUMERIC, DATE) else None
    return ("string", scalars) if quantities is None else ("numeric", quantities)


def _quantities(cells: list[Value], notation: Notation) -> list[Value] | None:
    """Return amounts without their unit and times in seconds, since Weka has only bare numbers."""
    texts = tidied(pa.array(map(tables.as_json, cells), pa.string()))
    amounts = numbers.Amounts(texts)
    if notation.kind == DATE:
        values = dates.dates_in(dates.CLOCK, texts.to_numpy(zero_copy_only=False))
    else:
        values = numbers.numbers_with(notation.decimal or ".", amounts.digits_in(notation.unit))
    is_lost = np.isnan(values) & ~where(stands_for_no_number(texts))
    are_true = not (is_lost | amounts.is_limit | (np.abs(values) > 2**53)).any()
    return tables.scalars_in(pa.array(values)) if are_true else None


def _listed(values: Sequence[Value]) -> str:
    return f"{{{','.join(written(each) for each in dict.fromkeys(values) if each is not None)}}}"


def _declaration(name: str, type: str) -> str:
    return f"@attribute {written(name)} {type}"
