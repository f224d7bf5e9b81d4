"""A workbook with records deleted or relabelled, or with one more column."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from cbr.arrays import Ints, Mask, mask_of
from cbr.cases.cells.column import Column, Value, as_text
from cbr.errors import InputError
from cbr.files.formats.workbook import drawings, features, remnants
from cbr.files.formats.workbook.formulas import Changes, Formulas, unshared
from cbr.files.formats.workbook.package import (
    Package,
    Tab,
    children,
    elements,
    reading_workbook,
    text_in,
)
from cbr.files.formats.workbook.references import Area, Deletion, RowMap
from cbr.files.formats.workbook.sheet import (
    MOST_COLUMNS,
    Cell,
    Sheet,
    SheetRow,
    address,
    element_pattern,
)
from cbr.files.grid import NewColumns, Original

_SHARED_STRING = element_pattern(b"si")
_STRING_USE = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


@dataclass(frozen=True, repr=False)
class Workbook(Original):
    """A workbook, and where its records are. Rows and columns count from 1."""

    content: bytes
    tab: Tab
    records: Ints
    headings: list[int]
    last_column: int
    columns: Sequence[Column]

    def edited(self, kept: Mask, column: Column, cells: Mapping[int, Value]) -> bytes:
        if kept.all() and not cells:
            return self.content
        return self._edited(kept, column, cells).to_bytes()

    def extended(self, new: NewColumns) -> bytes:
        self.check_extensible(len(new))
        package, last = Package(self.content), self.last_column
        sheet = Sheet(package.read(self.tab.part))
        values = dict(zip(self.records.tolist(), zip(*new.values(), strict=True), strict=True))

        def extended(row: SheetRow) -> SheetRow:
            is_heading = row.number in self.headings
            given = list(new) if is_heading else values.get(row.number, ())
            style = row.cells().get(last) if is_heading else None
            cells = {
                at: sheet.new_cell(at, value).styled_as(style, at)
                for at, value in enumerate(given, last + 1)
            }
            return sheet.with_cells(row, cells) if cells else row

        for dimension in elements(sheet.shell, "dimension"):
            area = Area(dimension.getAttribute("ref") or "A1")
            corner = address(max(area.rows[1], *values), max(area.columns[1], last + len(new)))
            dimension.setAttribute("ref", f"A1:{corner}")
        package.write(self.tab.part, sheet.to_bytes(map(extended, sheet.rows())))
        return package.to_bytes()

    def check_editable(self) -> None:
        # Whatever names only some of the records loses them all in one of these two trials.
        for survivor in (0, len(self.records) - 1):
            self._edited(mask_of([survivor], len(self.records)), None, {})

    def check_extensible(self, count: int) -> None:
        if self.last_column + count > MOST_COLUMNS:
            raise InputError("The sheet has no room for another column. Write it as .csv.")
        shell = Sheet(Package(self.content).read(self.tab.part)).shell
        for merge in elements(shell, "mergeCell"):
            area = Area(merge.getAttribute("ref"))
            rows = np.append(self.records, self.headings)
            is_in_rows = np.any((rows >= area.rows[0]) & (rows <= area.rows[1]))
            if is_in_rows and area.columns[0] - count <= self.last_column < area.columns[1]:
                raise InputError(
                    f"The merged cells {area.text} would hide a new column. Write it as .csv."
                )

    def check_suffix(self, suffix: str) -> None:
        has_macros = b"macroEnabled.main" in Package(self.content).read("[Content_Types].xml")
        own = ".xlsm" if has_macros else ".xlsx"
        if suffix in (".xlsx", ".xlsm") and suffix != own:
            raise InputError(
                f"The workbook {'has' if has_macros else 'has no'} macros, so Excel would not "
                f"open it as {suffix}. End the name in {own}."
            )

    def _texts(self, rows: Mask) -> set[str]:
        return {
            text for each in self.columns for text in each.text().filter(rows).to_pylist() if text
        }

    def _edited(self, kept: Mask, column: Column | None, cells: Mapping[int, Value]) -> Package:
        package = Package(self.content)
        with reading_workbook():
            edit = _Edit(package, self.tab, RowMap(self.records, kept))
            if not kept.all():
                edit.follow_deletion()
                edit.forget(partial(self._texts, kept), partial(self._texts, ~kept))
            edit.unmerge(None if not kept.all() or column is None else column.position + 1)
            if column is not None and cells:
                edit.relabel(self.records, column, cells)
            edit.finish()
        return package


class _Edit:
    """One change to a workbook, in the making."""

    def __init__(self, package: Package, tab: Tab, rows: RowMap) -> None:
        self._package, self._tab, self._rows = package, tab, rows
        self._sheet = Sheet(package.read(tab.part))
        self._stored = {row.number: row for row in self._sheet.rows()}
        self._changes: Changes = defaultdict(dict)
        self._merges = [
            (merge, Area(merge.getAttribute("ref")))
            for merge in elements(self._sheet.shell, "mergeCell")
        ]
        self._must_calculate = False

    def follow_deletion(self) -> None:
        """Make everything in the workbook follow its rows."""
        package = self._package
        titles = [tab.title.casefold() for tab in package.tabs]
        deletion = Deletion(self._tab.title.casefold(), titles, self._rows)
        sheets = {
            title: self._sheet if tab == self._tab else Sheet(package.read(tab.part))
            for title, tab in zip(titles, package.tabs, strict=True)
            if tab.has_cells
        }
        tables = self._tables()
        remnants.refuse_copies(
            package, self._tab, [x for x in tables if tables[x] != deletion.title]
        )
        formulas = Formulas(sheets, deletion, self._names(), tables)
        changes, self._must_calculate = formulas.changes(), formulas.any_stale
        self._changes.update(changes[deletion.title])
        features.follow_in_book(package, deletion)
        features.follow_in_parts(package, self._tab, deletion)
        features.follow_in_shell(package, self._tab, self._sheet.shell, deletion)
        drawings.follow_anchors(self._sheet.shell, self._rows)
        for title, tab in zip(titles, package.tabs, strict=True):
            drawings.follow_in_drawings(package, tab, deletion)
            if tab.has_cells and tab != self._tab:
                sheet, before = sheets[title], sheets[title].to_bytes()
                features.follow_in_shell(package, tab, sheet.shell, deletion)
                features.follow_in_other_tables(package, tab, deletion)
                rows = (
                    _with_changes(sheet, sheet.rows(), changes[title]) if title in changes else None
                )
                if (after := sheet.to_bytes(rows)) != before:
                    package.write(tab.part, after)

    def forget(self, kept: Callable[[], set[str]], gone: Callable[[], set[str]]) -> None:
        """Remove what is left of the deleted records, given what fetches the texts of each side."""
        package, tab = self._package, self._tab
        if elements(self._sheet.shell, "filterColumn"):
            remnants.forget_in_filters(self._sheet.shell, kept(), gone())
        for part in package.related(tab.part, "table", "namedSheetView"):
            with package.editing(part) as document:
                if elements(document, "filterColumn"):
                    remnants.forget_in_filters(document, kept(), gone())
        remnants.forget_authors(package, tab)
        remnants.forget_pictures(package, tab)

    def unmerge(self, only_column: int | None) -> None:
        """Give each record a cell of its own where it shared one with other rows."""
        for merge, area in self._merges:
            (top, bottom), column = area.rows, area.columns[0]
            if top == bottom or not self._rows.overlaps(area) or only_column not in (None, column):
                continue
            if merge.parentNode is not None:
                features.drop(merge)
            if (first := self._cell(top, column)) is not None:
                value = self._sheet.as_value(first)
                for row in range(top + 1, min(bottom, self._rows.last) + 1):
                    if row in self._rows.records:
                        self._changes[row][column] = value

    def relabel(self, records: Ints, column: Column, cells: Mapping[int, Value]) -> None:
        """Write new labels, each of the type that the same label has in other records."""
        at, sheet = column.position + 1, self._sheet
        rows_by_label = dict(zip(column.text().to_pylist(), records.tolist(), strict=True))
        new = {}
        for record, label in cells.items():
            text = as_text(label)
            example = self._cell(rows_by_label[text], at) if text in rows_by_label else None
            if column.plain is True and isinstance(label, str) and _PLAIN_NUMBER.fullmatch(label):
                label = float(label) if "." in label else int(label)
            cell = sheet.as_value(example) if example else sheet.new_cell(at, label)
            new[int(records[record])] = cell.styled_as(self._cell(records[record], at), at)
        if any(cell.column == at for _, cell, _ in sheet.formula_cells()):
            self._free_from_ranges(at)
        for row, cell in new.items():
            self._changes[row][at] = cell
        self._must_calculate = True

    def finish(self) -> None:
        """Put the sheet back into the package."""
        package, rows = self._package, self._rows
        staying = (row for row in self._stored.values() if not rows.is_deleted(row.number))
        changed = _with_changes(self._sheet, staying, self._changes)
        moved = (replace(row, number=rows.place(row.number)) for row in changed)
        used_before = _strings_used(package.read(self._tab.part))
        package.write(self._tab.part, self._sheet.to_bytes(moved))
        self._blank_strings(used_before)
        package.discard(package.book, "calcChain")  # A list of formula cells, which Excel remakes.
        if self._must_calculate and not package.is_from_a_script:
            self._ask_for_calculation()

    def _cell(self, row: int, column: int) -> Cell | None:
        stored = self._stored[row].cells() if row in self._stored else {}
        return (stored | self._changes.get(row, {})).get(column)

    def _free_from_ranges(self, column: int) -> None:
        """Give each formula of a column a text of its own, so that any one can be replaced."""
        for row, cell, formula in unshared(self._tab.title, self._sheet):
            if cell.column in self._changes.get(row, {}):
                continue
            is_array = cell.column == column and "ref" in formula.attributes
            own = self._sheet.with_formula(cell, formula, keep_result=True)
            self._changes[row][cell.column] = self._sheet.as_value(cell) if is_array else own

    def _names(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in elements(self._package.xml(self._package.book), "definedName"):
            names[name.getAttribute("name").casefold()].append(text_in(name))
        return names

    def _tables(self) -> dict[str, str]:
        return {
            table.getAttribute("displayName").casefold(): tab.title.casefold()
            for tab in self._package.tabs
            for part in self._package.related(tab.part, "table")
            for table in elements(self._package.xml(part), "table")
        }

    def _blank_strings(self, candidates: set[int]) -> None:
        """Leave no text of a deleted record in the workbook's list of strings."""
        package = self._package
        gone = candidates.difference(*(_strings_used(package.read(t.part)) for t in package.tabs))
        positions = count()

        def blanked(string: re.Match[bytes]) -> bytes:
            prefix = string[0][1 : string[0].index(b"si")]
            return (
                b"<%bsi><%bt/></%bsi>" % ((prefix,) * 3) if next(positions) in gone else string[0]
            )

        for part in package.related(package.book, "sharedStrings"):
            package.write(part, _SHARED_STRING.sub(blanked, package.read(part)))

    def _ask_for_calculation(self) -> None:
        with self._package.editing(self._package.book) as book:
            root = children(book)[0]
            if not children(root, "calcPr"):
                name = f"{root.prefix}:calcPr" if root.prefix else "calcPr"
                parts = children(root)
                after = parts.index(children(root, *_BEFORE_CALCULATION)[-1])
                following = next(iter(parts[after + 1 :]), None)
                root.insertBefore(book.createElementNS(root.namespaceURI, name), following)
            children(root, "calcPr")[0].setAttribute("fullCalcOnLoad", "1")
            children(root, "calcPr")[0].setAttribute("calcId", "0")


def _with_changes(sheet: Sheet, rows: Iterator[SheetRow], changes: Changes) -> Iterator[SheetRow]:
    for row in rows:
        yield sheet.with_cells(row, changes[row.number]) if row.number in changes else row


def _strings_used(sheet: bytes) -> set[int]:
    return {int(match[1]) for match in _STRING_USE.finditer(sheet)}
