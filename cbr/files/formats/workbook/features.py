"""All that a workbook attaches to rows, other than cells, moved as records are deleted.

Whatever names an area follows its rows, and goes if they all go. What cannot follow is refused.
"""

import re
from xml.dom.minidom import Document, Element

from cbr.files.formats.workbook import references
from cbr.files.formats.workbook.package import (
    Package,
    Tab,
    children,
    elements,
    parent,
    relation_id,
    remove,
    set_text,
    text_in,
)
from cbr.files.formats.workbook.references import (
    Area,
    Deletion,
    Reference,
    RowMap,
    cannot_carry,
    loses_a_reference,
)

_WITH_AREAS = ("comments", "threadedComment", "namedSheetView", "table", "pivotTable")
_KNOWN_PARTS = {*_WITH_AREAS, "drawing", "vmlDrawing", "hyperlink", "printerSettings", "image"}
_KNOWN_PARTS |= {"ctrlProp", "control", "oleObject", "package", "slicer", "timeline"}
_KNOWN_PARTS |= {"customProperty", "xlBinaryIndex"}
_AREA_ATTRIBUTES = {"inputCells": "r", "cellWatch": "r"}  # The others have "ref" or "sqref".
_RULES = {"conditionalFormatting": "conditional format", "dataValidation": "data validation"}
_FORMULAS = ("formula", "formula1", "formula2", "f")
_TABLE_FORMULAS = ("calculatedColumnFormula", "totalsRowFormula")
# Lists that Excel takes for damage if they are empty.
_NEVER_EMPTY = {"mergeCells", "hyperlinks", "dataValidations", "conditionalFormattings", "ext"}
_NEVER_EMPTY |= {"extLst", "ignoredErrors", "protectedRanges", "sparklines", "sparklineGroups"}
_NEVER_EMPTY |= {"cellWatches", "rowBreaks", "scenario", "scenarios"}


def follow_in_shell(package: Package, tab: Tab, shell: Document, deletion: Deletion) -> None:
    """Move a sheet's rules, links, merges, filters and page breaks."""
    home = tab.title.casefold()
    for rule in elements(shell, *_RULES):
        _follow_rule(rule, home, deletion)
    for sparkline in elements(shell, "sparkline"):
        for formula in children(sparkline, "f"):
            set_text(formula, deletion.followed(text_in(formula), home))
    links = elements(shell, "hyperlink")
    for link in links:
        if link.hasAttribute("location") and not relation_id(link):
            link.setAttribute("location", deletion.followed(link.getAttribute("location"), home))
    if home != deletion.title:
        return
    _follow_areas(shell, deletion.rows)
    _follow_page_breaks(shell, deletion.rows)
    package.unlink(tab.part, {relation_id(link) for link in links if link.parentNode is None})


def follow_in_parts(package: Package, tab: Tab, deletion: Deletion) -> None:
    """Move the tables and comments of the sheet that loses rows. Refuse what is unknown."""
    for relation in package.relations(tab.part):
        if relation.kind not in _KNOWN_PARTS:
            raise cannot_carry(f"The sheet {tab.title!r} has a part of the kind {relation.kind!r}")
    for part in package.related(tab.part, *_WITH_AREAS):
        with package.editing(part) as document:
            for table in elements(document, "table", "location"):
                _follow_table(table, deletion)
            _follow_areas(document, deletion.rows)


def follow_in_book(package: Package, deletion: Deletion) -> None:
    """Move the defined names, such as print areas."""
    if any(part.startswith("_xmlsignatures/") for part in package.parts):
        raise cannot_carry("The workbook has a digital signature")
    with package.editing(package.book) as book:
        for name in elements(book, "definedName"):
            _follow_name(name, deletion)


def follow_in_other_tables(package: Package, tab: Tab, deletion: Deletion) -> None:
    """Move the references in the formulas that another sheet's tables give their new rows."""
    for part in package.related(tab.part, "table"):
        with package.editing(part) as table:
            for formula in elements(table, *_TABLE_FORMULAS):
                set_text(formula, deletion.followed(text_in(formula), tab.title.casefold()))


def drop(element: Element) -> None:
    """Remove an element, and any list that it leaves empty."""
    holder = parent(element)
    remove(element)
    if holder.hasAttribute("count"):
        holder.setAttribute("count", str(len(children(holder))))
    if holder.localName in _NEVER_EMPTY and not children(holder):
        drop(parent(holder) if holder.localName == "sparklines" else holder)


def _follow_areas(document: Document, rows: RowMap) -> None:
    for element in elements(document):
        if element.localName == "sqref":
            set_text(element, moved := _moved_list(text_in(element), rows))
            if not moved:
                drop(parent(element))
        elif element.localName not in ("selection", "dataRef"):
            for name in ("ref", "sqref", _AREA_ATTRIBUTES.get(element.localName or "", "")):
                if not element.getAttribute(name):
                    continue
                element.setAttribute(name, moved := _moved_list(element.getAttribute(name), rows))
                if not moved:
                    drop(element)


def _moved_list(areas: str, rows: RowMap) -> str:
    moved = (rows.moved(Area(each)) for each in areas.split())
    return " ".join(each.text for each in moved if each)


def _follow_page_breaks(shell: Document, rows: RowMap) -> None:
    for breaks in elements(shell, "rowBreaks"):
        taken = {0}
        for each in children(breaks):
            after = rows.place(int(each.getAttribute("id") or 0) + 1) - 1
            each.setAttribute("id", str(after))
            if after in taken:
                drop(each)
            taken.add(after)
        manual = [each for each in children(breaks) if each.getAttribute("man") in ("1", "true")]
        breaks.setAttribute("manualBreakCount", str(len(manual)))


def _follow_rule(rule: Element, home: str, deletion: Deletion) -> None:
    listed = rule.getAttribute("sqref") or " ".join(map(text_in, children(rule, "sqref")))
    areas = [Area(each) for each in listed.split()]
    if not areas or (home == deletion.title and not _moved_list(listed, deletion.rows)):
        return
    what = f"The {_RULES[rule.localName or '']} of {listed[:40]} on the sheet {home!r}"
    for formula in elements(rule, *_FORMULAS):
        if not children(formula):
            set_text(formula, _copied_down(text_in(formula), areas, home, deletion, what))
    for threshold in elements(rule, "cfvo"):
        if value := threshold.getAttribute("val"):
            threshold.setAttribute("val", _copied_down(value, areas, home, deletion, what))


def _copied_down(formula: str, areas: list[Area], home: str, deletion: Deletion, what: str) -> str:
    """Move a formula that is written for the first row of some areas, and holds for them all."""
    rows = deletion.rows
    top, bottom = min(each.rows[0] for each in areas), max(each.rows[1] for each in areas)
    is_on_records = home == deletion.title and any(map(rows.overlaps, areas))

    def moved(reference: Reference) -> Area | None:
        area, is_ours = reference.area, deletion.concerns(reference, home)
        if top == bottom or not any(area.relative_rows):
            return rows.moved(area) if is_ours else area
        if is_ours and is_on_records:  # Each row keeps looking the same distance up or down.
            rise = top - min(each.rows[0] for each in map(rows.moved, areas) if each)
            fixed = rows.place(area.rows[0]), rows.place(area.rows[1] + 1) - 1
            ends = zip(area.rows, area.relative_rows, fixed, strict=True)
            new = [row - rise if is_relative else place for row, is_relative, place in ends]
            return Area(area.at(*new)) if min(new) > 0 else None
        reached = Area(f"{area.rows[0]}:{area.rows[1] + bottom - top}")
        if is_on_records or (is_ours and rows.overlaps(reached)):
            raise cannot_carry(f"{what} pairs the records with other rows, one by one")
        return rows.moved(area) if is_ours else area

    after = references.rewritten(formula, moved)
    if loses_a_reference(formula, after):
        raise cannot_carry(f"{what} depends on single records")
    return after


def _follow_table(table: Element, deletion: Deletion) -> None:
    area, rows = Area(table.getAttribute("ref")), deletion.rows
    has_header = table.getAttribute("headerRowCount") != "0"
    is_pivot = table.localName == "location"
    starts_among_records = area.rows[0] >= rows.first + (not has_header)
    if rows.overlaps(area) and (is_pivot or starts_among_records or not rows.moved(area)):
        kind = "pivot table" if is_pivot else "second table"
        raise cannot_carry(f"The {kind} in {area.text} shares its rows with the records")
    body = Area(f"{area.rows[0] + has_header}:{area.rows[1]}")
    totals = int(table.getAttribute("totalsRowCount") or 0)
    if not is_pivot and not rows.moved(Area(f"{body.rows[0]}:{body.rows[1] - totals}")):
        raise cannot_carry(f"The table in {area.text} holds only some of the records")
    for formula in elements(table, "calculatedColumnFormula"):
        what = f"The formula of a column of the table in {area.text}"
        set_text(formula, _copied_down(text_in(formula), [body], deletion.title, deletion, what))
    for formula in elements(table, "totalsRowFormula"):
        set_text(formula, deletion.followed(text_in(formula), deletion.title))


def _follow_name(name: Element, deletion: Deletion) -> None:
    before = text_in(name)
    after = deletion.followed(before, None)
    if loses_a_reference(before, after):
        if references.functions(before):
            raise cannot_carry(f"The name {name.getAttribute('name')!r} counts from one record")
        # Of a list of areas, such as a print area, the rest stays.
        pieces = re.findall(r"(?:'[^']*'|[^,'])+", after)
        after = ",".join(each for each in pieces if references.LOST not in each) or after
    set_text(name, after)
