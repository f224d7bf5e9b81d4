"""What becomes of the formulas in a workbook's cells when records are deleted.

A record must keep its values. So a formula in a record stays only if no other record can change
its result, and otherwise becomes that result. A formula anywhere else follows the records, as in
Excel. Its last result goes if it may tell of a deleted record.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError

from cbr.files.formats.workbook import references
from cbr.files.formats.workbook.references import Area, Deletion, cannot_carry
from cbr.files.formats.workbook.sheet import Cell, Formula, Sheet, address

Changes = dict[int, dict[int, Cell]]  # New cells, by row and column.

_BY_POSITION = {"ROW", "ROWS", "OFFSET", "INDIRECT", "CELL", "ADDRESS"}
_DEEPEST_NAME = 8


@dataclass(frozen=True)
class _Placed:
    home: str
    row: int
    cell: Cell
    formula: Formula


class Formulas:
    """The formulas of all the sheets, which go by their titles in lower case.

    ``names`` has the definitions of each defined name, and ``tables`` the sheet of each table.
    """

    def __init__(
        self,
        sheets: Mapping[str, Sheet],
        deletion: Deletion,
        names: Mapping[str, list[str]],
        tables: Mapping[str, str],
    ) -> None:
        self._sheets, self._deletion = sheets, deletion
        self._names, self._tables = names, tables
        self._placed = [
            _Placed(home, *each) for home, sheet in sheets.items() for each in unshared(home, sheet)
        ]
        # On each sheet, the top, bottom, left and right of the formulas whose results will change.
        self._stale: dict[str, tuple[int, int, int, int]] = {}
        self._find_stale()

    @property
    def any_stale(self) -> bool:
        """Whether some results must be calculated again."""
        return bool(self._stale)

    def changes(self) -> dict[str, Changes]:
        """Return the new cells of each sheet that has some."""
        changes: dict[str, Changes] = defaultdict(lambda: defaultdict(dict))
        touched = {self._deletion.title}
        for each in self._placed:
            if self._in_record(each) and self._deletion.rows.is_deleted(each.row):
                continue
            cell = changes[each.home][each.row][each.cell.column] = self._new_cell(each)
            if cell.formula != each.formula or cell.result != each.cell.result:
                touched.add(each.home)
        return {home: changes[home] for home in touched}

    def _new_cell(self, each: _Placed) -> Cell:
        sheet, text = self._sheets[each.home], each.formula.text
        place = f"{address(each.row, each.cell.column)} of the sheet {each.home!r}"
        attributes, is_ours = dict(each.formula.attributes), each.home == self._deletion.title
        filled = Area(attributes.get("ref", address(each.row, each.cell.column)))
        if self._in_record(each):
            is_tall = filled.rows[0] < filled.rows[1]
            if is_tall or self._depends_on_others(text, each.home, each.row):
                return sheet.as_value(each.cell)
        elif is_ours and "ref" in attributes:
            is_what_if_table = attributes.get("t") == "dataTable"
            if is_what_if_table or self._deletion.rows.overlaps(filled):
                raise cannot_carry(f"The formula in {place} fills a range")
        moved = self._deletion.followed(text, each.home)
        if is_ours and "ref" in attributes:
            attributes["ref"] = (self._deletion.rows.moved(filled) or filled).text
        is_stale = not self._in_record(each) and self._depends_on_others(text, each.home)
        return sheet.with_formula(each.cell, Formula(moved, attributes), keep_result=not is_stale)

    def _in_record(self, each: _Placed) -> bool:
        return each.home == self._deletion.title and each.row in self._deletion.rows.records

    def _find_stale(self) -> None:
        waiting = [each for each in self._placed if not self._in_record(each)]
        while True:
            steady = []
            for each in waiting:
                if not self._depends_on_others(each.formula.text, each.home):
                    steady.append(each)
                    continue
                area = Area(each.formula.attributes.get("ref", address(each.row, each.cell.column)))
                box = self._stale.get(each.home, area.rows + area.columns)
                rows, columns = box[:2] + area.rows, box[2:] + area.columns
                self._stale[each.home] = (min(rows), max(rows), min(columns), max(columns))
            if len(steady) == len(waiting):
                return
            waiting = steady

    def _depends_on_others(
        self, formula: str, home: str | None, record: int | None = None, depth: int = 0
    ) -> bool:
        """Say whether deleting records, other than the formula's own, may change its result."""
        ours, rows = self._deletion.title, self._deletion.rows
        if home == ours and references.functions(formula) & _BY_POSITION:
            return True
        for reference in references.references(formula):
            top, bottom = reference.area.rows
            is_to_records = self._deletion.concerns(reference, home) and rows.overlaps(
                reference.area
            )
            if is_to_records and (
                top < bottom or record not in (None, top) or rows.is_deleted(top)
            ):
                return True
            if self._meets_stale(reference.sheet or home, reference.area):
                return True
        words = references.names(formula)
        tables = references.tables(formula) | (words & self._tables.keys())
        if any(self._tables.get(table, home) in (ours, *self._stale) for table in tables):
            return True
        definitions = (each for word in words for each in self._names.get(word, []))
        return any(
            depth >= _DEEPEST_NAME or self._depends_on_others(each, None, record, depth + 1)
            for each in definitions
        )

    def _meets_stale(self, sheet: str | None, area: Area) -> bool:
        if sheet not in self._stale:
            return False
        top, bottom, left, right = self._stale[sheet]
        in_rows = area.rows[0] <= bottom and area.rows[1] >= top
        return in_rows and area.columns[0] <= right and area.columns[1] >= left


def unshared(home: str, sheet: Sheet) -> Iterator[tuple[int, Cell, Formula]]:
    """Yield a sheet's formulas, each with a text of its own."""
    shared: dict[str, Translator] = {}
    for row, cell, formula in sheet.formula_cells():
        if formula.attributes.get("t") == "shared":
            here, group = address(row, cell.column), formula.attributes.get("si", "")
            try:
                if formula.text:
                    shared[group] = Translator(f"={formula.text}", here)
                text = formula.text or shared[group].translate_formula(here)[1:]
            except (KeyError, TokenizerError, TranslatorError) as error:
                raise cannot_carry(f"The formula in {here} of {home!r} is damaged") from error
            formula = Formula(text, {})
        yield row, cell, formula
