"""What the text formats share: a record is some lines, and no other byte is touched."""

from collections.abc import Mapping
from dataclasses import dataclass

from cbr.arrays import Ints, Mask
from cbr.cases.cells.column import Column, Value
from cbr.files.grid import Address, NewColumns, Original, Syntax
from cbr.files.text import Change, Text, deletions, split_line_end


@dataclass(frozen=True, repr=False)
class LinesFile(Original):
    """A text file, and where its records are."""

    text: Text
    firsts: Ints  # The first line of each record.
    ends: Ints  # The line after its last.
    syntax: Syntax

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        address = Address.of(column)
        replaced = (
            self._changed(row, self.syntax.replaced(self._record(row), address, cells[row]))
            for row in sorted(cells)
        )
        return self.text.changed(deletions(self.firsts, self.ends, kept), replaced)

    def extended(self, new: NewColumns) -> bytes:
        return self.text.changed(
            self._changed(row, self.syntax.appended(self._record(row), new, row))
            for row in range(len(self.firsts))
        )

    def spelled(self, rows: Ints) -> tuple[Syntax, list[str]] | None:
        return self.syntax, list(map(self._record, rows))

    def _record(self, row: int) -> str:
        return split_line_end(self.text.between(self.firsts[row], self.ends[row]))[0]

    def _changed(self, row: int, record: str) -> Change:
        first, end = self.firsts[row], self.ends[row]
        return Change(first, end, record + split_line_end(self.text.between(end - 1, end))[1])
