"""Changing an ARFF file in place, and making a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import DATE, NOMINAL, NUMERIC, Column, Value, as_text, shown
from cbr.errors import InputError
from cbr.files.formats.arff.tokens import Record, is_braced, written
from cbr.files.grid import NewColumn, Original
from cbr.files.text import Change, Text, deletions, split_line_end


@dataclass(frozen=True, repr=False)
class ArffFile(Original):
    """An ARFF file, and the line of each record."""

    text: Text
    lines: Ints
    width: int
    attributes_end: int  # The line after the last attribute.

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        replaced = (self._replaced(self.lines[at], column, cells[at]) for at in sorted(cells))
        return self.text.changed(deletions(self.lines, self.lines + 1, kept), replaced)

    def extended(self, name: str, cells: Sequence[Value]) -> bytes:
        are_numbers = not any(isinstance(cell, str | bool) for cell in cells)
        column = NewColumn(name, NUMERIC if are_numbers else NOMINAL, cells)
        end = self.attributes_end
        declaration = _declaration(column) + split_line_end(self.text.between(end - 1, end))[1]
        appended = map(self._appended, self.lines.tolist(), cells)
        return self.text.changed([Change(end, end, declaration)], appended)

    def _replaced(self, line: int, column: Column, cell: Value) -> Change:
        if cell is not None and column.declared and as_text(cell) not in column.declared:
            raise InputError(f"The header does not declare the label {shown(cell)}. Add it there.")
        text = self.text.between(line, line + 1)
        record = Record.of(text, self.width)
        token = written(cell, quoted=False)
        if field := record.fields.get(column.position):
            start, stop = field[0].start(), field[-1].end()
            token = written(cell, quoted=text[start] in "'\"")
        elif is_braced(record.tokens):
            start, token = _new_entry(record, column.position, token)
            stop = start
        else:  # The field is empty.
            commas = [0, *(each.end() for each in record.tokens if each[0] == ",")]
            start = stop = commas[column.position]
        return Change(line, line + 1, text[:start] + token + text[stop:])

    def _appended(self, line: int, cell: Value) -> Change:
        text = self.text.between(line, line + 1)
        record = Record.of(text, self.width)
        token = written(cell, quoted=False)
        if is_braced(record.tokens):
            at, token = _new_entry(record, self.width, token)
        else:
            has_commas = self.width == 1 or any(each[0] == "," for each in record.tokens)
            at, token = record.tokens[-1].end(), f"{',' if has_commas else ' '}{token}"
        return Change(line, line + 1, text[:at] + token + text[at:])


def _new_entry(record: Record, position: int, token: str) -> tuple[int, str]:
    """Return where an entry goes in a sparse row, whose indices must rise, and its text."""
    if earlier := [field[0].end() for at, field in record.fields.items() if at < position]:
        return max(earlier), f",{position} {token}"
    return record.tokens[0].end(), f"{position} {token}{',' if record.fields else ''}"


def arff_bytes(columns: Sequence[NewColumn], title: str) -> bytes:
    """Return a new file of these columns."""
    header = [f"@relation {written(title)}", *map(_declaration, columns), "@data"]
    cells = [each.iso_dates() if each.kind == DATE else each.cells for each in columns]
    rows = (",".join(map(written, row)) for row in zip(*cells, strict=True))
    return "\n".join([*header, *rows, ""]).encode()


def _declaration(column: NewColumn) -> str:
    declared = "numeric" if column.kind == NUMERIC else "string"
    if column.kind == NOMINAL:
        values = column.categories or dict.fromkeys(column.cells)
        declared = f"{{{','.join(written(each) for each in values if each is not None)}}}"
    if column.kind == DATE:
        fraction = ".SSS" if column.has_milliseconds else ""
        declared = f"date \"yyyy-MM-dd'T'HH:mm:ss{fraction}\""
    return f"@attribute {written(column.name)} {declared}"
